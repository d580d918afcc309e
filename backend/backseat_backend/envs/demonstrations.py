"""The warm start's mix of tasks, and the collection of their demonstrations through the real extension."""

from collections.abc import Callable, Mapping
from pathlib import Path

from backseat_backend.envs import miniwob
from backseat_backend.envs.exercise import Demonstrator, Exercise, attempt
from backseat_backend.envs.forms.tasks import DRILLS, open_drill
from backseat_backend.envs.miniwob_experts import ONE_STEP, STEPS, VISUAL
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.harness.local_site import Site, local_site
from backseat_backend.server.app import serving
from backseat_shared.store.store import Store

SUITE = (*miniwob.SCRIPTS, *ONE_STEP, *STEPS, *VISUAL)
"""The MiniWoB++ tasks that have a demonstrator."""
# Episodes of each kind in 400.
MIX = dict.fromkeys(SUITE, 5) | dict.fromkeys(VISUAL, 28)
MIX |= {"click-checkboxes": 7, "multi-orderings": 8, "read-table": 8, "click-collapsible": 3, "click-collapsible-2": 8}
MIX |= {"click-tab-2": 8, "search-engine": 7, "use-autocomplete": 11, "phone-book": 11, "choose-date-easy": 11}
MIX |= {"list": 20, "field": 25, "any": 22, "fields": 18, "choice": 38, "lure": 14, "menu": 5}
MIX |= {"options": 50, "journey": 20}
HELD_OUT_SEEDS = 1_000_000
"""Training takes seeds from 0 up, and evaluation from here up."""


def curriculum(episodes: int, mix: Mapping[str, int] = MIX, first_seed: int = 0) -> list[tuple[str, int]]:
    """Lists the kind and seed of each episode, so ordered that any beginning of the list has about the whole mix."""
    everything = [(kind, seed) for kind in mix for seed in range(episodes)]
    ordered = sorted(everything, key=lambda entry: (entry[1] + 0.5) / mix[entry[0]])
    return [(kind, first_seed + seed) for kind, seed in ordered[:episodes]]


async def open_exercise(browser: PairedBrowser, site: Site, kind: str, seed: int) -> Exercise:
    if kind in DRILLS:
        return await open_drill(browser, site, kind, seed)
    return await miniwob.open_miniwob(browser, site, kind, seed, fit=True)


async def collect(
    store: Store,
    episodes: int,
    chromium: Path | None,
    report: Callable[[int], None],
    mix: Mapping[str, int] = MIX,
    first_seed: int = 0,
) -> None:
    """Plays the scripted demonstrations into the store. It skips those already there, so an interrupted run resumes."""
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
