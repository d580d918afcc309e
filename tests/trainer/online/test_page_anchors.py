"""The KL term on the pages that are trained on, under tasks that are not the one taught."""

from dataclasses import replace
from itertools import repeat
from random import Random

import pytest
import torch

from backseat_shared.model.score import distribution
from backseat_shared.prompt.context import Context, Step
from backseat_shared.protocol.calls import Click, Done, target_of
from backseat_shared.protocol.observation import Line
from backseat_shared.routines.routine import Routine
from backseat_trainer.augment._unrelated import unrelated_tasks
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Sample
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.objectives.anchor import anchor_loss
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online import plan, train
from dry_training import NO_MODEL, AsText
from page_states import element, observation

PAGE = observation(
    element("Help", "link", label="Help"),
    element("Archive", label="Archive", states=["disabled"]),
    element("Town", "textbox", label="Town", states=["editable"], form=0),
    element("PIN", "textbox", label="PIN", states=["editable", "secret"], form=0),
    element("Save", label="Save", form=0),
    content=[Line(kind="header", cells=[["Guest"], ["Room"]]), Line(kind="row", cells=[["Ann {0}"], ["12"]])],
)
CONTEXT = Context("Save the guest", [Step([Click(target="Guests")], ["clicked"])], PAGE, None)


@pytest.mark.parametrize("seed", range(10))
def test_a_page_offers_questions_links_and_fields_by_turns_and_nothing_secret_or_disabled(seed):
    samples = unrelated_tasks(CONTEXT, 6, Random(seed))
    assert [(e.calls[0].name, target_of(e.calls[0]), len(e.calls)) for e in samples] == [
        ("done", None, 1),
        ("click", "Help", 1),
        ("write", "Town", 1),
    ] * 2
    asked, _, filled = samples[:3]
    assert "room of Ann {0}" in asked.context.task and asked.calls == [Done(response="12")]
    assert filled.calls[0].message in filled.context.task
    assert not any(each.context.history for each in samples)


def test_a_page_with_no_labelled_text_still_offers_a_question():
    page = observation(content=[Line(kind="text", cells=[["Opened 1987"]])])
    (asked,) = unrelated_tasks(replace(CONTEXT, observation=page), 1, Random(0))
    assert asked.context.task.endswith(" opened?") and asked.calls == [Done(response="1987")]


def test_a_page_with_nothing_to_do_offers_no_task():
    assert unrelated_tasks(replace(CONTEXT, observation=observation()), 6, Random(0)) == []


def test_they_measure_the_drift_from_the_starter_and_a_step_on_them_undoes_it(pages_model):
    model, generator = pages_model, torch.Generator().manual_seed(0)
    planner = plan.Planner(model, 512, Method(), lambda: None)
    model.use(drifted := {k: 0.1 * torch.randn(e.shape, generator=generator) for k, e in model.weights().items()})
    anchors = next(planner.page_anchors(CONTEXT, Random(0)))
    assert len(anchors) == 2 and all(each.equal(drifted[name]) for name, each in model.weights().items())

    @torch.no_grad()
    def drift():
        return sum(anchor_loss(distribution(model, each.prepared), each.anchor) for each in anchors)

    before, optimiser = drift(), Optimiser(model)
    for _ in range(10):
        optimiser.step(anchors, 1e-2)
    assert drift() < before / 2
    model.use(model.read_adapter(None))
    assert abs(drift()) < before / 100


def test_with_no_weight_for_the_term_there_are_none(pages_model):
    planner = plan.Planner(pages_model, 512, Method(kl=0), lambda: None)
    assert next(planner.page_anchors(CONTEXT, Random(0))) == ()


@pytest.mark.parametrize("is_showing", [False, True])
def test_a_showing_has_them_and_a_lone_correction_does_not(monkeypatch, is_showing):
    batches = []
    monkeypatch.setattr(train, "Optimiser", lambda *_, **__: None)
    monkeypatch.setattr(train, "fit", lambda _, given, __: batches.extend(given))
    monkeypatch.setattr(train.Miner, "unknown", lambda _, __, samples: samples)
    routine = Routine(sentence=CONTEXT.task, start=PAGE.url, steps=[]) if is_showing else None
    shown = Example("", CONTEXT, Sample(CONTEXT, [Click(target="Save")]), routine=routine, wordings=[CONTEXT.task])
    update = train.Plan([shown], augment="generic", page_anchors=lambda *_: repeat(["anchor"]))
    train.run_update(NO_MODEL, AsText(), update, Random(0))
    assert {"anchor" in each.items for each in batches} == {is_showing}
