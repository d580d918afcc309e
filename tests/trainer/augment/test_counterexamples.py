"""The samples that an update makes of one correction, and those that the warm start makes of one demonstration."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import target_of
from backseat_trainer.augment.counterexamples import counter_examples, with_lessons
from backseat_trainer.augment.minimal_pairs import minimal_pairs
from backseat_trainer.augment.perturb import paraphrase, swap_copied_values
from backseat_trainer.data.examples import example_of
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.hinted_turns import add_hint
from support import choice_page, element, observation, store_episode

SIZES = choice_page("Small", "Medium", "Large")
GO = 'click("Continue")'
FORM = observation(
    *SIZES.elements,
    element("Lid", "checkbox"),
    element("Sum", "textbox", states=["editable"]),
    element("Later"),
    element("Help", "link"),
    text="Paid: 10.00\nDue: 42.50",
)


def corrected(store, reply, page=SIZES, task="Order a coffee", proposed=f'click("Small")\n{GO}', after=()):
    episode, turns = store_episode(store, task, page, ("corrected", proposed), ("shown", reply), *after)
    extract(store, episode)
    return example_of(TurnIndex(store, "model"), turns[1].id)


def pairs_of(example):
    return [[format_reply(each.calls) for each in pair] for pair in minimal_pairs(example.target, example, Random(0))]


def test_a_lone_step_is_finished_by_what_the_user_allowed_next_or_else_by_the_proposal(store):
    assert format_reply(corrected(store, 'click("Large")').target.calls) == f'click("Large")\n{GO}'
    example = corrected(store, 'click("Large")', FORM, after=[("allowed", 'click("Later")')])
    assert format_reply(example.target.calls) == 'click("Large")\nclick("Later")'


@pytest.mark.parametrize(
    ("proposed", "remark", "target"),
    [
        (GO, "That is it, you have finished", "done()"),
        (GO, "no, THAT'S ALL!", "done()"),
        (GO, "You are not finished", None),
        (GO, "Are we done?", None),
        (GO, "Take the large one, that is all", None),
        (GO, "Done", None),
        (GO, "Thanks", None),
        ('done("Ordered")', "That is all", None),
    ],
)
def test_a_remark_that_only_says_the_task_is_over_teaches_to_end_there(store, proposed, remark, target):
    episode, turns = store_episode(store, "Order a coffee", SIZES, ("rejected", proposed), ("remark", remark))
    extract(store, episode)
    example = example_of(TurnIndex(store, "model"), turns[0].id)
    assert (example.target and format_reply(example.target.calls)) == target


def test_a_contradicted_correction_is_trained_with_the_newer_answer(store):
    older, newer = corrected(store, 'click("Large")'), corrected(store, 'click("Medium")', task="Buy a tea")
    assert TurnIndex(store, "model").contradicted == {older.id}
    assert format_reply(with_lessons(older.target, newer.lessons).calls) == f'click("Medium")\n{GO}'


def test_a_plain_preference_needs_no_drill_but_a_cue_does(store):
    assert pairs_of(corrected(store, 'click("Large")', task="Order an office coffee")) == []
    corrected(store, 'click("Medium")')
    example = corrected(store, 'click("Large")', task="Buy tea for the office")
    assert pairs_of(example) == [[f'click("Large")\n{GO}', f'click("Medium")\n{GO}']]
    ((cued, plain),) = minimal_pairs(example.target, example, Random(0))
    assert {*cued.context.task.split()} - {*plain.context.task.split()} == {"office"}


def test_a_tick_is_paired_with_the_box_ticked_and_a_substitute_with_the_first_choice_back(store):
    assert pairs_of(corrected(store, 'click("Lid")', FORM, proposed=GO)) == [[f'click("Lid")\n{GO}', GO]]
    page = observation(
        *SIZES.elements[:2], element("Large - sold out", "radio", states=["disabled"]), SIZES.elements[3]
    )
    example = corrected(store, 'click("Medium")', page, "Order a large tea")
    assert pairs_of(example) == [[f'click("Medium")\n{GO}', f'click("Large")\n{GO}']]


def test_a_task_that_names_the_other_button_is_a_counter_example(store):
    example = corrected(store, 'click("Later")', FORM, proposed=GO)
    (against,) = counter_examples(example.target, example.taught, example.proposed, Random(0))
    assert format_reply(against.calls) == GO and "continue" in against.context.task.lower()


def test_a_copied_value_changes_with_the_page_and_a_constant_does_not():
    copied, constant = (
        Sample(Context("Pay it", [], FORM, None), parse_reply(f'write("Sum", "{t}")')) for t in ("42.50", "7.77")
    )
    fresh = swap_copied_values(copied, [], Random(0))
    assert fresh.context.observation.text == f"Paid: 10.00\nDue: {fresh.calls[0].message}" != FORM.text
    assert swap_copied_values(constant, [], Random(0)) == constant


@given(st.integers())
def test_a_paraphrase_keeps_the_sense_of_the_verb(seed):
    sample = Sample(Context("Delete the draft", [], SIZES, None), parse_reply(GO))
    task = paraphrase(sample, Random(seed)).context.task.lower()
    assert "delete the draft" in task or "remove the draft" in task


@given(st.integers())
def test_a_hinted_turn_departs_from_its_demonstration_only_as_far_as_it_is_told(seed):
    shown = Sample(Context("Order a coffee", [], FORM, None), parse_reply(f'click("Small")\n{GO}'))
    sample = add_hint(shown, Random(seed))
    told = " ".join(
        [*(hint.line for hint in sample.context.hints), *(step.remark or "" for step in sample.context.history)]
    )
    assert all((target_of(call) or "").lower() in told.lower() for call in sample.calls if call not in shown.calls)
    assert all(hint.call in sample.calls for hint in sample.context.hints if hint.call)
    assert told or sample.context.history
