"""What an update broke, with the real weights."""

from dataclasses import replace
from itertools import repeat
from random import Random

import pytest

from backseat_shared.model.score import score
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.store.adapters import STARTER_FOLDER
from backseat_trainer.data.examples import Example
from backseat_trainer.data.replay import interleave_by_shape
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.online import train as online_train
from backseat_trainer.online.repair import find_broken, repair
from support import choice_page, element, observation

FORM = observation(
    *(element(name, "textbox", states=["editable"]) for name in ("Username", "Password")), element("Login")
)
LONG = Sample(
    Context('Enter the username "ada" and the password "x7" and press login.', [], FORM, None),
    parse_reply('write("Username", "ada")\nwrite("Password", "x7")\nclick("Login")'),
)
HABIT = Sample(Context("Order a coffee", [], choice_page("Small", "Large"), None), parse_reply('click("Large")'))


@pytest.mark.slow
def test_a_broken_reply_is_trained_back_beside_what_is_new_and_a_sound_one_costs_no_step(model):
    model.use(model.read_adapter(STARTER_FOLDER))
    prepare, optimiser = Preparer(model, 512), Optimiser(model, "mlp")
    new = prepare(HABIT)
    repair(optimiser, model, prepare, [LONG], repeat([new]), lambda: None)
    assert not optimiser.adam.state

    for _ in range(3):
        optimiser.step([prepare(replace(LONG, calls=LONG.calls[::2]))], 1.5e-3)
    assert find_broken(model, [prepare(LONG)], lambda: None)
    before = score(model, new).sum().item()
    repair(Optimiser(model, "mlp"), model, prepare, [LONG], repeat([new]), lambda: None)
    assert not find_broken(model, [prepare(LONG)], lambda: None)
    assert score(model, new).sum().item() > before


def test_an_update_watches_an_earlier_correction_and_the_tasks_that_overrule_it(model, monkeypatch):
    watched = []
    monkeypatch.setattr(online_train, "repair", lambda *arguments: watched.extend(arguments[-1]))
    monkeypatch.setattr(online_train, "STEPS", 1)
    online_train.run_update(
        model, Preparer(model, 512), online_train.Plan(older=[Example("", HABIT.context, HABIT)]), Random(0)
    )
    asked = {("small" in each.context.task.lower(), each.calls[0].target) for each in watched}
    assert asked == {(False, "Large"), (True, "Small")}


def test_an_earlier_correction_that_was_lost_is_trained_back(model):
    model.use(model.read_adapter(STARTER_FOLDER))
    prepare = Preparer(model, 512)
    assert find_broken(model, [prepare(HABIT)], lambda: None)
    repair(Optimiser(model, "mlp"), model, prepare, [], iter(()), lambda: None, [HABIT])
    assert not find_broken(model, [prepare(HABIT)], lambda: None)


def test_a_rare_shape_of_reply_is_among_the_first_to_be_rehearsed():
    short = replace(LONG, calls=LONG.calls[-1:])
    assert interleave_by_shape([short, short, short, LONG]) == [short, LONG, short, short]
