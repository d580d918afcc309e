"""Multi-turn GRPO, with the real weights."""

import re
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from itertools import islice, repeat
from random import Random
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.policy.local import reply_of
from backseat_shared.model.constraint import spell
from backseat_shared.model.encode import encode
from backseat_shared.model.sample import Prefills, Sampled, sample
from backseat_shared.model.score import prepare, score
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Click, GiveUp
from backseat_shared.store.adapters import STARTER_FOLDER, history, publish, serving_adapter
from backseat_shared.store.screenshots import name_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, Group, Rewording, Turn
from backseat_trainer import grpo, routine_update
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.gate import EvalScores
from backseat_trainer.objectives.evaluative import evaluative_loss, ratios
from backseat_trainer.objectives.group import group_advantages
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online import plan as online_plan
from backseat_trainer.service import trainer as service
from backseat_trainer.service.trainer import Trainer
from support import element, environment, jpeg, observation

FIRST = Context("Pick a door", [], observation(element("Left"), element("Right")), jpeg())
LEFT, RIGHT = 'click("Left")', 'click("Right")'


def test_advantages_are_as_worked_out_on_paper():
    # The mean is 0.2, the squares add up to 0.8, and 0.8 / 4 has the root 0.4472.
    assert group_advantages(torch.tensor([1.0, 0, 0, 0, 0])).tolist() == pytest.approx(
        [1.7889, *[-0.4472] * 4], abs=1e-4
    )
    assert group_advantages(torch.tensor([1.0, 0, -1])).tolist() == pytest.approx([1, 0, -1], abs=1e-4)


@given(st.lists(st.sampled_from([-1.0, 0.0, 1.0]), min_size=2, max_size=64))
def test_advantages_add_up_to_nothing_and_keep_the_order_of_the_rewards(rewards):
    advantages = group_advantages(torch.tensor(rewards)).tolist()
    assert sum(advantages) == pytest.approx(0, abs=1e-3)
    assert all(
        (a > b) == (r > s)
        for a, r in zip(advantages, rewards, strict=True)
        for b, s in zip(advantages, rewards, strict=True)
    )


@pytest.fixture
def practice(store, model, monkeypatch):
    monkeypatch.setattr(online_plan, "SHIPPED_IN_EXAM", 1)
    model.use(model.read_adapter(STARTER_FOLDER))
    return Store(store.home / "practice")


def store_turns(practice, *records):
    practice.save(episode := Episode(task="t", model="m", sites=["shop.test"]))
    practice.screenshots.put(FIRST.screenshot)
    practice.save(
        *(Turn(episode_id=episode.id, position=n, actor=Actor.POLICY, **each) for n, each in enumerate(records))
    )
    return episode.id


@torch.no_grad()
def said(model, reply):
    """As if it had been sampled."""
    encoded = encode(model, FIRST, 512)
    token_ids = spell(model, encoded.grammar, reply)
    prepared, logprobs = prepare(model, encoded, token_ids), torch.zeros(len(token_ids))
    logprobs[prepared.positions_C - len(encoded.token_ids) + 1] = score(model, prepared, 0.8)
    return reply_of(encoded, Sampled(reply, token_ids, logprobs.tolist(), True), "starter", 0.8).record


def store_batch(practice, model, rewards, **columns):
    practice.save(
        group := Group(
            run="",
            number=0,
            subject="",
            base_revision=model.revision,
            rewards=rewards,
            **{"adapter": "starter", **columns},
        )
    )
    practice.groups.hand_over([group])
    return group


def right_beats_left(practice, model):
    return store_batch(
        practice, model, {store_turns(practice, said(model, r)): float(r == RIGHT) for r in (LEFT, RIGHT)}
    )


def test_each_turn_is_trained_as_it_was_sampled_and_carries_its_episodes_advantage(practice, model):
    later = replace(FIRST, history=[Step([Click(target="Left")], ["clicked"])], earlier_screenshots=[jpeg("red")])
    practice.screenshots.put(jpeg("red"))
    torch.manual_seed(0)
    prefills, records = Prefills(), []
    for context in (FIRST, later, FIRST):  # the last is read from the first's prefill
        encoded = encode(model, context, 512)
        records.append(reply_of(encoded, sample(model, encoded, 0.8, prefills=prefills), "starter", 0.8).record)
    long, short = store_turns(practice, *records[:2], {}), store_turns(practice, records[2])
    group = store_batch(practice, model, {long: 1, short: 0}, step_rewards={practice.turns(long)[1].id: -0.5})

    turns = grpo.policy_gradient_items(model, practice, [group], lambda: None)
    assert [float(each.advantages_C[0]) for each in turns] == pytest.approx([0.7071, 0.2071, -0.7071], abs=1e-4)
    for each in turns:
        found_C = ratios(score(model, each.prepared, each.temperature), each.old_logprobs_C)
        torch.testing.assert_close(found_C, torch.ones_like(found_C), atol=2e-3, rtol=0)


def test_turns_that_are_alike_pass_once_and_give_the_loss_of_all(practice, model):
    left, right = said(model, LEFT), said(model, RIGHT)
    played = [(left, 0), (left, 0), (left, 1), (right, 1), (right, 1)]
    group = store_batch(practice, model, {store_turns(practice, record): reward for record, reward in played})
    turns = grpo.policy_gradient_items(model, practice, [group], lambda: None)

    def loss(old_C, advantage):
        return float(evaluative_loss(old_C * 0.5, old_C, torch.ones_like(old_C) * advantage))

    old = {LEFT: turns[0].old_logprobs_C, RIGHT: turns[-1].old_logprobs_C}
    one_by_one = [loss(old[turn.reply], advantage) for turn, advantage in grpo.turn_advantages(practice, group)]
    assert len(turns) == 3
    assert sum(loss(each.old_logprobs_C, each.advantages_C) for each in turns) / 3 == pytest.approx(
        sum(one_by_one) / 5, abs=1e-6
    )


def test_stale_groups_and_those_of_a_site_switched_off_are_not_trained_on(practice, model, store):
    right_beats_left(practice, model)
    store.sites.switch("shop.test", train=False)
    trainer = Trainer(model, store, 512)
    assert trainer.practise(practice) and not history(store)

    store.sites.switch("shop.test", train=True)
    right_beats_left(practice, model)
    for parent in (None, "v1", "v2"):
        publish(store, model.adapter_files(), model.lineage(parent))
    assert trainer.practise(practice) and not trainer.practise(practice)
    assert len(history(store)) == 3 and [each.state for each in practice.groups.of("")] == ["stale"] * 2


def test_the_gate_refuses_a_bad_update_from_practice(practice, model, store, monkeypatch):
    monkeypatch.setattr(grpo, "LEARNING_RATE", torch.inf)
    right_beats_left(practice, model)
    assert Trainer(model, store, 512).practise(practice)
    assert serving_adapter(store, model.revision).version == "starter"
    assert ([each.standing for each in history(store)], practice.groups.of("")[0].state) == (["refused"], "refused")


def test_practice_that_went_too_far_serves_at_half_its_strength(practice, model, store, monkeypatch):
    parent, scores = model.weights(), iter([(-2, -0.1), (-0.1, -2), (-1, -0.1)])
    monkeypatch.setattr(grpo, "train", lambda *_: model.use({name: 3 * each for name, each in parent.items()}) or [])
    monkeypatch.setattr(service, "score_eval_set", lambda *_: EvalScores(*([each] for each in next(scores)), []))
    right_beats_left(practice, model)
    assert Trainer(model, store, 512).practise(practice)
    (row,) = history(store)
    assert row.standing == "accepted" and "half its strength. Right replies: best tries 14% to 37%" in row.verdict
    served = model.read_adapter(serving_adapter(store, model.revision).folder)
    torch.testing.assert_close(served, {name: 2 * each for name, each in parent.items()})


def test_a_batch_makes_the_better_reply_likelier(practice, model, store):
    right_beats_left(practice, model)
    before = sum(said(model, RIGHT)["logprobs"])
    assert Trainer(model, store, 512).practise(practice)
    alone = serving_adapter(store, model.revision)
    assert alone.lineage.trained_on == [practice.groups.of("")[0].batch] and alone.lineage.parent == "starter"
    assert sum(said(model, RIGHT)["logprobs"]) > before + 0.05


@pytest.mark.slow
def test_two_ranks_make_the_same_update_as_one(practice, model, store, tmp_path):
    right_beats_left(practice, model)
    shutil.copytree(store.home, tmp_path / "ranks", ignore=shutil.ignore_patterns("*-shm"))
    assert Trainer(model, store, 512).practise(practice)
    alone = serving_adapter(store, model.revision)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    command = [*launch, "--main_process_port", port, "-m", "backseat_backend.cli", "train", "--once"]
    variables = environment(tmp_path / "ranks", OMP_NUM_THREADS="1", BACKSEAT_TRAINER_NICENESS="0")
    variables |= {"BACKSEAT_DEVICE": "cpu", "BACKSEAT_PRECISION": "float32", "BACKSEAT_MODEL": model.name}
    variables |= {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0 and "on 2 ranks" in done.stderr, done.stderr[:6000]
    shared = serving_adapter(Store(tmp_path / "ranks"), model.revision)
    starter, one, two = (
        torch.cat([each.flatten() for _, each in sorted(model.read_adapter(folder).items())])
        for folder in (STARTER_FOLDER, alone.folder, shared.folder)
    )
    assert (one - two).norm() < 0.001 * (one - starter).norm()


def test_a_routines_batch_teaches_its_step_blames_only_wrong_turns_and_is_gated_on_the_check(
    store, practice, model, monkeypatch
):
    right, page = [Click(target="Right")], {"observation": FIRST.observation, "screenshot": name_of(FIRST.screenshot)}

    def group(rewards=(), **columns):
        tries = {store_turns(practice, said(model, r) | page | {"calls": parse_reply(r)}): v for r, v in rewards}
        reference = store_turns(practice, page)
        targets = {turn.id: right for each in (reference, *tries) for turn in practice.turns(each)}
        own = {"run": "", "number": 0, "subject": "shop.test r", "base_revision": model.revision, "adapter": "starter"}
        return Group(rewards=tries, reference=reference, targets=targets, **own, **columns)

    # The second try did the routine's step here, and failed later.
    practice.save(*(groups := [group(is_check=True), group([(LEFT, 0.0), (RIGHT, 0.0), (RIGHT, 1.0)])]))
    practice.groups.hand_over(groups)
    plans, train = [], routine_update.train
    monkeypatch.setattr(routine_update, "train", lambda *given: plans.append(given[1]) or train(*given))
    assert Trainer(model, store, 512).practise(practice)

    ((shown, *others),) = plans[0].states
    graded = [item for item, _ in others if item]
    signs = {(bool(e.prepared.chosen_C.equal(shown.chosen_C)), int(e.advantages_C.sum().sign())) for e in graded}
    assert signs == {(False, -1), (True, 1)} and len(graded) == 2 and sum(bool(each) for _, each in others) == 1
    assert len(plans[0].anchors) == len(plans[0].unseen) == 1
    (row,) = history(store)
    before, after = map(int, re.search(r"a new task (\d+)% to (\d+)%", row.verdict).groups())
    assert row.standing == "accepted" and after > before


def test_a_drill_joins_one_step_of_all_runs_and_each_of_its_draws_has_new_tasks_and_a_near_miss(practice, model):
    page, right = {"observation": FIRST.observation}, [Click(target="Right")]

    def group(name):
        reference = store_turns(practice, page)
        (turn,) = practice.turns(reference)
        rewordings = [Rewording(turn_id=turn.id, task=f"{name} Right {n}", calls=right) for n in range(6)]
        rewordings += [Rewording(turn_id=turn.id, task=f"{name}?", calls=[GiveUp(reason="No")])]
        own = {"run": "", "number": 0, "subject": "shop.test r", "base_revision": model.revision}
        return Group(reference=reference, targets={turn.id: right}, rewordings=rewordings, **own)

    prepare = SimpleNamespace(usable=lambda samples: [each.context.task for each in samples])
    planner = routine_update.RoutinePlanner(model, prepare, 512, 0, Method(), lambda *_: [], lambda: None)
    groups, firsts = [group("A"), group("B")], set()
    for seed in range(6):
        (drill,) = planner.plan(practice, groups, [], [], Random(seed)).drills
        *lots, again = islice(drill.lots, 5)
        assert sorted(each[-1] for each in lots) == ["A?", "A?", "B?", "B?"] and again == lots[0]
        assert len({task for each in lots for task in each[:-1]}) == 12
        firsts.add(again[-1])
    assert firsts == {"A?", "B?"}


@pytest.mark.parametrize("is_known", [False, True])
def test_a_drill_that_takes_a_step_has_its_page_s_anchors_beside_it(model, monkeypatch, is_known):
    batches = []
    monkeypatch.setattr(routine_update, "fit", lambda _, given, __: batches.extend(given))
    monkeypatch.setattr(routine_update.Miner, "unknown", lambda _, __, samples: [] if is_known else samples)
    anchors = iter([["first"], ["second"], *[["later"]] * 9])
    drill = routine_update.Drill(1, repeat([Preparer(model, 512)(Sample(FIRST, [Click(target="Right")]))]), anchors)
    routine_update.train(model, routine_update.RoutinePlan([], [], [], [], [drill]), Method(), Random(0), lambda: None)
    assert [each.items[1:] for each in batches[:2]] == ([(), ()] if is_known else [["first"], ["second"]])
    assert next(anchors) == ["first" if is_known else "later"]


@pytest.mark.parametrize(
    ("tries", "states"),
    [([(RIGHT, -0.01)] * 2, 0), ([(RIGHT, -0.01), (RIGHT, -0.5)], 1), ([(RIGHT, -0.01), (LEFT, -0.01)], 1), ([], 1)],
)
def test_a_state_is_not_prepared_if_every_try_was_right_and_sure_there(practice, model, tries, states):
    page = {"observation": FIRST.observation}
    records = [page | {"calls": parse_reply(reply), "token_ids": [1], "logprobs": [sure]} for reply, sure in tries]
    turns = [turn for each in [page, *records] for turn in practice.turns(store_turns(practice, each))]
    targets = {each.id: [Click(target="Right")] for each in turns}
    group = Group(run="", number=0, subject="shop.test r", base_revision=model.revision, targets=targets)
    prepare = SimpleNamespace(usable=list)
    planner = routine_update.RoutinePlanner(model, prepare, 512, 0, Method(directive=0), lambda *_: [], lambda: None)
    assert len(planner.plan(practice, [group], [], [], Random(0)).states) == states
