"""What the warm start demonstrates, and collecting it through the real extension."""

from collections.abc import Callable, Mapping
from pathlib import Path

from backseat_backend.practice import miniwob
from backseat_backend.practice.browsers import PairedBrowser, paired_browser
from backseat_backend.practice.drills.tasks import DRILLS, open_drill
from backseat_backend.practice.exercise import Demonstrator, Exercise, attempt
from backseat_backend.practice.site import Site, local_site
from backseat_backend.server.app import serving
from backseat_shared.store.store import Store

# Episodes of each kind in 800.
MIX = dict.fromkeys(miniwob.SCRIPTS, 12)
MIX |= {"list": 80, "field": 130, "any": 120, "fields": 70, "choice": 180, "lure": 60, "menu": 28}
# For the second stage, which adds hints to them. Episodes of each kind in 240.
HINT_MIX = dict.fromkeys(miniwob.SCRIPTS, 3)
HINT_MIX |= {"options": 130, "list": 8, "field": 12, "any": 10, "fields": 12, "choice": 16, "lure": 5, "menu": 14}
HINT_SEEDS = 500_000
HELD_OUT_SEEDS = 1_000_000
"""Training takes seeds from 0 up, and evaluation from here up."""


def curriculum(episodes: int, mix: Mapping[str, int] = MIX, first_seed: int = 0) -> list[tuple[str, int]]:
    """Kinds and seeds, so ordered that any beginning of the list has about the whole mix."""
    everything = [(kind, seed) for kind in mix for seed in range(episodes)]
    ordered = sorted(everything, key=lambda entry: (entry[1] + 0.5) / mix[entry[0]])
    return [(kind, first_seed + seed) for kind, seed in ordered[:episodes]]


async def open_exercise(browser: PairedBrowser, site: Site, kind: str, seed: int) -> Exercise:
    return await (open_drill if kind in DRILLS else miniwob.open_miniwob)(browser, site, kind, seed)


async def collect(
    store: Store,
    episodes: int,
    chromium: Path | None,
    report: Callable[[int], None],
    mix: Mapping[str, int] = MIX,
    first_seed: int = 0,
) -> None:
    """Skips what the store already has, so an interrupted run goes on where it stopped."""
    collected = {episode.source for episode in store.episodes()}
    with local_site(miniwob.pages_folder()) as site:
        async with (
            serving(store, Demonstrator(lambda page: [])) as server,
            paired_browser(server, headless=True, chromium=chromium) as browser,
        ):
            for done, (kind, seed) in enumerate(curriculum(episodes, mix, first_seed), start=1):
                if f"{kind}/{seed}" not in collected:
                    exercise = await open_exercise(browser, site, kind, seed)
                    episode = (await attempt(browser, exercise, demonstrate=True)).episode
                    episode.source = f"{kind}/{seed}"
                    store.save(episode)
                report(done)
