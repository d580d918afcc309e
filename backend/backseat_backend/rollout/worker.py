"""A rollout worker plays an episode in a sandboxed browser, a turn at a time, and is sent each reply of the policy.

What goes in and out is plain data, so a worker may be in this process or on another machine.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import playwright.async_api

from backseat_backend.envs import miniwob
from backseat_backend.envs.task_files import Task
from backseat_backend.episode.job import Failed
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.rollout.episode import Missed, Trial, first_line
from backseat_backend.rollout.fenced import Fenced, FencedEpisode, FenceReport
from backseat_backend.rollout.read_only import ReadOnly
from backseat_backend.rollout.results import POLICYS_OWN, Cause
from backseat_backend.rollout.sandbox import Sandbox
from backseat_backend.signals.judge import pages_of
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Done
from backseat_shared.protocol.status import CallStatus
from backseat_shared.store.sites import Rules
from backseat_shared.tables import Actor, SiteRule

LAUNCH_SECONDS = 45
PROBE_SECONDS = 5
EPISODES_PER_BROWSER = 100
"""A browser is replaced after so many episodes, as its scratch store and its memory grow."""


@dataclass(frozen=True)
class Limits:
    max_turns: int = 30
    step_seconds: float = 60
    episode_seconds: float = 600
    """Like `step_seconds`, it does not count the time spent waiting for the model or the rate limiter."""
    screenshots: int = 1
    writable: Sequence[str] = ()
    """The live sites to which requests that write are let through."""


@dataclass(frozen=True)
class Assignment:
    task: Task
    limits: Limits
    rules: Sequence[dict[str, Any]] = ()
    """The user's site rules."""
    task_seconds: float | None = None
    """The time limit of an evaluation, in which the policy must say `done` and writes go through. None in practice."""
    fenced: Fenced | None = None

    @property
    def keeps_the_browser(self) -> bool:
        """Tells whether the browser can be wiped afterwards. Only a new profile is sure to forget an unfenced site."""
        return bool(self.task.miniwob or self.fenced)


@dataclass(frozen=True)
class Played:
    """An episode that has ended. With no `cause`, the page has nothing against it."""

    cause: Cause | None
    detail: str = ""
    hindrance: tuple[Cause, str] | None = None
    """What is to blame instead of the policy, should the episode be a failure."""
    episode: dict[str, Any] | None = None
    turns: Sequence[dict[str, Any]] = ()
    screenshots: Sequence[bytes] = field(default=(), repr=False)
    sites: Sequence[str] = ()
    throttled: bool = False
    """The site answered that there were too many requests."""
    fence: FenceReport | None = None


class RolloutWorker(Protocol):
    async def ready(self) -> None:
        """Returns once it has a machine to run on."""

    async def begin(self, assignment: Assignment) -> Context | Played: ...

    async def answer(self, reply: Reply | Missed) -> Context | Played:
        """Gives the policy's reply, or the reason why there is none, which ends the episode."""

    async def close(self) -> None:
        """Ends the worker's browser and all its processes. The worker can begin again afterwards."""


async def _wipe(sandbox: Sandbox, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError, playwright.async_api.Error):
        async with asyncio.timeout(seconds):
            await sandbox.wipe()
    return sandbox.is_wiped


class LocalWorker:
    def __init__(self, chromium: Path | None = None) -> None:
        self._chromium = chromium
        self._browser: Sandbox | None = None
        self._playing: asyncio.Task[None] | None = None
        self._fenced: FencedEpisode | None = None

    async def ready(self) -> None:
        return

    async def begin(self, assignment: Assignment) -> Context | Played:
        self._assignment, self._spent = assignment, 0.0
        self._policy_failure: Missed | None = None
        self._steps: asyncio.Queue[Context | Played] = asyncio.Queue()
        self._replies: asyncio.Queue[Reply | Missed] = asyncio.Queue()
        try:
            await self._prepare_browser(assignment)
        except (BackseatError, TimeoutError, playwright.async_api.Error) as error:
            await self.close()
            return Played(Cause.BROWSER, str(error).partition("\n")[0] or "Chromium did not start in time.")
        self._playing = asyncio.create_task(self._play())
        return await self._next_step()

    async def answer(self, reply: Reply | Missed) -> Context | Played:
        self._replies.put_nowait(reply)
        return await self._next_step()

    async def close(self) -> None:
        playing, browser, self._playing, self._browser = self._playing, self._browser, None, None
        if playing:
            playing.cancel()
        if browser:
            await asyncio.shield(asyncio.ensure_future(browser.discard()))
        if playing:
            await asyncio.wait([playing], timeout=PROBE_SECONDS)

    async def _prepare_browser(self, assignment: Assignment) -> None:
        """Wipes the browser, or launches one."""
        is_fenced = assignment.fenced is not None
        fits = self._browser and assignment.keeps_the_browser and bool(self._browser.interception) == is_fenced
        kept = self._browser if fits and self._browser and self._browser.episodes < EPISODES_PER_BROWSER else None
        if kept and (kept.is_wiped or await _wipe(kept, min(assignment.limits.step_seconds, LAUNCH_SECONDS))):
            return
        await self.close()
        self._browser = Sandbox()
        async with asyncio.timeout(LAUNCH_SECONDS):
            await self._browser.launch(_Relay(self._relay), self._chromium, is_fenced)

    async def _next_step(self) -> Context | Played:
        limits, clock = self._assignment.limits, asyncio.get_running_loop().time
        started, left = clock(), limits.episode_seconds - self._spent
        assert self._playing is not None
        playing, coming = self._playing, asyncio.ensure_future(self._steps.get())
        racing: list[asyncio.Future[Any]] = [coming, playing]
        try:
            await asyncio.wait(racing, timeout=min(limits.step_seconds, left), return_when=asyncio.FIRST_COMPLETED)
            if playing.done():
                playing.result()  # a bug is raised here
                await coming
        finally:
            coming.cancel()
        self._spent += clock() - started
        if coming.done():
            step = coming.result()
        elif left < limits.step_seconds:
            step = Played(Cause.SITE, f"The episode's steps took more than {limits.episode_seconds:g} s.")
        else:
            step = Played(Cause.BROWSER, f"A step took more than {limits.step_seconds:g} s.")
        is_broken = isinstance(step, Played) and step.cause not in (None, *POLICYS_OWN) and step.fence is None
        if is_broken or (isinstance(step, Played) and not self._assignment.keeps_the_browser):
            await self.close()
        return step

    async def _relay(self, context: Context) -> Reply:
        if self._browser and self._assignment.task.miniwob and self._assignment.task_seconds is None:
            with contextlib.suppress(playwright.async_api.Error):
                if context.observation.dialog is None and await miniwob.has_ended(self._browser.browser):
                    return Reply([Done()])
        self._steps.put_nowait(self._fenced.with_traffic(context) if self._fenced else context)
        if isinstance(reply := await self._replies.get(), Missed):
            self._policy_failure = reply
            raise Failed("policy", str(reply))
        return reply

    async def _play(self) -> None:
        assert self._browser is not None
        sandbox, task, limits, steps = self._browser, self._assignment.task, self._assignment.limits, self._steps
        sandbox.episodes, sandbox.is_wiped = sandbox.episodes + 1, False
        sandbox.store.sites.copy(Rules([SiteRule(**row) for row in self._assignment.rules if not task.miniwob]))
        seconds = self._assignment.task_seconds
        is_practice = seconds is None
        trial = Trial(task, limits.max_turns, seconds, limits.screenshots, needs_done=not is_practice, fit=is_practice)
        read_only = ReadOnly(limits.writable)
        terms = self._assignment.fenced
        self._fenced = fenced = FencedEpisode(sandbox, terms, trial) if terms else None
        try:
            if is_practice and not task.miniwob and not fenced:
                await read_only.enforce(sandbox.browser.context)
            async with fenced.fencing() if fenced else contextlib.nullcontext():
                cause, detail = await self._run(trial, sandbox)
        except playwright.async_api.Error as error:
            cause, detail = Cause.BROWSER, first_line(error)
        pages = pages_of(trial.transcript.turns) if trial.transcript else []
        if cause == Cause.OBSTACLE and len(pages) > 1 and pages[-1].url == "about:blank":
            cause, detail = Cause.WRONG, "It went back from the first page."
        if fault := await _find_browser_fault(sandbox, trial, cause):
            cause, detail = Cause.BROWSER, fault
        hindrance = trial.hindrance()
        if read_only.forms_stopped:
            hindrance = Missed(Cause.SITE_RULE, "It tried to send a form, and its site is read-only.")
        report = fenced.report if fenced and cause != Cause.BROWSER else None
        if report:  # a page that is left open goes on drawing, and takes the processor from the trainer
            await _wipe(sandbox, PROBE_SECONDS)
        steps.put_nowait(replace(_pack_episode(trial, cause, detail, hindrance), fence=report))

    async def _run(self, trial: Trial, sandbox: Sandbox) -> tuple[Cause | None, str]:
        try:
            await trial.run(sandbox.browser, sandbox.site)
        except Missed as missed:
            failure = self._policy_failure or missed
            return failure.cause, str(failure)
        return None, ""


class _Relay:
    """The policy that the worker's own agent loop calls. It passes each turn on to the pool."""

    name, actor = "practice", Actor.POLICY
    remote = False  # where the sampler is remote, the assignment's rules block what may not be sent

    def __init__(self, respond: Respond) -> None:
        self._respond = respond

    async def begin(self) -> Respond:
        return self._respond


async def _find_browser_fault(sandbox: Sandbox, trial: Trial, cause: Cause | None) -> str | None:
    """Returns what is wrong with the browser, if anything. A dying one fails calls, and the policy would be blamed."""
    if cause == Cause.BROWSER or (cause is None and trial.task.miniwob):
        return None
    turns = trial.transcript.turns if trial.transcript else []
    if any(status in (CallStatus.UNKNOWN, CallStatus.UNRESPONSIVE) for turn in turns for status in turn.results):
        return "The page did not answer a call."
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            await trial.dismiss_dialogs()
            for page in sandbox.browser.context.pages or [sandbox.browser.page]:
                await page.evaluate("0")
    except TimeoutError:
        return "The page hangs."
    except playwright.async_api.Error as error:
        if "Execution context was destroyed" not in error.message:  # which is a page that moves on
            return first_line(error)
    return "A tab crashed." if sandbox.crashed else None


def _pack_episode(trial: Trial, cause: Cause | None, detail: str, hindrance: Missed | None) -> Played:
    blame = (hindrance.cause, str(hindrance)) if hindrance else None
    if (transcript := trial.transcript) is None:
        return Played(cause, detail, blame, throttled=trial.is_throttled)
    names = {name for turn in transcript.turns for name in (turn.screenshot, turn.next_screenshot)}
    pictures = [*filter(None, map(transcript.store.screenshots.get, names))]
    episode, turns = transcript.episode.model_dump(), [turn.model_dump() for turn in transcript.turns]
    return Played(cause, detail, blame, episode, turns, pictures, sorted(trial.sites), trial.is_throttled)
