"""Runs a routine once for each row, through a backend's routes: the user's own, or one with a throwaway browser."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

import httpx2

from backseat_backend.harness.chromium import paired_browser
from backseat_backend.routines.results import PENDING, STATUS_OF, Result, earlier_result, sent_by
from backseat_backend.routines.rows import Row
from backseat_backend.server.access import lasting_token
from backseat_backend.server.app import serving
from backseat_backend.server.pairing import running_port
from backseat_backend.server.routine_runs import NoModel, RunReport, RunRequest
from backseat_backend.signals.extractor import extracting
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import Origin
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store

log = logging.getLogger(__name__)

MAX_FAILURES_IN_A_ROW = 3
REPLY_SECONDS = 120  # a backend that is loading its model answers late
STOPPED = "You stopped it."

Backend = contextlib.AbstractAsyncContextManager[httpx2.AsyncClient]


def _client(port: int, token: str) -> httpx2.AsyncClient:
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    return httpx2.AsyncClient(
        base_url=f"http://127.0.0.1:{port}/api",
        headers={"authorization": f"Bearer {token}"},
        timeout=REPLY_SECONDS,
        limits=httpx2.Limits(max_keepalive_connections=0),  # one that the server has closed would look like its death
        trust_env=False,  # a proxy must not be sent the token
    )


def running_backend(
    store: Store, advice: str = "Start `backseat up` or `backseat serve`, or leave --paired out."
) -> Backend:
    """Returns a client of the backend that serves this data folder."""
    if (port := running_port(store.home)) is None:
        raise BackseatError(f"No backend is running on {store.home}. {advice}")
    return _client(port, lasting_token(store.home))


@contextlib.asynccontextmanager
async def throwaway_backend(settings: Settings, store: Store, headless: bool) -> AsyncIterator[httpx2.AsyncClient]:
    async with (
        extracting(store),
        serving(store, NoModel(), lessons=settings.lessons, settings=settings) as server,
        paired_browser(server, headless=headless, chromium=settings.chromium),
        _client(server.port, server.token) as client,
    ):
        yield client


def _report_in(response: httpx2.Response) -> RunReport:
    return RunReport.model_validate_json(response.raise_for_status().content)


@dataclass
class Batch:
    store: Store
    routine_id: str
    rows: Sequence[Row]
    unattended: bool
    again: bool = False
    on_result: Callable[[int], None] = lambda index: None
    origin: Origin = "user"

    results: list[Result] = field(init=False)
    problem: str | None = field(init=False, default=None)
    """Why it ended before the last row."""
    _tab_url: str | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        """Fills in what earlier commands have settled. The backend looks again, under its lock, before each row."""
        self.results = []
        for row in self.rows:
            earlier = None if self.again else earlier_result(self.store, self.routine_id, row.key)
            self.results.append(earlier or PENDING)

    async def run(self, backend: Backend) -> None:
        """Runs the rows that are left, opening the backend only if there is one. Cancelling it is the user's Stop."""
        if all(result.is_done for result in self.results):
            return
        try:
            async with backend as client:
                await self._run_rows(client)
        except asyncio.CancelledError:
            self.problem = STOPPED

    async def _run_rows(self, client: httpx2.AsyncClient) -> None:
        failures = 0
        for index, row in enumerate(self.rows):
            if self.results[index].is_done:
                continue
            if failures == MAX_FAILURES_IN_A_ROW:
                self.problem = f"{failures} rows in a row did not succeed, so the rest were not begun."
                return
            tries = len(self.store.routines.runs(self.routine_id, row.key))
            self.results[index] = result = await self._run_row(client, row, tries, self.results[index])
            if result is not PENDING:
                self.on_result(index)
            if self.problem:
                return
            if result.status == "done":
                failures = 0
            # A row that fails once more is not counted, or a few bad rows would stop every command at the same place.
            elif not result.earlier and not (tries and result.status == "failed" and not self.again):
                failures += 1

    async def _run_row(self, client: httpx2.AsyncClient, row: Row, tries: int, known: Result) -> Result:
        """Runs one row and returns its result, or `known` if the row was not begun."""
        request = RunRequest(
            routine_id=self.routine_id,
            values=row.values,
            key=row.key,
            unattended=self.unattended,
            again=self.again,
            tab_url=self._tab_url,
            origin=self.origin,
        )
        try:
            report = await self._follow(client, request)
        except httpx2.HTTPStatusError as error:
            self.problem = f"The backend answered with status {error.response.status_code}. Restart it."
        except httpx2.HTTPError:
            self.problem = "The backend went away."
        else:
            self._tab_url = report.tab_url
            was_stopped = report.result and report.result.stopped
            self.problem = self.problem or report.refusal or (STOPPED if was_stopped else None)
            return report.result or known
        runs = self.store.routines.runs(self.routine_id, row.key)
        if len(runs) <= tries:
            return known
        result = Result(status=STATUS_OF[runs[0].ending], episode=runs[0].episode_id)
        return result if result.is_done else result.model_copy(update={"reason": f"{self.problem} {sent_by(runs[0])}"})

    async def _follow(self, client: httpx2.AsyncClient, request: RunRequest) -> RunReport:
        """Starts the run and returns its last report, also after a Stop."""
        starting = asyncio.create_task(client.post("/runs", json=request.model_dump()))
        try:
            return await self._wait_for_end(client, _report_in(await asyncio.shield(starting)))
        except asyncio.CancelledError:
            self.problem, report = STOPPED, _report_in(await starting)
            await client.post(f"/runs/{report.id}/stop")
            return await self._wait_for_end(client, report)

    async def _wait_for_end(self, client: httpx2.AsyncClient, report: RunReport) -> RunReport:
        while not (report.result or report.refusal):
            told, report = report.waiting_for, _report_in(await client.get(f"/runs/{report.id}"))
            if report.waiting_for not in ("", told) and not (report.result or report.refusal):
                log.info("Waiting for %s.", report.waiting_for)
        return report
