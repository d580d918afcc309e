"""Measures learning from corrections and remarks. Each part has its own store, and resumes where it stopped."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from platformdirs import user_cache_path

from backseat_backend.cli.console import say, show_logs
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import starter
from scripts.benchmarks import choose_parts
from scripts.benchmarks.corrections import admin, cached, teaching
from scripts.benchmarks.corrections.bench import Bench, Record, bench_in
from scripts.benchmarks.corrections.blind import blind_preferences
from scripts.benchmarks.corrections.preferences import preferences
from scripts.benchmarks.figure import Figure

PARTS: dict[str, Callable[[Bench, int], Awaitable[list[Figure]]]] = {
    "hints": cached.hints,
    "before": teaching.before,
    "lessons": teaching.by_lessons,
    "corrections": teaching.by_corrections,
    "blind": teaching.on_the_blind_set,
    "remarks": teaching.by_remarks,
    "django": admin.real_use,
    "methods": cached.methods,
    "augment": partial(cached.augmentations, "augment", preferences),
    "augment-blind": partial(cached.augmentations, "augment-blind", blind_preferences),
}


async def _run_part(name: str, record: Record, model: LocalModel, seed: int) -> list[Figure]:
    async with bench_in(record, model) as bench:
        return await PARTS[name](bench, seed)


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    """Runs the parts. Their progress stays on disk until a run of all the parts has finished."""
    chosen = choose_parts(parts, PARTS)
    show_logs()
    model, shipped = LocalModel.of(Settings()), starter()
    name = f"corrections-{shipped and shipped.lineage.starter}-{model.precision}-{seed}"
    folder = user_cache_path("backseat", appauthor=False) / name
    say(f"Its progress is kept in {folder}. Delete that to begin again.")
    records = {name: Record(folder / name) for name in chosen}
    figures = [each for name in records for each in asyncio.run(_run_part(name, records[name], model, seed))]
    if {"before", "corrections"} <= {*records}:
        figures += teaching.miniwob_drop(records["before"]["MiniWoB++"], records["corrections"]["MiniWoB++"])
    if not parts:
        shutil.rmtree(folder)
    return figures
