"""Runs suites of held-out tasks live through the extension, with whichever adapter a store serves."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from random import Random

from backseat_backend.cli.console import say
from backseat_backend.envs import miniwob
from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS, open_exercise
from backseat_backend.envs.exercise import Exercise, attempt
from backseat_backend.envs.forms.tasks import DRILLS
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.server.app import serving
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import EpisodeStatus
from scripts.benchmarks import unseen
from scripts.benchmarks.figure import Figure

Opener = Callable[[PairedBrowser], Awaitable[Exercise]]


async def measure(model: LocalModel, store: Store, seed: int, label: str, only: Collection[str] = ()) -> list[Figure]:
    """Counts the tasks solved in each suite. A solved task has a reward of 1 and ends in `done`."""
    settings, rng = Settings(), Random(seed)
    first = HELD_OUT_SEEDS + 100 * abs(seed)
    solved: Counter[str] = Counter()
    with local_site(miniwob.pages_folder()) as site, local_site(unseen.TODOMVC) as todomvc:

        def generated(kinds: list[str], each: int) -> list[Opener]:
            return [partial(open_exercise, site=site, kind=kind, seed=first + n) for kind in kinds for n in range(each)]

        suites: dict[str, list[Opener]] = {
            "TodoMVC": [partial(unseen.open_todomvc, site=todomvc, index=n, rng=rng) for n in range(12)],
            "unseen forms": [partial(unseen.open_form, site=site, index=n, rng=rng) for n in range(len(unseen.FORMS))],
            "unseen forms of several fields": [
                partial(unseen.open_wide_form, site=site, index=n) for n in range(len(unseen.WIDE_FORMS))
            ],
            "MiniWoB++, held-out seeds": generated([*miniwob.SCRIPTS], 2),
            "drills, held-out seeds": generated([*DRILLS], 4),
        }
        suites = {suite: suites[suite] for suite in only or suites}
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
