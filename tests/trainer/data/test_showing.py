"""The targets that a showing gives, where the user's steps on one form were recorded as several turns."""

import pytest

from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.tables import Episode, Keep, Turn, now
from backseat_trainer.data.examples import example_of
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.online.plan import _apply_newer_lessons
from page_states import element, observation
from sample_routines import recipe_routine

GUEST, NOTE = 'write("Guest", "Ann")', 'write("Note", "Window")'
OPEN, PICK, BOOK, TAB = 'click("Rooms")', 'click("Suite")', 'click("Book")', 'press_keys("Tab")'


def form(*more, button="Book", **fields):
    boxes = (element(each, "textbox", label=each, states=["editable"], form=0) for each in ("Guest", "Note"))
    sender = element(button, label=button, key="send", form=0, node=1)
    fields["outline"] = [(-1, "form", ""), (0, "button#send", "")]
    return observation(*boxes, element("Rooms"), *(element(each, "option") for each in more), sender, **fields)


def shown(store, *steps, has_routine=True):
    """Each step is a page and what the user did on it."""
    episode = Episode(task="Book a suite for Ann", model="m", status="done", ended_at=now(), sites=["shop.test"])
    episode.taught, turns = True, []
    for at, (page, reply) in enumerate(steps):
        after, calls = steps[at + 1][0] if at + 1 < len(steps) else observation(), parse_reply(reply)
        columns = {"calls": calls, "feedback": ["ok"] * len(calls), "observation": page, "next_observation": after}
        turns.append(Turn(episode_id=episode.id, position=at, actor="user", outcome="shown", **columns))
    store.save(episode)
    store.save(*turns)
    extract(store, episode)
    if has_routine:
        store.routines.create(recipe_routine(), episode.id)
    return turns


def targets(store, turns):
    examples = (_apply_newer_lessons(example_of(TurnIndex(store, "m"), each.id)) for each in turns)
    return [format_reply(each.target.calls).split("\n") for each in examples]


@pytest.mark.parametrize("has_routine", [True, False])
def test_later_steps_are_not_written_into_earlier_ones(store, has_routine):
    steps = (form(), OPEN), (form("Suite"), PICK), (form(), f"{NOTE}\n{BOOK}")
    assert targets(store, shown(store, *steps, has_routine=has_routine)) == [[OPEN], [PICK], [NOTE, BOOK]]


@pytest.mark.parametrize(
    ("next_page", "next_step", "joined"),
    [
        (form("Anna"), TAB, [TAB]),
        (form("Anna"), f"{NOTE}\n{OPEN}\n{BOOK}", [NOTE, OPEN]),
        (form(button="Book for Ann"), 'click("Book for Ann")', [BOOK]),
        (form("Anna"), 'click("Anna")', []),
        (form("Anna"), 'write("Guest", "Bob")', []),
        (form("Anna"), "done()", []),
        (form(url="http://shop.test/next"), BOOK, []),
    ],
)
def test_fields_go_on_with_the_steps_that_their_page_already_allows(store, next_page, next_step, joined):
    turns = shown(store, (form(), GUEST), (next_page, next_step))
    assert targets(store, turns[:1]) == [[GUEST, *joined]]


def test_a_step_that_the_user_took_back_is_not_joined(store):
    turns = shown(store, (form(), GUEST), (form("Anna"), NOTE))
    store.lessons.keep(f"{turns[1].id}.0", Keep.ONCE)
    assert targets(store, turns[:1]) == [[GUEST]]
