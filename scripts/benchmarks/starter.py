"""What the starter adapter can do, beside the same model without it."""

import asyncio
import tempfile
from pathlib import Path

from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import publish
from backseat_shared.store.store import Store
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.suites import measure


def run(seed: int) -> list[Figure]:
    model = LocalModel.of(Settings())
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        figures = asyncio.run(measure(model, store, seed, "starter"))
        model.use(model.read_adapter(None))
        publish(store, model.adapter_files(), model.lineage())
        # Two suites only: with no adapter, an episode can take half a minute.
        return figures + asyncio.run(measure(model, store, seed, "no adapter", ["TodoMVC", "unseen forms"]))
