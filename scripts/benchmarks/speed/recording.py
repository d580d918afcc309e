"""Records scripted episodes of several turns through the extension, for the timings to replay."""

import asyncio
import tempfile
from functools import cache
from pathlib import Path

from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS, collect
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_trainer.data.samples import Sample, sample_of

MIX = {"journey": 4, "list": 1, "options": 1, "search-engine": 1, "phone-book": 1, "use-autocomplete": 1}
MIX |= {"click-tab-2": 1, "click-collapsible-2": 1, "choose-date-easy": 1}
EPISODES = 24


@cache
def recorded(seed: int) -> list[list[Sample]]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        asyncio.run(collect(store, EPISODES, Settings().chromium, lambda done: None, MIX, HELD_OUT_SEEDS + 100 * seed))
        episodes = sorted(store.episodes(), key=lambda each: each.started_at)
        return [[sample_of(store, turn.id) for turn in store.turns(each.id) if turn.calls] for each in episodes]
