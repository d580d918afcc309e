"""What the starter adapter can do, live through the extension, beside the same model without it."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from random import Random

from scripts.benchmarks import unseen
from scripts.benchmarks.figure import Figure

from backseat_backend.cli.console import say
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.practice import miniwob
from backseat_backend.practice.browsers import PairedBrowser, paired_browser
from backseat_backend.practice.curriculum import HELD_OUT_SEEDS, open_exercise
from backseat_backend.practice.drills.tasks import DRILLS
from backseat_backend.practice.exercise import Exercise, attempt
from backseat_backend.practice.site import local_site
from backseat_backend.server.app import serving
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.store.adapters import publish
from backseat_shared.store.store import Store
from backseat_shared.store.tables import EpisodeStatus

Opener = Callable[[PairedBrowser], Awaitable[Exercise]]


async def _measure(model: LocalModel, store: Store, seed: int, label: str) -> list[Figure]:
    """A success has a reward of 1 and ends in `done`."""
    settings, rng = Settings(), Random(seed)
    first = HELD_OUT_SEEDS + 100 * abs(seed)
    solved: Counter[str] = Counter()
    with local_site(miniwob.pages_folder()) as site, local_site(unseen.TODOMVC) as todomvc:

        def generated(kinds: list[str], each: int) -> list[Opener]:
            return [partial(open_exercise, site=site, kind=kind, seed=first + n) for kind in kinds for n in range(each)]

        suites: dict[str, list[Opener]] = {
            "TodoMVC": [partial(unseen.open_todomvc, site=todomvc, index=n, rng=rng) for n in range(12)],
            "unseen forms": [partial(unseen.open_form, site=site, index=n, rng=rng) for n in range(len(unseen.FORMS))],
            "MiniWoB++, held-out seeds": generated([*miniwob.SCRIPTS], 2),
            "drills, held-out seeds": generated([*DRILLS], 4),
        }
        async with (
            serving(store, LocalPolicy(model, store, settings)) as server,
            paired_browser(server, headless=True, chromium=settings.chromium) as browser,
        ):
            for suite, openers in suites.items():
                for opener in openers:
                    exercise = await opener(browser)
                    episode = (await attempt(browser, exercise)).episode
                    success = episode.reward == 1 and episode.status == EpisodeStatus.DONE
                    solved[suite] += success
                    say(f"{label}, {suite}: {'solved' if success else 'missed'}: {exercise.task}")
    return [Figure(f"{suite}, {label}: solved of {len(suites[suite])}", solved[suite]) for suite in suites]


def run(seed: int) -> list[Figure]:
    model = LocalModel(CPU_MODEL)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        figures = asyncio.run(_measure(model, store, seed, "starter"))
        model.use(model.read_adapter(None))
        publish(store, model.adapter_files(), model.lineage())
        return figures + asyncio.run(_measure(model, store, seed, "no adapter"))
