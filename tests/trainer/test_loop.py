"""With the real weights, and updates cut short: what an update teaches is tested end to end."""

import pytest
import torch

from backseat_backend.policy.local import LocalPolicy
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import STARTER_FOLDER, serving_adapter
from backseat_shared.store.tables import Actor, Outcome, Turn
from backseat_trainer import update
from backseat_trainer.loop import Trainer
from backseat_trainer.samples import Preparer, Sample, sample_of
from support import choice_page, element, jpeg, observation, store_correction

PAGE = choice_page("Small", "Large")


@pytest.fixture
def trainer(model, store, monkeypatch):
    monkeypatch.setattr(update, "STEPS", 1)
    monkeypatch.setattr(update, "REPLAYED", 0)
    return Trainer(model, store, 512)


def test_each_correction_is_learned_once_on_top_of_the_serving_adapter(trainer, model, store):
    assert not trainer.update()
    first = store_correction(store, 'click("Large")', PAGE)
    assert trainer.update()
    second = store_correction(store, 'click("Oat")', choice_page("Dairy", "Oat"))
    assert Trainer(model, store, 512).update()  # as after a restart
    assert not trainer.update()

    adapter = serving_adapter(store, model.revision)
    assert (adapter.version, adapter.lineage.parent, adapter.lineage.trained_on) == ("v2", "v1", [first.id, second.id])
    starter, learned = model.read_adapter(STARTER_FOLDER), model.read_adapter(adapter.folder)
    assert 0 < max((starter[name] - learned[name]).abs().max() for name in starter) < 0.01


async def test_an_episode_keeps_the_adapter_that_it_began_with(trainer, model, store):
    policy, context = LocalPolicy(model, store, Settings()), Context("Order a coffee", [], PAGE, None)
    running = await policy.begin()
    before = (await running(context)).record
    store_correction(store, 'click("Large")', PAGE)
    trainer.update()

    later = (await (await policy.begin())(context)).record
    assert (before["adapter"], later["adapter"]) == ("starter", "v1")
    assert later["logprobs"] != before["logprobs"]
    assert (await running(context)).record == before


def test_a_step_that_the_model_cannot_make_does_not_hold_up_the_rest(trainer, model, store):
    store_correction(store, "click(point_2d=[10, 10])", PAGE)
    good = store_correction(store, 'click("Large")', PAGE)
    assert trainer.update() and not trainer.update()
    assert serving_adapter(store, model.revision).lineage.trained_on == [good.id]


def test_an_update_that_ends_in_nan_is_not_published(trainer, model, store, monkeypatch):
    monkeypatch.setattr(update, "LEARNING_RATE", torch.inf)
    store_correction(store, 'click("Large")', PAGE)
    assert trainer.update() and not trainer.update()
    assert serving_adapter(store, model.revision).version == "starter"


def test_a_lone_click_is_taught_with_the_models_own_ending(model):
    model.use(model.read_adapter(STARTER_FOLDER))
    shown = Sample(Context("Order a coffee", [], PAGE, jpeg()), parse_reply('click("Large")'), open_ended=True)
    completed = Preparer(model, 512).completed(shown)
    assert (format_reply(completed.calls), completed.open_ended) == ('click("Large")\nclick("Continue")', False)


def test_handing_back_on_the_same_page_does_not_teach_that_the_turn_ends_there(store):
    stayed = store_correction(store, 'click("Large")', PAGE, next_observation=PAGE)
    left = store_correction(store, 'click("Continue")', PAGE, next_observation=observation(element("Home")))
    assert [sample_of(store, turn.id).open_ended for turn in (stayed, left)] == [True, False]


def test_the_trainer_sees_as_many_screenshots_as_the_agent_did(model, store, monkeypatch):
    first = store_correction(
        store,
        'click("Small")',
        PAGE,
        outcome=Outcome.NOTED,
        feedback=["ok"],
        screenshot=store.screenshots.put(jpeg("red")),
    )
    shown = {"actor": Actor.USER, "outcome": Outcome.SHOWN, "calls": parse_reply('click("Large")'), "observation": PAGE}
    store.save(Turn(episode_id=first.episode_id, position=1, screenshot=store.screenshots.put(jpeg()), **shown))
    taught = []
    monkeypatch.setattr("backseat_trainer.loop.train_on", lambda model, prepare, new, *rest: taught.extend(new))
    assert Trainer(model, store, 512, screenshots=2).update()
    assert [sample.context.earlier_screenshots for sample in taught] == [[jpeg("red")]]
