"""What a run of practice draws, keeps and hands over. Its stations are stand-ins; `test_pool.py` has real ones."""

import asyncio
import json
from collections import Counter
from itertools import cycle, pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS, SUITE
from backseat_backend.practice.collect import BATCHES_AHEAD, MOST_HEAT, Practice, Recipe
from backseat_backend.practice.task_sampler import load_practice_tasks, weights_of
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import BACK_OFF_SECONDS, RateLimiter
from backseat_backend.rollout.results import Cause
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollouts
from backseat_backend.rollout.worker import Limits, Played
from backseat_shared.errors import BackseatError
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Group, GroupState, JudgeCheck, Question, Turn
from support import backseat, choice_page, observation, store_episode

RIGHT, WRONG, LOST = None, Cause.WRONG, Cause.BROWSER


class Scripted:
    """Its episodes end at once, with these causes in turn. Each has a failed turn and a last one."""

    def __init__(self, *causes):
        self.causes, self.tasks = cycle(causes), []

    async def begin(self, assignment):
        self.tasks.append(assignment.task)
        episode = Episode(task="t", model="")
        columns = {"episode_id": episode.id, "actor": "policy", "outcome": "unattended", "token_ids": [1]}
        turns = [Turn.model_validate({**columns, "position": n, "feedback": ["failed: no"]}) for n in range(2)]
        return Played(next(self.causes), "why", None, episode.model_dump(), [each.model_dump() for each in turns])

    async def ready(self):
        pass

    close = ready


async def practise(store, station, sources=("miniwob:click-test",), trains=True, heats=None, **recipe):
    own = Store(store.home / "practice")

    async def sampler(_adapter, heat=0):
        if heats is not None:
            heats.append(heat)

    def trainer():
        for batch in own.groups.batches() if trains else ():
            own.groups.settle(batch, GroupState.TRAINED)

    async with pool_of([station], RateLimiter(60_000)) as pool:
        rollouts = Rollouts(pool, Scoring(store, None), own, Limits(), "test")
        recipe = Recipe(**{"group_size": 2, "batch": 2, **recipe})
        run = Practice(load_practice_tasks(sources, store), rollouts, sampler, "r", recipe, check_trainer=trainer)
        await run.run()
    return own.groups.of(run.name)


async def test_flat_groups_are_dropped_and_a_batch_is_filled_with_others(store):
    station = Scripted(RIGHT, WRONG, RIGHT, RIGHT, WRONG, WRONG)
    groups = await practise(store, station, groups=7)
    assert [each.state for each in groups] == ["trained", "flat", "flat"] * 2 + ["trained"]
    assert groups[0].batch == groups[3].batch != groups[6].batch
    seeds = [task.miniwob[1] for task in station.tasks]
    assert seeds[::2] == seeds[1::2] and len({*seeds}) == 7 and max(seeds) < HELD_OUT_SEEDS


async def test_an_episode_that_the_browser_lost_is_played_again_and_never_scored(store):
    (group,) = await practise(store, Scripted(LOST, RIGHT, Cause.MALFORMED), groups=1)
    assert (sorted(group.rewards.values()), group.faults) == ([-1, 1], ["browser"])
    (group,) = await practise(store, Scripted(Cause.OBSTACLE, WRONG), groups=1, seed=1)
    assert (group.state, group.faults) == ("void", ["block page"])


async def test_a_run_goes_on_with_the_tasks_that_it_would_have_drawn(store, tmp_path):
    whole, first, rest = (Scripted(RIGHT, WRONG) for _ in range(3))
    await practise(Store(tmp_path / "other"), whole, ["miniwob"], groups=4)
    await practise(store, first, ["miniwob"], groups=1)
    assert len(await practise(store, rest, ["miniwob"], groups=4)) == 4
    assert first.tasks + rest.tasks == whole.tasks


async def test_collecting_goes_on_beside_the_trainer_and_stops_at_the_staleness_limit(store):
    station = Scripted(RIGHT, WRONG)
    running = asyncio.create_task(practise(store, station, trains=False, groups=50))
    while len(station.tasks) < BATCHES_AHEAD * 2 * 2:
        await asyncio.sleep(0.05)
    await asyncio.sleep(1)
    running.cancel()
    await asyncio.wait([running])
    assert len(station.tasks) == BATCHES_AHEAD * 2 * 2


async def test_step_rewards_are_an_option_and_spare_the_turn_that_ends_a_bundled_page(store):
    (plain,) = await practise(store, Scripted(RIGHT), groups=1)
    (shaped,) = await practise(store, Scripted(RIGHT), groups=1, step_weight=0.5, seed=1)
    assert (plain.state, plain.step_rewards) == ("flat", {})
    assert (shaped.state, [*shaped.step_rewards.values()]) == ("trained", [-0.5, -0.5])


async def test_a_run_in_which_nothing_works_stops_and_says_why(store):
    with pytest.raises(BackseatError, match=r"3 groups in a row.*The last: why"):
        await practise(store, Scripted(LOST), groups=50)


def test_tasks_of_middling_success_are_drawn_three_times_as_often(store):
    subjects = load_practice_tasks(["miniwob:click-link,click-tab,click-test,enter-text"], store)
    rewards = {"click-link": [1, 1], "click-tab": [1, 0], "click-test": [0, -1]}
    groups = [Group(subject=name, rewards=dict(zip("ab", each, strict=True))) for name, each in rewards.items()]
    assert weights_of(subjects, groups) == [0.5, 1.5, 0.5, 1.5]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 16), st.floats(0, 30)), max_size=30))
def test_no_site_gets_more_calls_than_its_rate_however_many_browsers_ask(requests):
    now, starts = 0.0, {"a": [], "b": []}
    pacer = RateLimiter(20, lambda: now)
    for site, calls, pause in requests:
        now += pause
        starts[site].append((now + pacer.book(site, calls), calls))
    assert all(b - a >= 3 * calls - 1e-6 for each in starts.values() for (a, calls), (b, _) in pairwise(each))
    assert pacer.book("c") == 0
    pacer.back_off("c")
    assert pacer.book("c") == pytest.approx(BACK_OFF_SECONDS)


def test_the_three_sources_give_tasks_of_one_kind(store, tmp_path):
    page = choice_page("Small").model_copy(update={"url": "https://me:secret@shop.test/cups?size=2"})
    corrected, _ = store_episode(store, "Order a cup", page, ("corrected", "done()"), ("shown", 'click("Small")'))
    store_episode(store, "Went well", observation(), ("allowed", "done()"))
    assert "No task is marked" in backseat(store.home, "practice", "history").stderr
    assert "has the id nope" in backseat(store.home, "history", "--mark", "nope").stderr
    (row,) = json.loads(backseat(store.home, "history", "--mark", corrected.id[:8].upper(), "--json").stdout)
    assert (row["task"], row["why"], row["practise"]) == ("Order a cup", "corrected", True)

    (tmp_path / "tasks.csv").write_text("task,url\nFind tea,tea.test\nFind tea,tea.test\n")
    tasks = [
        each.draw(Random(0)) for each in load_practice_tasks(["History", "miniwob", str(tmp_path / "tasks.csv")], store)
    ]
    assert Counter(task.url for task in tasks) == {
        "": len(SUITE),
        "https://shop.test/cups?size=2": 1,
        "https://tea.test": 1,
    }


def test_practice_refuses_before_it_starts_what_it_could_not_score_or_may_not_learn(store, tmp_path):
    (file := tmp_path / "tasks.csv").write_text("task,url\nFind tea,tea.test\n")
    assert "there is no judge" in backseat(store.home, "practice", str(file)).stderr

    counts = dict.fromkeys(("successes", "successes_found", "failures", "failures_found"), 5)
    store.save(JudgeCheck(judge="j at judge.test", question=Question.OUTCOME, trusted=False, **counts))
    judged = ("practice", str(file), "--judge-endpoint", "http://judge.test", "--judge-model", "j")
    assert "no better than chance" in backseat(store.home, *judged).stderr
    store.sites.switch("tea.test", train=False)
    assert "Training is off" in backseat(store.home, *judged).stderr


async def test_a_task_gets_hotter_while_it_is_always_failed_and_cools_at_a_success(store):
    heats = []
    await practise(store, Scripted(*[WRONG] * 6, RIGHT, WRONG), groups=6, heat=1.0, heats=heats)
    assert heats == [0, 1, 2, MOST_HEAT, 0, 1]
