"""Measures the starter with nothing taught, on the test applications and held-out hosts, beside SmolVLM-256M's.

The cases in `cases/` were written by a model that saw only `for_writers.py`'s text of the pages. Do not tune on them.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from backseat_backend.policy.local import LocalPolicy
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import CPU_MODEL, PAGES_MODEL, Settings
from scripts.benchmarks import choose_parts, miniwob
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.playing import scratch_store
from scripts.benchmarks.starter import memory, simple, values
from scripts.benchmarks.starter.live import TARGETS, Run, figures_of

PARTS = (*TARGETS, "miniwob", "memory", "values", "simple")


async def _measure(model: LocalModel, parts: Sequence[str], seed: int) -> list[Figure]:
    with scratch_store() as store:
        policy, is_newer = LocalPolicy(model, store, Settings(temperature=0)), model.name != CPU_MODEL
        await (run := Run(policy, seed)).try_all(parts)
        figures = figures_of(run.outcomes.values(), parts, model.name, has_targets=is_newer)
        figures += await values.measure(policy, seed) if "values" in parts and is_newer else []
    return figures + (await memory.measure(model) if "memory" in parts and is_newer else [])


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    """With `BACKSEAT_MODEL` set, it measures that model alone."""
    parts, settings, figures = choose_parts(parts, PARTS), Settings(endpoint=None), list[Figure]()
    for name in [settings.model] if "model" in settings.model_fields_set else [PAGES_MODEL, CPU_MODEL]:
        model = LocalModel.of(settings, name)
        figures += asyncio.run(_measure(model, parts, seed))
        others = miniwob.measure(model, seed, ["suite", "eyes"]) if "miniwob" in parts else []
        others += simple.measure_simple(model, seed) if "simple" in parts else []
        figures += [replace(each, name=f"{name}: {each.name}") for each in others]
    return figures
