"""One application with one browser and one throwaway store, in which workflows are shown and tasks are run."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playwright.async_api import Locator, Page

from backseat_backend.cli.wiring import load_model
from backseat_backend.episode.job import Job
from backseat_backend.episode.transcript import Transcript
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.policy.base import Policy
from backseat_backend.policy.lazy import LazyPolicy
from backseat_backend.safety.guard import Guard
from backseat_backend.server.access import extension_origin
from backseat_backend.server.app import serving
from backseat_backend.signals.extractor import extracting
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, EpisodeStatus
from scripts.benchmarks.workflows.checker import Verdict, judge
from scripts.benchmarks.workflows.hands import Hands, ShowingError
from scripts.benchmarks.workflows.page_changes import Control, describe_control
from scripts.benchmarks.workflows.user import Conversation, Critic, PanelUser
from scripts.benchmarks.workflows.workflow import Application, Case, Fact, Workflow

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel

TASK_SECONDS = 240
_GESTURE_SECONDS = 60
_LATE_WRITE_SECONDS = 3
"""Some applications save in the background, after the page has come to rest."""


@cache
def shared_model() -> "LocalModel":
    return load_model(Settings(endpoint=None))


def _make_policy(store: Store, has_model: bool) -> Policy:
    if not has_model:
        raise BackseatError("The turn fell to the model, which is switched off.")
    from backseat_backend.policy.local import LocalPolicy

    return LocalPolicy(shared_model(), store, Settings(endpoint=None))


@dataclass(frozen=True)
class Showing:
    case: Case
    episode_id: str
    verdict: Verdict
    note: str
    controls: Sequence[Control]
    """The controls that the user used while showing."""


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    transcript: Transcript
    seconds: float
    model_turns: int
    error: str
    offers: Sequence[str]
    is_cut_off: bool
    """Whether the task reached the time limit."""


class Session:
    def __init__(self, application: Application, store: Store, browser: PairedBrowser, panel: Page) -> None:
        self.application, self.store, self.browser = application, store, browser
        self._panel, self._user = panel, PanelUser(panel)
        self._is_signed_in = False

    async def open_start(self, workflow: Workflow, prepare: Callable[[Page], Awaitable[None]] | None = None) -> Page:
        """Opens the start page in a new tab, so that no dialog, tab or changed page of the last task is left."""
        context = self.browser.context
        page = await context.new_page()
        for other in context.pages:
            if other not in (page, self._panel):
                await other.close()
        if not self._is_signed_in:
            await context.clear_cookies()
            await self.application.sign_in(page)
            await page.goto("about:blank")
            self._is_signed_in = True
        if prepare:
            await prepare(page)
        await page.bring_to_front()
        with contextlib.closing(Hands(page)) as hands:
            await page.goto(workflow.start)
            await hands.settle()
        return page

    async def show(self, workflow: Workflow, case: Case) -> Showing:
        """Teaches the workflow through the panel, and checks that the showing itself did the job."""
        page, controls = await self.open_start(workflow), list[Control]()
        before, earlier = self.application.facts(), [each.id for each in self.store.episodes()]

        async def note(target: Locator) -> None:
            controls.append(await describe_control(target, case.values))

        try:
            await self._user.begin_teaching(workflow.shown.format_map(case.values), earlier)
            with contextlib.closing(Hands(page, is_recorded=True, on_use=note)) as hands:
                await hands.settle()
                await workflow.show(hands, case)
        except Exception:
            await asyncio.wait_for(self._user.end_teaching(is_finished=False), _GESTURE_SECONDS)
            raise
        status = await self._user.end_teaching()
        verdict = await self._judge(case, before, status.phase == "done", case.answer)
        return Showing(case, status.episode_id, verdict, status.note, controls)

    async def pair_with(self, code: str) -> None:
        """Hands the browser, with its sign-in, to another backend."""
        await self._panel.evaluate("(pairing) => chrome.storage.local.set({ pairing })", code)

    async def praise(self) -> None:
        """Gives the last task a thumb up, and waits until the panel says what came of that."""
        await self._user.give_thumb_up()

    async def rate(self, is_good: bool) -> None:
        """Gives the last task a thumb, and waits until that is stored."""
        await self._user.rate(is_good)

    def make_job(self, workflow: Workflow, sentence: str, is_attended: bool) -> Job:
        """Makes the job as the panel does, or as `run --yes` does."""
        guard = Guard() if is_attended else Guard.unattended(workflow.start)
        return Job(
            sentence, Settings().max_turns, guard=guard, may_go_on=is_attended, vet_done=True, sites=workflow.sites
        )

    async def attempt(
        self,
        workflow: Workflow,
        case: Case | None,
        job: Job,
        prepare: Callable[[Page], Awaitable[None]] | None = None,
        policy: Policy | None = None,
        wordings: Sequence[str] = (),
        critic: Critic | None = None,
    ) -> Attempt:
        """Runs a task from the start page. The agent gets the job alone; the case is for the user and the checker.

        With `wordings`, a model may have made the routine from any of them, and the user allows that model's steps.
        A `critic` answers each proposal in place of that.
        """
        page = await self.open_start(workflow, prepare)
        before = self.application.facts()
        is_attended, conversation = job.guard.unattended_on is None, Conversation()
        with contextlib.closing(Hands(page)) as hands:
            started, loop = time.monotonic(), self.browser.connection.start(job, policy)
            meant = [each.format_map(case.values) for each in wordings or [workflow.shown]] if case else []
            watching = (
                asyncio.create_task(self._user.supervise(loop, meant, conversation, bool(wordings), critic))
                if is_attended
                else None
            )
            racing: list[asyncio.Task[Any]] = [loop.finished, *filter(None, [watching])]
            ended, _ = await asyncio.wait(racing, timeout=TASK_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            seconds, has_ended_itself = time.monotonic() - started, loop.finished.done()
            loop.stop()
            transcript = await loop.finished
            if watching and not watching.cancel() and not has_ended_itself:
                watching.result()
            with contextlib.suppress(TimeoutError, ShowingError):  # a dialog may be open, or the tab closed
                await asyncio.wait_for(hands.settle(), 2 * _LATE_WRITE_SECONDS)
        episode = transcript.episode
        model_turns = sum(turn.actor == Actor.POLICY and not turn.routine for turn in transcript.turns)
        if model_turns and not is_attended:
            self._is_signed_in = False  # the model may have signed out
        verdict = await self._judge(case, before, episode.status == EpisodeStatus.DONE, episode.answer)
        error = (episode.error or conversation.stopped_for) if ended else f"Not finished in {TASK_SECONDS} seconds."
        return Attempt(verdict, transcript, seconds, model_turns, error, conversation.offers, is_cut_off=not ended)

    async def _judge(self, case: Case | None, before: Sequence[Fact], is_done: bool, answer: str | None) -> Verdict:
        deadline = time.monotonic() + _LATE_WRITE_SECONDS
        while True:
            verdict = judge(case, before, self.application.facts(), is_done, answer)
            if not (is_done and verdict.missing) or time.monotonic() > deadline:
                return verdict
            await asyncio.sleep(0.5)


@contextlib.asynccontextmanager
async def open_session(
    application: Application, home: Path, has_model: bool = True, flags: Sequence[str] = ()
) -> AsyncIterator[Session]:
    store = Store(home)
    policy = LazyPolicy(Settings(endpoint=None), lambda: _make_policy(store, has_model))
    async with (
        extracting(store),
        serving(store, policy) as server,
        paired_browser(server, headless=True, chromium=Settings().chromium, flags=flags) as browser,
    ):
        browser.context.set_default_timeout(_GESTURE_SECONDS * 1000)
        panel = await browser.context.new_page()
        await panel.goto(f"{extension_origin()}/panel.html")
        yield Session(application, store, browser, panel)
