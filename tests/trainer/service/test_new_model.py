"""What becomes of a user's adapters when the default model changes. None of it needs a model."""

import json

import pytest

from backseat_backend.cli import learned
from backseat_shared.settings import CPU_MODEL, PAGES_MODEL, Settings
from backseat_shared.store import adapters
from backseat_shared.tables import Lineage
from backseat_trainer.service.lineage import TRIES
from backseat_trainer.service.schedule import Schedule
from support import choice_page, store_correction

NEW = adapters.starter().lineage
OLD = adapters.starter(json.loads((adapters.STARTER_FOLDER / "lineage.json").read_text())["base_revision"]).lineage


def trained(model, parent, *turns):
    return Lineage(**model.model_dump() | {"parent": parent, "trained_on": [each.id for each in turns]})


def to_learn(store, model):
    return [each.id for each in Schedule(store, model.base_model, model.base_revision).new]


def serving(store, model):
    found = adapters.serving_adapter(store, model.base_revision)
    return found.lineage.base_model, found.version


@pytest.fixture
def turn(store):
    """A correction that v1, of the old default, has learned."""
    turn = store_correction(store, 'click("Large")', choice_page("Small", "Large"))
    adapters.publish(store, {}, trained(OLD, "starter", turn))
    return turn


def test_the_new_model_learns_the_corrections_again_and_the_old_one_keeps_its_adapter(store, turn):
    assert (to_learn(store, NEW), to_learn(store, OLD)) == ([turn.id], [])
    assert serving(store, NEW) == (PAGES_MODEL, "starter")
    assert adapters.left_behind(store, NEW.base_revision).version == "v1"
    assert adapters.left_behind(store, OLD.base_revision) is None

    adapters.publish(store, {}, trained(NEW, "starter", turn))
    assert (serving(store, NEW), serving(store, OLD)) == ((PAGES_MODEL, "v2"), (CPU_MODEL, "v1"))
    assert not to_learn(store, NEW) and adapters.left_behind(store, NEW.base_revision) is None


def test_what_the_user_rolled_back_stays_out_but_what_the_gate_refused_is_tried_again(store, turn):
    unwanted, refused = (store_correction(store, f'click("{each}")', choice_page("A", "B")) for each in "AB")
    adapters.publish(store, {}, trained(OLD, "v1", turn, unwanted))
    adapters.roll_back(store)
    for _ in range(TRIES):
        adapters.refuse(store, trained(OLD, "v1", turn, refused), "It forgot too much.")
    assert (to_learn(store, NEW), to_learn(store, OLD)) == ([turn.id, refused.id], [])


def test_rolling_back_the_new_models_first_adapter_leaves_the_old_models_alone(store, turn):
    adapters.publish(store, {}, trained(NEW, "starter", turn))
    assert adapters.roll_back(store) == "starter"
    assert (serving(store, NEW), serving(store, OLD)) == ((PAGES_MODEL, "starter"), (CPU_MODEL, "v1"))


def test_a_pin_on_the_old_models_adapter_is_not_shown_as_serving(store, turn, capsys):
    adapters.publish(store, {}, trained(NEW, "starter", turn))
    learned.pin(settings := Settings(home=store.home), "v1")
    learned.list_adapters(settings, as_json=True)
    printed = capsys.readouterr()
    assert "serves only with the model" in printed.err and CPU_MODEL in printed.err
    assert [each["state"] for each in json.loads(printed.out)] == ["accepted", "accepted", "serving"]
