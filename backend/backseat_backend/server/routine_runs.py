"""Runs a routine in a connected browser, one row at a time: for the command line, a schedule or an assistant."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException
from filelock import FileLock, Timeout

from backseat_backend.agent.browser import Browser
from backseat_backend.agent.loop import AgentLoop
from backseat_backend.episode.job import Job, RoutineRequest
from backseat_backend.episode.transcript import Transcript
from backseat_backend.policy.base import Respond
from backseat_backend.routines.requests import checked_values, sentence_of, usable_routine
from backseat_backend.routines.results import BY_HAND, STATUS_OF, Result, earlier_result, sent_by
from backseat_backend.routines.risks import irreversible_steps
from backseat_backend.safety.guard import Guard
from backseat_backend.server.browsers import BrowserSlots
from backseat_backend.server.connection import Connection
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.calls import NewTab
from backseat_shared.protocol.messages import Id, Origin, Status, Values
from backseat_shared.routines.routine import MAX_ITEMS, MAX_STEPS
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.store.store import Store
from backseat_shared.tables import SHORT_ID, Actor, EpisodeStatus, RoutineRun, RunState, new_id

LOCK_FOLDER = "locks"
CONNECT_SECONDS = 15  # a paired browser looks for a restarted backend every 2
BUSY_SECONDS = 3  # a task that a restart cut short ends within moments
FOLLOW_SECONDS, POLL_SECONDS = 2, 0.1
KEPT_RUNS = 100
MAX_TURNS = MAX_STEPS * MAX_ITEMS  # no model takes part, so the routine's length is the only limit


class RunRequest(Wire):
    routine_id: Id
    values: Values
    key: Id
    unattended: bool = False
    again: bool = False
    """Run it even if the key has been done."""
    tab_url: str | None = None
    """Where the row before this one ended. A front tab that is still there is the command's own."""
    profile: Id | None = None
    """Of the browser that is to do it. Without it, only one may be connected."""
    origin: Origin = "user"


class RunReport(Wire):
    id: str
    waiting_for: str = ""
    result: Result | None = None
    refusal: str | None = None
    """Why it did not begin, which would hold for the next row too."""
    tab_url: str | None = None


class NoModel:
    """Takes the policy's place, so that no model improvises on a row, and none is loaded."""

    name, actor, is_small, remote = "no model", Actor.POLICY, True, False

    async def begin(self) -> Respond:
        raise BackseatError("The routine cannot go on by itself, and no model takes part in such a run.")


def check_grant(routine: Current) -> None:
    """Refuses a routine that may not run with nobody there to ask."""
    if not routine.is_granted and (steps := irreversible_steps(routine.body)):
        short = routine.id[:SHORT_ID]
        raise BackseatError(
            f"Step {', '.join(map(str, steps))} may be impossible to undo, and with --yes nobody is asked. "
            f"Read `backseat routines show {short}`, then grant it with `backseat routines allow {short}`."
        )


async def _take_tab(browser: Browser, blocked: list[str], own_url: str | None, task: str) -> None:
    """Opens a new tab unless the front one is empty or the command's own, since the user's may hold unsaved work."""
    if (await browser.attach(None, None, blocked)).url in ("about:blank", own_url):
        return
    try:
        await browser.observe(blocked)  # the extension performs calls only in a tab that has been seen
        if (opened := await browser.perform(NewTab())).url != "about:blank":
            raise BackseatError(f"The browser opened no tab for the routine: {opened.feedback}.")
    except BackseatError as error:
        await browser.send(Status(episode_id=new_id(), task=task, phase="failed", note=str(error)))  # lets the tab go
        raise


@dataclass
class _Run:
    request: RunRequest
    report: RunReport
    loop: AgentLoop | None = None
    is_stopped: bool = False

    def tell(self, **changes: object) -> None:
        self.report = self.report.model_copy(update=changes)


class RoutineRuns:
    """Runs rows for the command line. One goes on if its command is killed, as stopping could leave it half done."""

    def __init__(self, store: Store, seats: BrowserSlots, lessons: bool = True, routines: bool = True) -> None:
        self._store, self._slots, self._lessons, self._routines = store, seats, lessons, routines
        self._connections: dict[str, Connection] = {}
        self._runs: dict[str, tuple[_Run, asyncio.Task[None]]] = {}
        self._starting, self._row_ended_at = asyncio.Lock(), -math.inf

    def paired(self, connection: Connection) -> None:
        """Notes the browser, and ends a row that it brings back from a killed backend.

        Taken up as an ordinary task, that row would run without its key, and its command would then do it again.
        """
        self._connections[connection.profile] = connection
        slot = self._slots.of(connection.profile)
        loop = slot.running if slot else None
        is_row = loop and loop.transcript.episode.model == NoModel.name
        if loop and is_row and not any(run.loop is loop for run, _ in self._runs.values()):
            loop.stop()

    def left(self, connection: Connection) -> None:
        self._connections = {profile: each for profile, each in self._connections.items() if each is not connection}

    def browser_of(self, profile: str) -> Browser | None:
        """Returns that profile's browser, if it is connected."""
        slot = self._slots.of(profile)
        return slot.browser if slot and profile in self._connections else None

    def is_free(self, profile: str) -> bool:
        """Tells whether that browser is connected and idle, and not just between two rows of a file."""
        slot, has_rows = self._slots.of(profile), any(not work.done() for _, work in self._runs.values())
        is_between_rows = time.monotonic() - self._row_ended_at < BUSY_SECONDS
        return bool(slot and profile in self._connections and not (slot.running or has_rows or is_between_rows))

    async def run(self, request: RunRequest) -> RunReport:
        """Runs one row to its end."""
        run, work = self._find(self._begin(request).id)
        await asyncio.shield(work)
        return run.report

    def _begin(self, request: RunRequest) -> RunReport:
        for ended in [name for name, (_, work) in self._runs.items() if work.done()][:-KEPT_RUNS]:
            del self._runs[ended]
        run = _Run(request, RunReport(id=new_id()))
        self._runs[run.report.id] = run, asyncio.create_task(self._run_row(run))
        return run.report

    def routes(self) -> APIRouter:
        router = APIRouter()

        @router.post("/runs")
        async def start(request: RunRequest) -> RunReport:
            return self._begin(request)

        @router.get("/runs/{run_id}")
        async def follow(run_id: str) -> RunReport:
            run, work = self._find(run_id)
            await asyncio.wait([work], timeout=FOLLOW_SECONDS)
            if work.done():
                work.result()
            return run.report

        @router.post("/runs/{run_id}/stop")
        async def stop(run_id: str) -> None:
            run, _ = self._find(run_id)
            run.is_stopped = True
            if run.loop:
                run.loop.stop()

        return router

    def _find(self, run_id: str) -> tuple[_Run, asyncio.Task[None]]:
        if run_id not in self._runs:
            raise HTTPException(404, "This backend has no such run. It may have been restarted.")
        return self._runs[run_id]

    async def _run_row(self, run: _Run) -> None:
        request, store = run.request, self._store
        try:
            async with self._lock_routine(store.routines.get(request.routine_id), run):
                if not request.again and (earlier := earlier_result(store, request.routine_id, request.key)):
                    return run.tell(result=earlier, tab_url=request.tab_url)
                tries = len(store.routines.runs(request.routine_id, request.key))
                async with self._starting:
                    run.loop = await self._start(run)
                transcript = await asyncio.shield(run.loop.finished)
                runs = store.routines.runs(request.routine_id, request.key)
                run.tell(result=(result := self._conclude(transcript, runs[0] if len(runs) > tries else None)))
                # A row that is not done keeps its tab, for the user to look at. Leaving its form could raise a dialog.
                pages = [page for t in transcript.turns for page in (t.observation, t.next_observation) if page]
                run.tell(tab_url=pages[-1].url if pages and result.is_done else None)
        except BackseatError as error:
            run.tell(refusal=str(error))
        finally:
            self._row_ended_at = time.monotonic() if request.origin == "user" else self._row_ended_at

    @contextlib.asynccontextmanager
    async def _lock_routine(self, routine: Current, run: _Run) -> AsyncIterator[None]:
        """Holds the routine's lock across processes. So a run that is stored as running meanwhile has been killed."""
        lock = FileLock(self._store.home / LOCK_FOLDER / routine.id)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0)
            except Timeout:
                await self._wait(run, "another command that runs this routine")
        try:
            yield
        finally:
            lock.release()

    async def _wait(self, run: _Run, waiting_for: str) -> None:
        if run.is_stopped:
            raise BackseatError("You stopped it.")
        run.tell(waiting_for=waiting_for)
        await asyncio.sleep(POLL_SECONDS)

    async def _await_idle_browser(self, run: _Run) -> tuple[Connection, Browser]:
        deadline = time.monotonic() + CONNECT_SECONDS
        while not (wanted := [e for name, e in self._connections.items() if run.request.profile in (None, name)]):
            if time.monotonic() > deadline:
                raise BackseatError("No browser is connected. Open the paired one, or pair one: `backseat extension`.")
            await self._wait(run, "a browser to connect")
        connection, *others = wanted
        if others:
            raise BackseatError(f"{len(others) + 1} browsers are connected. Close all but the one that is to do it.")
        slot = self._slots.of(connection.profile)
        if slot is None or (run.request.origin != "user" and "new_tab" not in slot.browser.features):
            raise BackseatError("The extension is too old for this. Reload it at chrome://extensions.")
        if slot.running:
            await asyncio.wait([slot.running.finished], timeout=BUSY_SECONDS)
        if slot.running:
            raise BackseatError("The browser is busy with another task. Finish or stop that one first.")
        return connection, slot.browser

    async def _start(self, run: _Run) -> AgentLoop:
        if not self._routines:
            raise BackseatError("Routines are turned off by BACKSEAT_ROUTINES.")
        request, routine = run.request, usable_routine(self._store, run.request.routine_id)
        values = checked_values(routine.body, request.values)
        if request.unattended:
            check_grant(routine)
        job = Job(
            sentence_of(routine.body, values),
            MAX_TURNS,
            guard=Guard(frozenset(sites_of(routine.body))) if request.unattended else Guard(),
            may_go_on=not request.unattended,
            lessons=self._lessons,
            routine=RoutineRequest(routine.id, values, request.key),
            origin=request.origin,
        )
        connection, browser = await self._await_idle_browser(run)
        run.tell(waiting_for="")
        if request.origin == "user":
            await _take_tab(browser, self._store.sites.rules().against("see"), request.tab_url, job.task)
        loop = connection.start(job, NoModel())
        if run.is_stopped:
            loop.stop()
        return loop

    def _conclude(self, transcript: Transcript, run: RoutineRun | None) -> Result:
        """Returns the row's result. One that the user has worked on may have been sent by them, so it is unknown."""
        episode = transcript.episode
        ending = run.ending if run else RunState.FAILED
        stopped = episode.status == EpisodeStatus.STOPPED
        if ending == RunState.DONE or (episode.checked and run is None):  # a routine that is deleted has no runs
            return Result(status="done", answer=episode.answer or "", episode=episode.id)
        sent = sent_by(run) if run else ""
        cause = (episode.error or "").removesuffix(sent).strip()
        cause = cause or ("You stopped it." if stopped else "Its last expected state was not seen.")
        if run and ending == RunState.FAILED and any(e.actor == Actor.USER and e.calls for e in transcript.turns):
            ending, sent = RunState.UNKNOWN, BY_HAND
            self._store.routines.note_run(run, state=ending)
        return Result(status=STATUS_OF[ending], reason=f"{cause} {sent}".strip(), episode=episode.id, stopped=stopped)
