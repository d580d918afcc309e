"""Times one step (click, settle, observe, screenshot) in Backseat and in browser-use, with no model."""

import asyncio
import tempfile
from pathlib import Path
from random import Random

from playwright.async_api import async_playwright

from backseat_backend.cli.console import say
from backseat_backend.harness.chromium import find_chromium, paired_browser
from backseat_backend.server.app import serving
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from scripts.benchmarks.browser.figures import Pair, figures_of
from scripts.benchmarks.browser.ours import Backseat, RelayPolicy
from scripts.benchmarks.browser.pages import KINDS, clicks_on
from scripts.benchmarks.browser.rival import REQUIREMENT, browser_use
from scripts.benchmarks.browser.site import SlowSite, slow_site
from scripts.benchmarks.browser.visit import Tool, visit
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.workflows.installing import install_pypi

ROUNDS = 2  # even, so that each tool is first equally often on each kind of page
WARM_UP = ("form", "links")


async def _compare(ours: Tool, theirs: Tool, site: SlowSite, kind: str, rng: Random, *, we_begin: bool) -> Pair:
    say(f"Visiting: {kind}")
    page = KINDS[kind](rng, site.other_origin)
    clicks = clicks_on(page, rng)
    order = (ours, theirs) if we_begin else (theirs, ours)
    visits = {tool: await visit(tool, site, page, clicks) for tool in order}
    return Pair(kind, visits[ours], visits[theirs])


async def _measure(python: Path, folder: Path, rng: Random) -> list[Pair]:
    async with async_playwright() as playwright:
        chromium = find_chromium(Settings().chromium, playwright.chromium.executable_path)
    async with (
        serving(Store(folder / "home"), RelayPolicy()) as server,
        paired_browser(server, headless=True, chromium=Path(chromium)) as browser,
        browser_use(python, chromium, folder) as theirs,
    ):
        with slow_site() as site:
            ours = Backseat(browser, site.origin, site.other_origin)
            for kind in WARM_UP:
                await _compare(ours, theirs, site, kind, rng, we_begin=False)
            return [
                await _compare(ours, theirs, site, kind, rng, we_begin=(lap + position) % 2 == 0)
                for lap in range(ROUNDS)
                for position, kind in enumerate(KINDS)
            ]


def run(seed: int) -> list[Figure]:
    python = install_pypi(REQUIREMENT) / "python"
    with tempfile.TemporaryDirectory() as folder:
        return figures_of(asyncio.run(_measure(python, Path(folder), Random(seed))))
