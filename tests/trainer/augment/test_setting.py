"""`BACKSEAT_AUGMENT`, seen in the samples that each gradient step takes."""

import contextlib
import re
from random import Random

import pytest

from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Click
from backseat_shared.settings import Settings, load_settings
from backseat_trainer.augment.generic import vary
from backseat_trainer.augment.pipeline import augment_correction
from backseat_trainer.data.examples import Example
from backseat_trainer.data.replay import REHEARSAL_FILE, unpack_rehearsal
from backseat_trainer.data.samples import Sample
from backseat_trainer.online.train import Plan, run_update
from backseat_trainer.service.agents import AgentTrainers
from backseat_trainer.sft.stages import later_stages
from backseat_trainer.sft.train import warm_start
from dry_training import NO_MODEL, SAMPLES, AsText, as_text, corrections
from support import choice_page, store_correction

DEMONSTRATIONS = {as_text(each) for each in SAMPLES if not each.context.hints}


def trained_on(steps):
    return {sample for batch, _, replayed in steps for sample in (*batch, *replayed)}


def variations(example, augment, tasks=("red door",)):
    return [each for lap in range(40) for each in augment_correction(example, augment, lap, lap, tasks, Random(lap))]


def test_off_trains_and_replays_corrections_just_as_they_were_made(dry_run):
    examples = corrections()
    run_update(NO_MODEL, AsText(), Plan(examples[:4], older=examples[4:], augment="off"), Random(0))
    assert trained_on(dry_run) == {as_text(each.target) for each in examples}


def test_generic_reorders_options_and_writes_no_english_into_a_task():
    context = Context("Bestelle einen Kaffee", [], choice_page("Klein", "Mittel", "Groß"), None)
    example = Example("", context, Sample(context, [Click(target="Groß")]), wrong=[[Click(target="Klein")]])
    generic, ruled = variations(example, "generic", tasks=[]), variations(example, "rules")
    known = {"bestelle", "einen", "kaffee", "klein", "mittel"}
    assert {word for each in generic for word in re.findall(r"\w+", each.context.task.lower())} == known
    assert len({tuple(element.name for element in each.context.observation.elements) for each in generic}) == 6
    assert any(each.calls != example.target.calls and each.context.task != context.task for each in ruled)


def test_generic_swaps_a_copied_value_in_the_page_and_the_reply_alike():
    samples = [vary(corrections()[2], ["red door"], Random(seed)) for seed in range(40)]
    assert len({each.calls[0].message for each in samples}) > 30
    assert all(each.context.observation.text == f"Invoice: {each.calls[0].message}" for each in samples)


@pytest.mark.parametrize(("augment", "has_hints", "is_varied"), [("off", 0, 0), ("generic", 0, 1), ("rules", 1, 1)])
def test_the_warm_start_obeys_it_in_every_stage(dry_run, store, augment, has_hints, is_varied):
    stages = []

    def reporting(label):
        stages.append(label)
        return contextlib.nullcontext(lambda *_: None)

    warm_start(NO_MODEL, store, 512, 2, lambda *_: None, augment=augment)
    files = later_stages(Settings(augment=augment), NO_MODEL, store, store.home, reporting)
    assert bool(trained_on(dry_run) - DEMONSTRATIONS) == is_varied
    assert any(each.context.hints for each in unpack_rehearsal(files[REHEARSAL_FILE])) == has_hints
    assert ("Training on forms" in stages) == has_hints


def test_the_variable_reaches_the_trainers_plan(model, store, monkeypatch):
    def stop(_model, _prepare, plan, *_):
        raise InterruptedError(plan.augment)

    monkeypatch.setenv("BACKSEAT_AUGMENT", "generic")
    monkeypatch.setattr("backseat_shared.model.load.LocalModel.of", lambda *_: model)
    monkeypatch.setattr("backseat_trainer.engine.preempt.make_preemptible", lambda *_: None)
    monkeypatch.setattr("backseat_trainer.online.plan.SHIPPED_IN_EXAM", 0)
    for name in ("plan.VARIED_IN_EXAM", "labelling.OTHER_TASKS"):
        monkeypatch.setattr(f"backseat_trainer.online.{name}", 0)
    monkeypatch.setattr("backseat_trainer.online.plan.ANCHORS", 1)
    monkeypatch.setattr("backseat_trainer.online.agreement.GROUP_SIZE", 2)
    monkeypatch.setattr("backseat_trainer.service.trainer.run_update", stop)
    store_correction(store, 'click("Large")', choice_page("Small", "Large"))
    with pytest.raises(InterruptedError, match="generic"):
        AgentTrainers(store, load_settings(), lambda: None, only_the_browser=True).teach(at_once=True)


def test_another_value_is_refused_with_the_choices():
    with pytest.raises(BackseatError, match=r"augment.*'rules', 'generic' or 'off'"):
        load_settings(augment="some")
