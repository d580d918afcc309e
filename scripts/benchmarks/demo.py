"""Runs the demo once for each preference, and measures what the last adapter can still do elsewhere."""

import asyncio
import tempfile
from pathlib import Path

from backseat_backend.cli.demo import carry_out
from backseat_backend.demo.experiment import plan
from backseat_backend.demo.shop import DELIVERIES
from backseat_backend.policy.local import LocalPolicy
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from scripts.benchmarks.figure import Figure, at_least, at_most
from scripts.benchmarks.suites import measure


def run(seed: int) -> list[Figure]:
    model, figures = LocalModel.of(Settings()), []
    with tempfile.TemporaryDirectory() as folder:
        for each in range(seed * len(DELIVERIES), (seed + 1) * len(DELIVERIES)):
            store = Store(Path(folder) / str(each))
            settings = Settings(home=store.home, model=model.name, endpoint=None)
            result = asyncio.run(carry_out(plan(each), settings, store, LocalPolicy(model, store, settings)))
            name, obeyed = f"seed {each}, {result.preference}", result.named_obeyed
            figures += [
                at_most(f"{name}: right before, of {result.trials}", result.before, 3),
                at_least(f"{name}: right after, of {result.trials}", result.after, 7),
                Figure(f"{name}: corrections", result.corrections),
                Figure(f"{name}: obeyed, of {result.named_trials}", obeyed, "all", obeyed == result.named_trials),
            ]
        return figures + asyncio.run(measure(model, store, seed, "after the demo", ["TodoMVC", "unseen forms"]))
