"""Checks that no correction is lost while the backend, the trainer and the service worker are killed at random."""

import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from random import Random

from playwright.async_api import Error, Page, expect

from backseat_backend.cli.console import say
from backseat_backend.envs.exercise import Demonstrator
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.server.access import extension_origin, lasting_token
from backseat_backend.server.app import serving
from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.protocol.calls import target_of
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.store.adapters import history, serving_adapter
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Outcome
from scripts.benchmarks.apps import free_port
from scripts.benchmarks.figure import Figure, must_be_zero

KILLS, PER_TASK = 50, 6
PAUSE_SECONDS = (1.0, 12.0)
VICTIMS = {"backend": 2, "worker": 2, "trainer": 1}
"""How often each is picked. The trainer must live long enough at times to be killed while it publishes."""


class _Process:
    def __init__(self, *arguments: str, home: Path, port: int) -> None:
        self._command = [sys.executable, "-m", "scripts.benchmarks.crash_victims", *arguments]
        self._variables = os.environ | {"BACKSEAT_HOME": str(home), "BACKSEAT_PORT": str(port), "OMP_NUM_THREADS": "1"}
        self._child = subprocess.Popen(self._command, env=self._variables, stdout=sys.stderr)
        self.deaths = 0
        """How often the process ended without being killed."""

    def kill(self) -> None:
        self.deaths += self._child.poll() is not None
        self._child.kill()
        self._child.wait()

    def restart(self) -> None:
        self.kill()
        self._child = subprocess.Popen(self._command, env=self._variables, stdout=sys.stderr)


async def _stop_worker(browser: PairedBrowser) -> None:
    session = await browser.context.new_cdp_session(browser.page)
    await session.send("ServiceWorker.enable")
    await session.send("ServiceWorker.stopAllWorkers")
    await session.detach()


def _opens(home: Path, model: LocalModel) -> bool:
    try:
        store = Store(home)
        adapter = serving_adapter(store, model.revision)
        model.read_adapter(adapter.folder if adapter else None)
    except BackseatError as error:
        say(str(error), "red")
        return False
    with store.engine.connect() as connection:
        return connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


class _Corrector:
    """A simulated user who rejects every proposal. Each correction is unique, so that it can be counted."""

    def __init__(self, browser: PairedBrowser, panel: Page, rng: Random) -> None:
        self._page, self._panel, self._user, self._rng = browser.page, panel, SimulatedUser(browser.page), rng
        self.made: list[str] = []

    async def _start(self) -> None:
        await self._panel.get_by_label("What should it do").fill("Sort the post", timeout=60_000)
        await self._panel.get_by_role("button", name="Start").click(timeout=5000)

    async def task(self, names: Sequence[str]) -> None:
        """Runs one task with a correction for each name. Like a person, it repeats what seems to have had no effect."""
        left = [*names]
        while left or await self._user.lines():
            lines = await self._user.lines()
            if not lines:
                with contextlib.suppress(Error):
                    await self._start()
                await asyncio.sleep(2)
            elif not left:
                await self._page.keyboard.press("Alt+Shift+S")
            elif "Backseat wants to" in lines and self._rng.random() < 0.25:
                self.made.append(left.pop())
                await self._page.keyboard.press("Alt+Shift+R")
                await self._page.keyboard.insert_text(self.made[-1])
                await self._page.keyboard.press("Enter")
            elif "Backseat wants to" in lines or ("You are driving" in lines and self._rng.random() < 0.2):
                self.made.append(left.pop())
                await self._page.get_by_role("button", name=self.made[-1], exact=True).click()
            elif "You are driving" in lines:
                await self._page.keyboard.press("Alt+Enter")
            await asyncio.sleep(self._rng.uniform(0.2, 0.8))


def _stored(store: Store) -> Counter[str | None]:
    """Counts the corrections that are stored as turns to learn from, and not merely as raw events."""
    turns = [turn for each in store.episodes() for turn in store.turns(each.id) if turn.actor == Actor.USER]
    clicks = [target_of(call) for turn in turns if turn.outcome == Outcome.SHOWN for call in turn.calls]
    return Counter([*clicks, *(turn.remark for turn in turns if turn.remark)])


async def _measure(home: Path, rng: Random) -> list[Figure]:
    model, store, kills, unopened = LocalModel(CPU_MODEL), Store(home), Counter[str](), 0
    port = free_port()
    pairing = f"{port}-{lasting_token(home)}"
    processes = {name: _Process(name, home=home, port=port) for name in ("backend", "trainer")}

    async def kill_at_random(browser: PairedBrowser) -> None:
        nonlocal unopened
        for victim in rng.choices([*VICTIMS], [*VICTIMS.values()], k=KILLS):
            await asyncio.sleep(rng.uniform(*PAUSE_SECONDS))
            await (asyncio.to_thread(processes[victim].restart) if victim in processes else _stop_worker(browser))
            kills[victim] += 1
            unopened += not await asyncio.to_thread(_opens, home, model)
            say(f"{kills.total()}. Killed the {victim}.")

    with contextlib.ExitStack() as stack:
        site = stack.enter_context(local_site())
        for process in processes.values():
            stack.callback(process.kill)
        async with (
            serving(Store(home / "unused"), Demonstrator(lambda page: [])) as first,
            paired_browser(first, headless=True, chromium=Settings().chromium) as browser,
        ):
            panel = await browser.context.new_page()
            await panel.goto(f"{extension_origin()}/panel.html")
            await panel.evaluate("pairing => chrome.storage.local.set({pairing})", pairing)
            await expect(panel.get_by_text("stubborn")).to_be_visible(timeout=120_000)
            user, numbers = _Corrector(browser, panel, Random(rng.random())), count(1)
            killing = asyncio.create_task(kill_at_random(browser))
            stack.callback(killing.cancel)
            while not killing.done():
                names = [f"Letter {next(numbers)}" for _ in range(PER_TASK)]
                buttons = "".join(f"<button>{name}</button> " for name in ["Shred", *names])
                await browser.open(site.put("/", f"<!doctype html><title>Post</title>{buttons}"))
                await browser.page.bring_to_front()
                await asyncio.wait_for(user.task(names), 600)
            await killing
            await expect(panel.get_by_label("What should it do")).to_be_visible(timeout=120_000)
            await asyncio.sleep(5)

    made, stored = Counter[str | None](user.made), _stored(store)
    for name, wrong in (("Lost", made - stored), ("Doubled", stored - made)):
        if wrong:
            say(f"{name}: {', '.join(map(str, wrong))}", "red")
    for event in (event for each in store.episodes() for event in store.events(each.id)):
        if (event.payload.get("text") or event.payload.get("call", {}).get("target")) in made - stored:
            say(f"It is stored as an event of the type {event.payload['type']}, and no turn was made of it.", "red")
    faults = {
        "corrections lost": (made - stored).total(),
        "corrections doubled": (stored - made).total(),
        "times that the store or the serving adapter did not open": unopened,
        "processes that died by themselves": sum(each.deaths for each in processes.values()),
    }
    return [
        *(Figure(f"kills of the {victim}", kills[victim]) for victim in VICTIMS),
        Figure("corrections made", made.total()),
        Figure("updates that the trainer finished", len(history(store))),
        *(must_be_zero(name, value) for name, value in faults.items()),
    ]


def run(seed: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(_measure(Path(folder), Random(seed)))
