"""Browsers as Ray actors, on a real cluster of two nodes on this machine."""

import asyncio
import socket

import psutil
import pytest

from backseat_backend.practice.collect import Practice, Recipe
from backseat_backend.practice.task_sampler import load_practice_tasks
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollouts
from backseat_backend.rollout.worker import Limits
from backseat_shared.store.store import Store
from support import RAY_NODE, ScriptedPolicy, backseat, descendants, is_alive, throwaway_browsers, until


@pytest.mark.slow
def test_an_address_where_no_cluster_listens_is_named_at_once(store, ray_on_loopback):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = backseat(store.home, "practice", "miniwob", "--ray", f"127.0.0.1:{unheard.getsockname()[1]}")
    assert result.returncode == 1 and "Cannot join the Ray cluster" in result.stderr


@pytest.mark.slow
async def test_a_run_finishes_when_a_node_is_killed_and_blames_nothing_on_the_policy(store, ray_cluster):
    import ray

    from backseat_backend.rollout.ray_worker import ray_workers

    doomed, browsers, both_playing = ray_cluster.add_node(**RAY_NODE), set(), asyncio.Event()
    raylet, waiting = doomed.all_processes["raylet"][0].process.pid, []

    async def press(_context):
        waiting.append(1)
        if len(waiting) == 2:
            assert len(throwaway_browsers(raylet)) == 1 and len(throwaway_browsers()) == 2
            browsers.update(each for browser in throwaway_browsers() for each in (browser, *descendants(browser.pid)))
            psutil.Process(raylet).kill()
            await until(lambda: sum(node["Alive"] for node in ray.nodes()) == 1, 120)
            both_playing.set()
        await both_playing.wait()
        return 'click("ONE")'

    async def sampler(_adapter):
        return await ScriptedPolicy(*[press] * 9).begin()

    with ray_workers(ray_cluster.address, 2) as stations:
        async with pool_of(stations, RateLimiter()) as pool:
            rollouts = Rollouts(pool, Scoring(store, None), Store(store.home / "practice"), Limits(), "test")
            run = Practice(
                load_practice_tasks(["miniwob:click-test-2"], store), rollouts, sampler, "", Recipe(2, group_size=2)
            )
            await run.run()
    groups = rollouts.store.groups.of(run.name)
    assert [([*each.rewards.values()], each.faults) for each in groups] == [([1, 1], ["browser"]), ([1, 1], [])]
    await until(lambda: not any(map(is_alive, browsers)))
