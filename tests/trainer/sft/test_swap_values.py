from random import Random

from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.swap_values import ValueSwapper
from support import choice_page, element, jpeg, observation


def sample(task, page, reply):
    return Sample(Context(task, [], page, jpeg("red")), parse_reply(reply))


def form(text, button):
    page = observation(element("City", "textbox", states=["editable"]), element(button))
    return sample(f"Look up '{text}'", page, f'write("City", "{text}")\nclick("{button}")')


OPEN = sample("Order a coffee", choice_page("Small", "Large"), 'click("Small")\nclick("Continue")')
NAMED = sample("Order a Mocha now", choice_page("Latte", "Mocha"), 'click("Mocha")\nclick("Continue")')
SHAPES = [
    sample("Name the shape", observation(element("Ring"), element("Star")), f'click("{n}")') for n in ("Ring", "Star")
]
RECAST = ValueSwapper([form("Oslo", "Go"), form("Lima", "Find"), OPEN, NAMED, *SHAPES])


@given(st.integers())
def test_a_recast_reply_is_still_right_for_its_task_and_page(seed):
    typed, left_open, named = (RECAST(each, Random(seed)) for each in (form("Oslo", "Go"), OPEN, NAMED))
    assert f"'{typed.calls[0].message}'" in typed.context.task
    assert left_open.calls[0].target == left_open.context.observation.elements[0].name
    assert f" {named.calls[0].target} now" in named.context.task
    for each in (typed, left_open, named):
        names = [element.name for element in each.context.observation.elements]
        assert len({*names}) == len(names) and {call.target for call in each.calls} <= {*names}


def test_values_and_names_do_change():
    assert len({RECAST(form("Oslo", "Go"), Random(seed)).calls[0].message for seed in range(30)}) > 3
    assert len({RECAST(NAMED, Random(seed)).calls[0].target for seed in range(30)}) > 3


def test_where_only_the_screenshot_decides_only_the_screenshot_is_varied():
    assert [*map(RECAST.needs_eyes, [*SHAPES, OPEN])] == [True, True, False]
    varied = RECAST(SHAPES[0], Random(0))
    assert varied.context.screenshot != SHAPES[0].context.screenshot
    assert (varied.calls, varied.context.observation) == (SHAPES[0].calls, SHAPES[0].context.observation)
