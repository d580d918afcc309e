from dataclasses import replace
from random import Random

import pytest

from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.prompt.context import Context, Step
from backseat_trainer.augment.perturb import (
    after_the_choice,
    name_other_options,
    relabel_buttons,
    shuffle_options,
    swap_opening,
    tick_unrelated_box,
)
from backseat_trainer.data.samples import Sample
from support import choice_page, element, observation

OPTIONS = ("Tea ($2)", "Coffee ($3)", "Cocoa ($4)")
DROP_DOWN = observation(element("Drink", "combobox", options=list(OPTIONS)), element("Continue"))


def shown(reply, page, task="Order a drink"):
    return Sample(Context(task, [], page, None), parse_reply(reply))


CLICK = shown('click("Coffee ($3)")\nclick("Continue")', choice_page(*OPTIONS))
SELECT = shown('select("Drink", "Coffee ($3)")\nclick("Continue")', DROP_DOWN)


def listed(sample):
    return tuple(name for each in sample.context.observation.elements for name in each.options or [each.name])


@pytest.mark.parametrize("sample", [CLICK, SELECT])
def test_reordering_moves_the_options_and_nothing_else(sample):
    variants = [shuffle_options(sample, Random(seed)) for seed in range(40)]
    assert len({listed(each) for each in variants}) == 6
    for each in variants:
        assert sorted(listed(each)[:3]) == sorted(OPTIONS) and listed(each)[3] == "Continue"
        assert (each.calls, each.context.task) == (sample.calls, sample.context.task)


@pytest.mark.parametrize("sample", [CLICK, SELECT])
def test_a_counter_example_picks_the_option_that_its_task_names(sample):
    picked = {}
    for each in name_other_options(sample, Random(0)):
        (name,) = [name for name in ("tea", "coffee", "cocoa") if name in each.context.task.lower()]
        picked[name] = format_reply(each.calls)
        assert "$" not in each.context.task
    reply = format_reply(sample.calls)
    assert picked == {"tea": reply.replace(OPTIONS[1], OPTIONS[0]), "cocoa": reply.replace(OPTIONS[1], OPTIONS[2])}


def test_there_is_no_counter_example_once_the_user_has_named_an_option():
    for change in ({"task": "Order a coffee"}, {"history": [Step(remark="Something stronger")]}):
        assert name_other_options(replace(CLICK, context=replace(CLICK.context, **change)), Random(0)) == []


def test_an_option_inside_another_word_is_not_named():
    sample = replace(CLICK, context=replace(CLICK.context, task="Order a drink for the team"))
    assert len(name_other_options(sample, Random(0))) == 2


def test_relabelling_renames_a_button_in_the_page_and_in_the_reply_alike():
    variants = [relabel_buttons(CLICK, Random(seed)) for seed in range(20)]
    assert {listed(each)[3] for each in variants} == {"Continue", "Order", "Order continue", "Continue order"}
    for each in variants:
        assert listed(each)[:3] == OPTIONS
        assert [call.target for call in each.calls] == [OPTIONS[1], listed(each)[3]]


def test_rewording_changes_the_tasks_opening_and_never_names_an_option():
    variants = [swap_opening(CLICK, ["Look up tea prices"], Random(seed)) for seed in range(20)]
    assert {each.context.task for each in variants} == {"Look a drink", "Look up a drink", "Order a drink"}
    assert all((each.calls, listed(each)) == (CLICK.calls, listed(CLICK)) for each in variants)


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("Coffee for two", 'click("Coffee ($3)")'),
        ("飲み物を注文して", 'click("Coffee ($3)")'),
        ("Ann wants a drink", 'click("Coffee ($3)")\nwrite("Name", "Ann")'),
        ("Order a drink", 'click("Continue")'),
    ],
    ids=["names the option", "is the whole task", "is typed", "no choice"],
)
def test_a_first_word_that_may_matter_is_not_reworded(task, reply):
    sample = shown(reply, choice_page(*OPTIONS), task)
    assert swap_opening(sample, ["Look up the news"], Random(0)) == sample


def test_a_step_that_is_no_choice_is_left_alone():
    sample = shown('click("Continue")', choice_page(*OPTIONS))
    assert [vary(sample, Random(0)) for vary in (shuffle_options, relabel_buttons, name_other_options)] == [
        sample,
        sample,
        [],
    ]


def test_after_the_users_own_pick_only_the_button_is_left():
    radios = [element("Tea ($2)", "radio", states=["checked"]), element("Coffee ($3)", "radio")]
    [after] = after_the_choice(replace(CLICK, context=shown("done()", observation(*radios)).context))
    assert format_reply(after.calls) == 'click("Continue")'
    assert [each.states for each in after.context.observation.elements] == [[], ["checked"]]
    assert after.context.history[-1].calls == CLICK.calls[:1]
    assert after_the_choice(replace(CLICK, calls=CLICK.calls[:1])) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_stray_tick_goes_in_a_box_that_neither_the_task_nor_the_reply_names(seed):
    page = observation(*(element(name, "checkbox") for name in ("Gift wrap", "Receipt", "Newsletter")))
    ticked = tick_unrelated_box(shown('click("Receipt")', page, "Order it with gift wrap"), {"Receipt"}, Random(seed))
    assert [each.name for each in ticked.context.observation.elements if each.states] == ["Newsletter"]
