"""Measures the memory of the backend and the trainer together, through one update."""

import asyncio
import tempfile
from pathlib import Path

import psutil

from backseat_backend.cli.wiring import AWAITED, trainer_process
from backseat_backend.matching.models import load_matcher
from backseat_backend.policy.local import LocalPolicy
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import history
from backseat_shared.store.store import Store
from backseat_trainer.data.replay import shipped_rehearsal
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.speed.correction import correct, gigabytes

MOST_GB = 6


async def measure(model: LocalModel) -> list[Figure]:
    samples = [each for each in shipped_rehearsal(revision=model.revision) if not each.context.history]
    load_matcher().same_job("Add a user", ["Add a group"])
    with tempfile.TemporaryDirectory() as folder:
        settings, store = Settings(home=Path(folder), model=model.name).model_copy(update=AWAITED), Store(Path(folder))
        respond = await LocalPolicy(model, store, settings).begin()
        for sample in samples[:5]:
            await respond(sample.context)
        correct(store, model, samples[0])
        with trainer_process(settings) as trainer:
            both, peak = [psutil.Process(), psutil.Process(trainer.pid)], 0.0
            while not history(store) and trainer.poll() is None:
                peak = max(peak, gigabytes(both))
                await asyncio.sleep(0.2)
    return [Figure(f"{model.name}: GB at most, backend and trainer", round(peak, 2), f"< {MOST_GB}", peak < MOST_GB)]
