"""Measures the starter adapter on MiniWoB++, live through the extension, on seeds that nothing trains on."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

from backseat_backend.envs.demonstrations import SUITE
from backseat_backend.envs.miniwob_experts import VISUAL
from backseat_backend.envs.task_files import miniwob_tasks
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure, at_least
from scripts.benchmarks.playing import blanked, rollouts_on, scratch_store, solved

PARTS = ("suite", "unseen", "eyes", "before")
UNSEEN = ("click-button-sequence", "click-checkboxes-transfer", "click-tab", "enter-date", "multi-layouts")
SEEDS, VISUAL_SEEDS, SEEDS_BEFORE = 10, 50, 1
LEAST_SOLVED, LEAST_FALL = 80, 20


async def _measure(model: LocalModel, part: str, seed: int) -> list[Figure]:
    with scratch_store(model if part == "before" else None) as store:
        async with rollouts_on(store) as rollouts:
            figures = []
            if part == "eyes":
                for name in VISUAL:
                    tasks = miniwob_tasks([name], VISUAL_SEEDS, seed)
                    seeing = 100 * fmean(await solved(model, rollouts, tasks))
                    fall = seeing - 100 * fmean(await solved(model, rollouts, tasks, blanked))
                    figures.append(Figure(f"{name}: % of {VISUAL_SEEDS}", seeing))
                    figures.append(at_least(f"{name}: points lost when blanked", fall, LEAST_FALL))
                return figures
            names, each = UNSEEN if part == "unseen" else SUITE, SEEDS_BEFORE if part == "before" else SEEDS
            marks = await solved(model, rollouts, miniwob_tasks(names, each, seed))
    if part == "before":
        return [Figure(f"suite, no adapter: solved of {len(marks)}", sum(marks))]
    figures = [Figure(f"{name}: solved of {each}", sum(marks[n :: len(names)])) for n, name in enumerate(names)]
    share = 100 * fmean(marks)
    if part == "unseen":
        return [*figures, Figure(f"tasks never trained on: % of {len(marks)}", share)]
    return [*figures, at_least(f"suite: % of {len(marks)}", share, LEAST_SOLVED)]


def measure(model: LocalModel, seed: int, parts: Sequence[str]) -> list[Figure]:
    return [figure for part in parts for figure in asyncio.run(_measure(model, part, abs(seed)))]


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    parts = choose_parts(parts, PARTS)
    return measure(LocalModel.of(Settings()), seed, parts)
