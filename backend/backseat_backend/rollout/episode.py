"""Runs one unattended episode in a browser, and applies the task's checker to its last page."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from playwright.async_api import Dialog, Error, Page, Response

from backseat_backend.agent.loop import AgentLoop, Job
from backseat_backend.envs import miniwob
from backseat_backend.envs.task_files import Task
from backseat_backend.episode.transcript import Transcript
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.local_site import Site
from backseat_backend.rollout.results import POLICYS_OWN, Cause
from backseat_backend.safety.guard import Guard
from backseat_backend.signals.judge import pages_of
from backseat_shared.errors import BackseatError
from backseat_shared.tables import EpisodeStatus, Outcome

CHECKER_SECONDS = 15
MINIWOB_CHECKER = "WOB_RAW_REWARD_GLOBAL"
TURNED_AWAY = (401, 403, 407, 429, 451)
TOO_MANY_REQUESTS = 429
LOOPS_CAUSES = {
    "turns": Cause.TURNS,
    "loop": Cause.LOOP,
    "gave up": Cause.WRONG,
    "obstacle": Cause.OBSTACLE,
    "browser": Cause.BROWSER,
    "policy": Cause.ENDPOINT,
    "site": Cause.SITE,
    "blocked": Cause.SITE_RULE,
}


class Missed(Exception):
    """Raised when a task does not succeed, with the cause."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


def first_line(error: Error) -> str:
    return error.message.partition("\n")[0].removeprefix("Page.evaluate: ")[:300]


def _blame_for(problem: str) -> Cause:
    """Classifies a checker's error. One that misses an element or a variable has found the agent on the wrong page."""
    if problem.startswith(("Target ", "Execution context was destroyed")):
        return Cause.BROWSER
    return Cause.CHECKER if problem.startswith("SyntaxError") and "JSON" not in problem else Cause.WRONG


def _cause_of(transcript: Transcript) -> Cause:
    """Returns why an episode ended without `done`."""
    cause = LOOPS_CAUSES[transcript.cause or "browser"]
    ended_malformed = transcript.turns and transcript.turns[-1].outcome == Outcome.MALFORMED
    return Cause.MALFORMED if ended_malformed and cause in (Cause.TURNS, Cause.LOOP) else cause


@dataclass
class Trial:
    task: Task
    max_turns: int
    seconds: float | None
    screenshots: int = 1
    transcript: Transcript | None = None
    _statuses: list[int] = field(default_factory=list)
    """The HTTP status of each page that the episode's tabs loaded."""
    _dialogs: list[Dialog] = field(default_factory=list)
    needs_done: bool = True
    """Whether the policy must say `done` even after a MiniWoB++ page has ended its own episode."""
    fit: bool = False
    """Whether to fit the viewport to a MiniWoB++ page."""
    adapt_job: Callable[[Job], Job] | None = None
    _loop: AgentLoop | None = None
    _is_cut_short: bool = False

    def stop(self) -> None:
        """Ends the episode because no more can come of it."""
        self._is_cut_short = True
        if self._loop:
            self._loop.stop()

    @property
    def sites(self) -> set[str]:
        """The sites whose content the episode may hold."""
        return {*self.task.sites, *(self.transcript.sites if self.transcript else ())}

    @property
    def is_throttled(self) -> bool:
        return self._statuses[-1:] == [TOO_MANY_REQUESTS]

    async def run(self, browser: PairedBrowser, miniwob_site: Site) -> Transcript:
        """Plays the episode. Raises `Missed` unless it finishes and passes the checker, if there is one."""
        browser.context.on("response", self._note_status)
        browser.context.on("dialog", self._note_dialog)
        try:
            return await self._run(browser, miniwob_site)
        finally:
            browser.context.remove_listener("response", self._note_status)
            browser.context.remove_listener("dialog", self._note_dialog)

    def _note_dialog(self, dialog: Dialog) -> None:
        self._dialogs.append(dialog)

    async def dismiss_dialogs(self) -> None:
        """Dismisses any dialog that is still open, since no script runs while one is."""
        for dialog in self._dialogs:
            with contextlib.suppress(Error):  # the agent has answered it
                await dialog.dismiss()

    async def _has_ended_itself(self, browser: PairedBrowser, transcript: Transcript) -> bool:
        if self.needs_done or not self.task.miniwob or _cause_of(transcript) not in POLICYS_OWN:
            return False
        await self.dismiss_dialogs()
        return await miniwob.has_ended(browser)

    async def _run(self, browser: PairedBrowser, miniwob_site: Site) -> Transcript:
        try:
            loop = await self._start(browser, miniwob_site)
        except BackseatError as error:
            raise Missed(Cause.SITE, str(error)) from error
        self._loop = loop
        self.transcript = transcript = loop.transcript
        try:
            in_time, _ = await asyncio.wait([loop.finished], timeout=self.seconds)
        finally:
            loop.stop()
            await asyncio.wait([loop.finished])
        if transcript.episode.status != EpisodeStatus.DONE and not await self._has_ended_itself(browser, transcript):
            if self._is_cut_short:
                raise Missed(Cause.WRONG, "It was cut short.")
            if not in_time:
                raise Missed(Cause.TIME, f"The task was not finished in {self.seconds:g} s.")
            raise Missed(_cause_of(transcript), transcript.episode.error or "")
        checker = MINIWOB_CHECKER if self.task.miniwob else self.task.checker
        if checker:
            await self._run_checker(self._last_page(browser, transcript), checker)
        return transcript

    async def _start(self, browser: PairedBrowser, miniwob_site: Site) -> AgentLoop:
        sentence, url, guard = self.task.sentence, self.task.url, Guard.unattended(self.task.url)
        if self.task.miniwob:  # its page is seeded first, and must stay as it is
            sentence = (await miniwob.open_miniwob(browser, miniwob_site, *self.task.miniwob, self.fit)).task
            url, guard = "", Guard.unattended(browser.page.url)
        job = Job(sentence, self.max_turns, guard=guard, url=url or None, screenshots=self.screenshots)
        return browser.connection.start(self.adapt_job(job) if self.adapt_job else job)

    def hindrance(self) -> Missed | None:
        """Returns the site's fault, such as a CAPTCHA or an HTTP error, that would excuse a failure of the policy."""
        if self.task.miniwob:  # there, a login form is the task itself
            return None
        pages = pages_of(self.transcript.turns) if self.transcript else []
        if pages and pages[-1].obstacle in ("captcha", "login"):
            return Missed(Cause.OBSTACLE, f"It ended on a {pages[-1].obstacle} page.")
        # Any other error page after a good one may be the agent's own doing, such as an address that it made up.
        if self._statuses and (min(self._statuses) >= 400 or self.is_throttled):
            status = self._statuses[-1]
            return Missed(Cause.OBSTACLE if status in TURNED_AWAY else Cause.SITE, f"The site answered HTTP {status}.")
        return None

    def _note_status(self, response: Response) -> None:
        if response.request.is_navigation_request() and not 300 <= response.status < 400:
            with contextlib.suppress(Error):  # a new tab's first request has no frame yet
                if response.frame.parent_frame is None:
                    self._statuses.append(response.status)

    @staticmethod
    def _last_page(browser: PairedBrowser, transcript: Transcript) -> Page:
        """Returns the tab that the agent was on, which need not be the one that it began in."""
        seen = pages_of(transcript.turns)
        tabs = [page for page in browser.context.pages if seen and page.url == seen[-1].url]
        if len(tabs) > 1:  # at one address, only their order tells them apart
            flags = [tab.current for tab in seen[-1].tabs if tab.url == seen[-1].url]
            tabs = [page for page, current in zip(tabs, flags, strict=False) if current]
        return tabs[0] if tabs else browser.page

    async def _run_checker(self, page: Page, checker: str) -> None:
        try:
            async with asyncio.timeout(CHECKER_SECONDS):
                await self.dismiss_dialogs()
                verdict = await page.evaluate(checker)
        except TimeoutError as error:
            raise Missed(Cause.CHECKER, f"The checker gave no answer in {CHECKER_SECONDS} s.") from error
        except Error as error:
            problem = first_line(error)
            raise Missed(_blame_for(problem), f"The checker failed: {problem}") from error
        if not isinstance(verdict, int | float | None):
            raise Missed(Cause.CHECKER, "A checker must give true, false or a reward, not text or an object.")
        if not (verdict or 0) >= 1:
            raise Missed(Cause.WRONG, f"The checker gave {str(verdict).lower()}.")
