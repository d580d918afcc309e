"""Runs practice while its browsers are killed, frozen and hung at random.

The policy is a script that is always right, so any failure that is blamed on it is blamed wrongly.
"""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Sequence
from random import Random

import psutil

from backseat_backend.cli.console import say
from backseat_backend.envs.miniwob import SCRIPTS
from backseat_backend.envs.miniwob_experts import STEPS
from backseat_backend.envs.task_files import Task
from backseat_backend.harness.local_site import Site, local_site
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.practice.collect import Practice, Recipe
from backseat_backend.practice.task_sampler import PracticeTask, load_practice_tasks
from backseat_backend.rollout.rollouts import BLAME, Rollout
from backseat_backend.rollout.sandbox import MARK
from backseat_backend.rollout.worker import Limits
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Click, Done
from backseat_shared.store.adapters import Published
from backseat_shared.store.store import Store
from backseat_shared.tables import Group, GroupState
from scripts.benchmarks.figure import Figure, at_least, must_be_zero
from scripts.benchmarks.playing import rollouts_on, scratch_store

EPISODES, GROUP_SIZE = 200, 5
LIMITS = Limits(max_turns=8, step_seconds=8)
MEAN_SECONDS_BETWEEN = 15.0
HANGING_SHARE = 0.2
HARMS = ("browser killed", "browser frozen", "renderers killed", "renderers frozen")
PAGES = {"Enter Text Task": "enter-text", "Click Button Task": "click-button", "Email Inbox Task": "email-inbox-delete"}
OWN_PAGE = """<!doctype html><title>Counter</title><button onclick="this.textContent = 'Counted'; window.ok = true;
if (Math.random() < %s) for (;;);">Count</button>"""


async def _script(_adapter: Published | None) -> Respond:
    async def respond(context: Context) -> Reply:
        name = PAGES.get(context.observation.title)
        if name is None:
            return Reply([Done() if context.history else Click(target="Count")])
        return Reply(STEPS[name](context) if name in STEPS else SCRIPTS[name](context.task, context.observation))

    return respond


def _ours() -> dict[psutil.Process, str]:
    found = {}
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found[process] = " ".join(process.cmdline())
    return found


async def _do_harm(rng: Random, done: Counter[str], seen: set[psutil.Process]) -> None:
    """Kills or freezes a browser or its renderers at random times. It touches only those that this run started."""
    while True:
        await asyncio.sleep(rng.expovariate(1 / MEAN_SECONDS_BETWEEN))
        ours, harm = _ours(), rng.choice(HARMS)
        seen.update(ours)
        if browsers := [process for process, command in ours.items() if MARK in command]:
            with contextlib.suppress(psutil.Error):
                browser = rng.choice(browsers)
                children = browser.children(recursive=True)
                renderers = [each for each in children if "--type=renderer" in ours.get(each, "")]
                for process in [browser] if harm.startswith("browser") else renderers:
                    process.kill() if harm.endswith("killed") else process.suspend()
                done[harm] += 1


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


async def _practise(store: Store, site: Site, seed: int) -> list[Figure]:
    own = Task("count", "Press Count", site.put("/", OWN_PAGE % HANGING_SHARE), checker="window.ok")
    subjects = [*load_practice_tasks([f"miniwob:{','.join(PAGES.values())}"], store), PracticeTask("count", own)]
    harms, seen, played = Counter[str](), set[psutil.Process](), list[Rollout]()

    def note(group: Group, rollouts: Sequence[Rollout]) -> None:
        played.extend(rollouts)
        seen.update(_ours())
        say(f"{group.number + 1}. {group.subject}: {[each.reward == 1 or each.detail[:60] for each in rollouts]}")

    async with rollouts_on(store, LIMITS) as rollouts:
        recipe = Recipe(EPISODES // GROUP_SIZE, group_size=GROUP_SIZE, seed=seed)
        harming = asyncio.create_task(_do_harm(Random(seed), harms, seen))

        def drop_batches() -> None:
            """Discards any batch. A wrong verdict would make one, and no trainer is here to take it."""
            groups = rollouts.store.groups
            groups.settle(groups.waiting(GroupState.BATCHED), GroupState.STALE)

        try:
            await Practice(subjects, rollouts, _script, "", recipe, note, drop_batches).run()
        finally:
            harming.cancel()
        seen.update(_ours())
    await asyncio.sleep(1)
    blamed = Counter(BLAME[each.cause] for each in played if each.cause)
    left, misjudged = sum(map(_is_alive, {*seen, *_ours()})), blamed.pop("policy", 0)
    return [
        at_least("episodes played", len(played), EPISODES),
        *(Figure(harm, harms[harm]) for harm in HARMS),
        Figure("solved", sum(each.reward == 1 for each in played)),
        *(Figure(f"left out, blamed on the {who}", count) for who, count in blamed.items()),
        must_be_zero("scored as the policy's failure", misjudged),
        must_be_zero(f"processes left over, of {len(seen)}", left),
    ]


def run(seed: int) -> list[Figure]:
    with scratch_store() as store, local_site() as site:
        return asyncio.run(_practise(store, site, seed))
