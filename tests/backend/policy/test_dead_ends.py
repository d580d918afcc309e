from dataclasses import replace

import pytest

from backseat_backend.policy._dead_ends import PENALTY, DeadEnds
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import OBJECTED, USER_FEEDBACK, Step
from support import element, observation

CLOSED, OPEN = observation(element("Menu")), observation(element("Menu"), element("Archive", "link"))
MENU = parse_reply('click("Menu")')


def on(page, reply='click("Menu")', feedback="clicked"):
    return Step(parse_reply(reply), [feedback], None, page)


def penalty(history, page, calls=MENU):
    return DeadEnds(Context("Archive it", history, page, None)).penalty(calls)


def test_only_the_step_that_closed_a_cycle_is_held_back_and_more_each_time():
    lap = [on(CLOSED), on(OPEN)]
    assert penalty(lap[:1], OPEN) == penalty(lap, CLOSED) == 1
    assert penalty([*lap, on(CLOSED)], OPEN) == PENALTY
    assert penalty([*lap, *lap, on(CLOSED)], OPEN) == PENALTY**2
    assert penalty([*lap, on(CLOSED)], OPEN, parse_reply('click("Archive")')) == 1


def test_a_step_that_changed_nothing_is_a_dead_end_whatever_follows_it():
    assert penalty([on(OPEN)], OPEN) == penalty([on(OPEN)], OPEN, [*MENU, *parse_reply("done()")]) == PENALTY


def test_the_same_step_goes_on_while_the_page_changes():
    pages = [replace_text(CLOSED, f"{count} in the basket") for count in range(4)]
    assert penalty([*map(on, pages[:-1])], pages[-1]) == 1


def replace_text(page, text):
    return page.model_copy(update={"text": text})


@pytest.mark.parametrize("step", [on(OPEN, feedback=OBJECTED), on(OPEN, feedback="failed: it is covered")])
def test_a_step_that_was_not_made_is_none(step):
    assert penalty([step], OPEN) == 1


@pytest.mark.parametrize("users", [Step(remark="again"), on(OPEN, feedback=USER_FEEDBACK)])
def test_it_begins_anew_when_the_user_steps_in(users):
    assert penalty([on(OPEN), users], OPEN) == 1


def test_waiting_and_a_canvas_are_left_alone():
    waited, drawing = on(OPEN, "wait(seconds=2)", "waited"), observation(element("Menu"), element("Board", "canvas"))
    assert penalty([waited], OPEN, waited.calls) == penalty([on(drawing)], drawing) == 1
    assert penalty([replace(on(OPEN), observation=None)], OPEN) == 1
