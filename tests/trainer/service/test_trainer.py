"""With the real weights, and updates cut short: what an update teaches is tested end to end."""

from itertools import count
from random import Random

import pytest
import torch

from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.signals.extractor import extract
from backseat_shared.model.score import distribution, score
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import STARTER_FOLDER, history, publish, serving_adapter
from backseat_shared.tables import Actor, Keep, Outcome, Turn
from backseat_trainer.data.samples import Preparer, Sample, sample_of
from backseat_trainer.objectives.evaluative import ratios
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online import plan as online_plan
from backseat_trainer.online import repair
from backseat_trainer.online import train as online_train
from backseat_trainer.service.trainer import Trainer
from support import choice_page, element, jpeg, observation, replied, store_correction, store_episode

PAGE = choice_page("Small", "Large")


@pytest.fixture
def trainer(model, store, monkeypatch):
    monkeypatch.setattr(online_train, "STEPS", 1)
    monkeypatch.setattr(online_train, "STEPS_PER_EXTRA_SAMPLE", 1)
    monkeypatch.setattr(online_train, "REPLAYED", 0)
    monkeypatch.setattr(repair, "WATCHED", 0)
    monkeypatch.setattr(online_plan, "SHIPPED_IN_EXAM", 1)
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
    await policy.sampler.idle()
    store_correction(store, 'click("Large")', PAGE)
    trainer.update()

    later = (await (await policy.begin())(context)).record
    assert (before["adapter"], later["adapter"]) == ("starter", "v1")
    assert later["logprobs"] != before["logprobs"]
    assert (await running(context)).record == before
    await policy.sampler.idle()


def test_a_step_that_the_model_cannot_make_does_not_hold_up_the_rest(trainer, model, store):
    store_correction(store, "click(point_2d=[10, 10])", PAGE)
    good = store_correction(store, 'click("Large")', PAGE)
    assert trainer.update() and not trainer.update()
    assert serving_adapter(store, model.revision).lineage.trained_on == [good.id]


def test_an_update_that_ends_in_nan_is_not_published(trainer, model, store, monkeypatch):
    monkeypatch.setattr(online_train, "LEARNING_RATE", torch.inf)
    store_correction(store, 'click("Large")', PAGE)
    assert [trainer.update() for _ in range(3)] == [True, True, False]
    assert serving_adapter(store, model.revision).version == "starter"
    assert [(row.standing, row.verdict) for row in history(store)] == [("refused", "It ended in NaN.")] * 2


def test_an_update_that_wrecks_old_skills_is_not_published(trainer, model, store, monkeypatch):
    def wreck(*_):
        model.use({name: torch.zeros_like(weight) for name, weight in model.weights().items()})
        return []

    monkeypatch.setattr("backseat_trainer.service.trainer.run_update", wreck)
    monkeypatch.setattr(online_plan, "SHIPPED_IN_EXAM", 3)
    store_correction(store, 'click("Large")', PAGE)
    assert trainer.update()
    assert serving_adapter(store, model.revision).version == "starter"
    assert history(store)[0].verdict.startswith("It forgot too much")


def test_a_discarded_lesson_is_trained_out_and_the_others_stay(trainer, model, store):
    turns = []
    for reply, page in (('click("Large")', PAGE), ('click("Oat")', choice_page("Dairy", "Oat"))):
        episode, (turn,) = store_episode(store, "Order a coffee", page, ("shown", reply))
        extract(store, episode)
        turns.append(turn.id)
    trainer.update()
    for lesson, left in zip(store.lessons.all(), (turns[1:], []), strict=True):
        store.lessons.keep(lesson.id, Keep.DISCARD)
        assert trainer.schedule().is_due() and trainer.update() and not trainer.update()
        adapter = serving_adapter(store, model.revision)
        assert (adapter.lineage.parent, adapter.lineage.trained_on) == ("starter", left)
    torch.testing.assert_close(model.read_adapter(adapter.folder), model.read_adapter(STARTER_FOLDER))


async def proposed(model, store, outcome, *after, hints=(), temperature=0.0):
    """An episode whose first turn the real policy gave."""
    context = Context("Order a coffee", [], PAGE, jpeg(), hints=hints)
    reply = await replied(LocalPolicy(model, store, Settings(temperature=temperature)), context)
    episode, turns = store_episode(store, context.task, PAGE, (outcome, format_reply(reply.calls)), *after)
    columns = {**reply.record, "hints": [*hints], "screenshot": store.screenshots.put(jpeg())}
    store.save(episode.sqlmodel_update({"model": model.name}), turns[0].sqlmodel_update(columns))
    extract(store, episode)
    return turns


def plan_of(trainer, model):
    agenda = trainer.schedule()
    planner = online_plan.Planner(model, 512, Method(), lambda: None)
    return planner.plan(agenda.experience, agenda.new, agenda.older, agenda.ancestry.recent, Random(0))[0]


@pytest.mark.parametrize("temperature", [0.0, 0.7])
async def test_before_the_first_update_every_ratio_is_one(trainer, model, store, temperature):
    torch.manual_seed(0)
    hints = [Hint("Small is fine")]
    await proposed(model, store, "corrected", ("shown", 'click("Large")'), hints=hints, temperature=temperature)
    ((graded, directed),) = plan_of(trainer, model).own
    evaluative = ratios(score(model, graded.prepared, graded.temperature), graded.old_logprobs_C)
    top = distribution(model, directed.prepared).gather(-1, directed.towards.tokens_CK)
    directive = ratios(top, directed.towards.old_logprobs_CK)[top.isfinite()]
    for found in (evaluative, directive):
        torch.testing.assert_close(found, torch.ones_like(found), atol=1e-3, rtol=0)

    # Blame begins at the option. The student's prompt has no lesson, and the teacher pushes it to the user's choice.
    assert (graded.advantages_C[0], graded.advantages_C[-1]) == (0, -1)
    assert len(directed.prepared.hidden_TD) < len(graded.prepared.hidden_TD)
    tokens_K, advantages_K = directed.towards.tokens_CK[1], directed.towards.advantages_CK[1]
    assert model.tokenizer.batch_decode(tokens_K[[advantages_K.argmin(), advantages_K.argmax()], None]) == [
        "Small",
        "Large",
    ]


async def test_a_remark_alone_gives_a_target_by_the_hinted_teachers_own_reply(trainer, model, store):
    await proposed(model, store, "rejected", ("remark", "I drink large ones"))
    await proposed(model, store, "rejected", ("remark", "Nice weather"))
    (example,) = plan_of(trainer, model).corrections
    assert format_reply(example.target.calls) == 'click("Large")\nclick("Continue")'
    assert not example.target.context.hints and not example.target.context.history


async def test_a_stale_reply_is_not_trained_on_but_its_correction_is(trainer, model, store):
    await proposed(model, store, "corrected", ("shown", 'click("Large")'))
    for updates in range(1, 4):
        parent = serving_adapter(store, model.revision)
        lineage = model.lineage(parent.version).sqlmodel_update({"starter": parent.lineage.starter})
        publish(store, model.adapter_files(), lineage)
        if updates > 1:
            plan = plan_of(trainer, model)
            assert (len(plan.corrections), len(plan.own)) == (1, updates == 2)


def test_a_turn_allowed_while_an_endpoint_drove_is_an_example_unless_it_was_overruled_since(
    trainer, model, store, monkeypatch
):
    for story in ([("allowed", 'click("Large")')], [("unattended", 'click("Small")')]):
        extract(store, store_episode(store, "Order a coffee", PAGE, *story)[0])
    assert [format_reply(each.calls) for each in plan_of(trainer, model).allowed] == ['click("Large")']
    extract(store, store_episode(store, "Order a tea", PAGE, ("shown", 'click("Small")'))[0])
    assert plan_of(trainer, model).allowed == []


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
    monkeypatch.setattr(online_plan, "SHIPPED_IN_EXAM", 0)
    monkeypatch.setattr(
        "backseat_trainer.service.trainer.run_update",
        lambda model, prepare, plan, *rest: taught.extend(plan.corrections) or [],
    )
    assert Trainer(model, store, 512, screenshots=2).update()
    assert [sample.context.earlier_screenshots for sample in taught] == [[jpeg("red")]]


def test_a_kind_with_many_corrections_does_not_crowd_another_out_of_replay(trainer, model, store, monkeypatch):
    monkeypatch.setattr(online_plan, "OLDER_PER_UPDATE", 2)
    earlier = [store_correction(store, 'click("Oat")', choice_page("Dairy", "Oat"), "Add milk")]
    earlier += [store_correction(store, 'click("Large")', PAGE, f"Order {number} coffees") for number in range(12)]
    lineage = model.lineage("starter", [each.id for each in earlier])
    lineage.starter = serving_adapter(store, model.revision).lineage.starter
    publish(store, model.adapter_files(), lineage)
    store_correction(store, 'click("Aisle")', choice_page("Window", "Aisle"), "Book a seat")
    assert sorted(each.target.calls[0].target for each in plan_of(trainer, model).older) == ["Large", "Oat"]


@pytest.mark.parametrize("pauses", [1, 7])
def test_a_site_forgotten_in_mid_training_reaches_no_adapter_and_the_rest_is_learned_again(
    trainer, model, store, pauses
):
    def correct(site):
        episode, (_, shown) = store_episode(store, "Order", PAGE, ("corrected", "done()"), ("shown", 'click("Large")'))
        store.save(episode.sqlmodel_update({"sites": [site]}))
        return shown

    kept, _ = correct("shop.test"), correct("bank.test")
    calls = count(1)
    interrupted = Trainer(
        model, store, 512, pause=lambda: next(calls) == pauses and forget(store, Scope(sites=["bank.test"]))
    )
    assert interrupted.update() and next(calls) > pauses
    assert history(store) == [] and not [*store.home.glob("adapters/*")]
    assert interrupted.update() and serving_adapter(store, model.revision).lineage.trained_on == [kept.id]
    assert history(store)[0].losses


def test_a_running_trainer_does_not_reuse_a_target_from_before_a_discard(trainer, model, store):
    page = observation(element("Gift", "checkbox"), element("Receipt", "checkbox"), element("Send"))
    episode, _ = store_episode(store, "Order tea", page, ("shown", 'click("Gift")\nclick("Receipt")'))
    extract(store, episode)
    planner = online_plan.Planner(model, 512, Method(), lambda: None)

    def taught():
        schedule = trainer.schedule()
        (correction,) = planner.plan(schedule.experience, schedule.new, [], [], Random(0))[0].corrections
        return correction.target.calls[0].target

    assert taught() == "Gift"
    store.lessons.keep(next(each.id for each in store.lessons.all() if each.call.target == "Gift"), Keep.DISCARD)
    assert taught() == "Receipt"
