"""Measures the starter on TodoMVC and on small generated pages, against the same model without it."""

import asyncio

from backseat_shared.model.load import LocalModel
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.playing import scratch_store
from scripts.benchmarks.suites import measure


def measure_simple(model: LocalModel, seed: int) -> list[Figure]:
    with scratch_store() as store:
        figures = asyncio.run(measure(model, store, seed, "starter"))
    with scratch_store(untrained=model) as store:
        # Two suites only: with no adapter, an episode can take half a minute.
        return figures + asyncio.run(measure(model, store, seed, "no adapter", ["TodoMVC", "unseen forms"]))
