"""Replay of the rehearsal samples that earlier updates have harmed."""

from itertools import repeat
from random import Random

import pytest
import torch

from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Click
from backseat_shared.store.adapters import starter
from backseat_trainer import routine_update
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.engine.starter import Starter
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online import _interference, train
from dry_training import NO_MODEL, AsText
from page_states import element, observation

PAGE = observation(*(element(name, "link") for name in ("Help", "Rooms", "Guests")))


def opening(name, task="Open a page"):
    return Sample(Context(task, [], PAGE, None), [Click(target=name)])


def test_it_finds_the_samples_that_training_has_harmed_and_none_under_the_starter(model, monkeypatch):
    folder, prepare = starter(model.revision).folder, Preparer(model, 512)
    asked_for, unlikely = (opening(name, 'Click on the link "Rooms".') for name in ("Rooms", "Guests"))
    taught, impossible = opening("Help", asked_for.context.task), Sample(asked_for.context, [Click(target="Gone")])
    rehearsal = [taught, unlikely, impossible, asked_for]
    interference = _interference.Interference(model, Starter(model, folder), prepare, rehearsal, lambda: None)
    model.use(model.read_adapter(folder))
    assert interference.worst() == [] and not vars(interference).get("_starters_chances")

    optimiser = Optimiser(model)
    for _ in range(3):
        optimiser.step([prepare(taught)], 1e-3)
    trained = model.weights()
    assert taught not in (worst := interference.worst()) and impossible not in worst and worst[0] == asked_for
    torch.testing.assert_close(model.weights(), trained)
    monkeypatch.setattr(_interference, "_MOST_INTERFERED", 0)
    assert interference.worst() == []


@pytest.mark.parametrize("module", [train, routine_update])
def test_each_step_replays_one_of_them_beside_its_older_sample(monkeypatch, module):
    batches, sample, interfered = [], opening("Help"), ["first", "second"]
    monkeypatch.setattr(module, "Optimiser", lambda *_, **__: None)
    monkeypatch.setattr(module, "fit", lambda _, given, __: batches.extend(given))
    monkeypatch.setattr(module.Miner, "lot", lambda *_: ["new"])
    if module is train:
        plan = train.Plan(
            [Example("", sample.context, sample)], older=[sample], augment="generic", interfered=interfered
        )
        train.run_update(NO_MODEL, AsText(), plan, Random(0))
    else:
        plan = routine_update.RoutinePlan([], ["older"], [], [], [routine_update.Drill(1, repeat(["new"]))], interfered)
        routine_update.train(NO_MODEL, plan, Method(), Random(0), lambda: None)
    assert [each.replayed[1:] for each in batches[:3]] == [["first"], ["second"], ["first"]]
