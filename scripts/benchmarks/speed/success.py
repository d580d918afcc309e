"""Checks that the speed-ups cost no success: ours and the baseline play the MiniWoB++ suite on the same seeds."""

import asyncio
import os
from statistics import fmean

from backseat_backend.cli.wiring import load_model
from backseat_backend.envs.demonstrations import SUITE
from backseat_backend.envs.task_files import miniwob_tasks
from backseat_backend.policy.base import Reply
from backseat_backend.policy.local import reply_of
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from scripts.benchmarks.figure import Figure, at_most
from scripts.benchmarks.playing import rollouts_on, scratch_store, solved, solved_by, starter_weights
from scripts.benchmarks.speed.baseline import Baseline
from scripts.benchmarks.speed.racing import BUDGET

SEEDS, MOST_LOST = int(os.environ.get("BENCH_SEEDS") or 10), 2


async def _measure(model: LocalModel, seed: int) -> list[Figure]:
    baseline = Baseline(model, starter_weights(model), merged=True)
    tasks, alone = miniwob_tasks(SUITE, SEEDS, seed), asyncio.Lock()

    async def plainly(context: Context) -> Reply:
        async with alone:
            encoded = encode(model, context, BUDGET)
            return reply_of(encoded, await asyncio.to_thread(baseline.sample, encoded), None, 0)

    with scratch_store() as store:
        async with rollouts_on(store) as rollouts:
            ours, theirs = await solved(model, rollouts, tasks), await solved_by(plainly, rollouts, tasks)
    lost = round(100 * (fmean(theirs) - fmean(ours)), 1)
    differing = sum(a != b for a, b in zip(ours, theirs, strict=True))
    return [
        Figure(f"MiniWoB++, baseline: solved of {len(tasks)}", sum(theirs)),
        Figure(f"MiniWoB++ in {model.precision}: solved of {len(tasks)}", sum(ours)),
        Figure("MiniWoB++: episodes that only one of them solved", differing),
        at_most("MiniWoB++: points lost", lost, MOST_LOST),
    ]


def run(seed: int) -> list[Figure]:
    return asyncio.run(_measure(load_model(Settings()), seed))
