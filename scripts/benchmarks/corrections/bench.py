"""One browser, one store and one model, with a record of what is finished so that a run can resume."""

import contextlib
import json
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlmodel import col, delete

from backseat_backend.cli.console import say
from backseat_backend.episode.job import Job
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.harness.local_site import Site, local_site
from backseat_backend.policy.base import Policy
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.safety.guard import Guard
from backseat_backend.server.app import serving
from backseat_backend.signals.extractor import extract, unextracted
from backseat_shared.errors import BackseatError
from backseat_shared.files import write_atomically
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, EpisodeStatus, Turn
from backseat_trainer.service.trainer import Trainer
from scripts.benchmarks.apps import free_port
from scripts.benchmarks.corrections.preferences import Case

MAX_TURNS = 3


class Record:
    """The results of the finished units of work. `Bench.once` keeps a snapshot of the store beside them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "record.json"
        self._results: dict[str, Any] = json.loads(self._path.read_text()) if self._path.exists() else {}

    def __contains__(self, name: str) -> bool:
        return name in self._results

    def __getitem__(self, name: str) -> Any:
        return self._results[name]

    def keep(self, name: str, result: Any) -> None:
        self._results[name] = result
        write_atomically(self._path, json.dumps(self._results, indent=1).encode())

    def port(self) -> int:
        """Returns the same port in every run, because a lesson belongs to a site, whose name includes the port."""
        if "port" not in self:
            self.keep("port", free_port())
        return int(self["port"])


@dataclass
class Bench:
    model: LocalModel
    store: Store
    browser: PairedBrowser
    site: Site
    record: Record
    trainer: Trainer

    async def once(self, name: str, work: Callable[[], Awaitable[Any]]) -> Any:
        if name not in self.record:
            result = await work()
            with self.store.engine.connect() as connection:
                (self.record.folder / "next.db").unlink(missing_ok=True)
                connection.exec_driver_sql("VACUUM INTO ?", (str(self.record.folder / "next.db"),))
            (self.record.folder / "next.db").replace(self.record.folder / "last.db")
            self.record.keep(name, result)
            say(f"{name}: {result}", "bold")
        return self.record[name]

    def address(self, site: str, path: str) -> str:
        return self.site.origin.replace("127.0.0.1", f"{site}.localhost") + path

    async def open(self, case: Case) -> None:
        self.site.posted.clear()
        self.site.put("/sent", "<!doctype html><title>Received</title><p>That has gone through.</p>")
        self.site.put(path := f"/{case.title.split()[0].lower()}", case.html)
        await self.browser.open(self.address(case.site, path))

    def unrecord(self, episode: Episode) -> None:
        """Deletes a trial's episode, so that nothing of it reaches the trainer."""
        with self.store.session() as session:
            session.exec(delete(Episode).where(col(Episode.id) == episode.id))
            session.commit()

    async def unattended(
        self,
        task: str,
        is_over: Callable[[], bool],
        lessons: bool = False,
        policy: Policy | None = None,
        turns: int = MAX_TURNS,
    ) -> None:
        def stop_if_over(_turn: Turn) -> None:
            if is_over():
                loop.stop()

        job = Job(task, turns, guard=Guard.unattended(self.browser.page.url), on_turn=stop_if_over, lessons=lessons)
        loop = self.browser.connection.start(job, policy)
        transcript = await loop.finished
        self.unrecord(transcript.episode)
        if transcript.episode.status == EpisodeStatus.FAILED and transcript.cause not in ("turns", "loop", "gave up"):
            raise BackseatError(f"A trial broke off: {transcript.episode.error}")

    async def trials(self, cases: list[Case], lessons: bool = False) -> list[bool]:
        """Runs each case unattended, and returns whether the site received just what the user wanted."""
        rights = []
        for case in cases:
            await self.open(case)
            await self.unattended(case.task, lambda: bool(self.site.posted), lessons)
            rights.append(self.site.posted == [case.posted])
            if not rights[-1]:
                say(f"  wrong: {case.task} -> {self.site.posted}")
        return rights

    def draw_signals(self) -> None:
        for episode in self.store.episodes(unextracted(self.store)):
            extract(self.store, episode)

    def train(self) -> None:
        """Trains until no correction is left. It runs between episodes, so that each figure's updates are known."""
        self.draw_signals()
        while self.trainer.agenda().has_corrections and self.trainer.update():
            pass


@contextlib.asynccontextmanager
async def bench_in(record: Record, model: LocalModel) -> AsyncIterator[Bench]:
    home, settings = record.folder / "home", Settings(lessons=True, endpoint=None)
    for path in home.glob("backseat.db*"):
        path.unlink()
    if (record.folder / "last.db").exists():
        shutil.copy(record.folder / "last.db", home / "backseat.db")
    shutil.rmtree(home / "working", ignore_errors=True)
    store, profile = Store(home), record.folder / "browser"
    with local_site(port=record.port()) as site:
        async with (
            serving(store, LocalPolicy(model, store, settings)) as server,
            paired_browser(server, headless=True, chromium=settings.chromium, profile=profile) as browser,
        ):
            trainer = Trainer(model, store, settings.prompt_tokens, augment=settings.augment)
            yield Bench(model, store, browser, site, record, trainer)
