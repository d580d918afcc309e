"""Measures the starter adapter against the same model without it."""

import asyncio

from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.playing import scratch_store
from scripts.benchmarks.suites import measure


def run(seed: int) -> list[Figure]:
    model = LocalModel.of(Settings())
    with scratch_store() as store:
        figures = asyncio.run(measure(model, store, seed, "starter"))
    with scratch_store(untrained=model) as store:
        # Two suites only: with no adapter, an episode can take half a minute.
        return figures + asyncio.run(measure(model, store, seed, "no adapter", ["TodoMVC", "unseen forms"]))
