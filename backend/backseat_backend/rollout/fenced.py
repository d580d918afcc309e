"""One episode behind the fence: a run of the routine, or a try of the model's."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace

from backseat_backend.episode.job import Job, RoutineRequest
from backseat_backend.rollout.episode import Trial
from backseat_backend.rollout.fence.live import Live, LiveFence
from backseat_backend.rollout.fence.replay import Recording, ReplayFence
from backseat_backend.rollout.fence.traffic import Exchange, Phase
from backseat_backend.rollout.sandbox import Sandbox
from backseat_shared.prompt.context import Context
from backseat_shared.routines.approval import KeptAnswer
from backseat_shared.routines.lists import unroll
from backseat_shared.routines.routine import Routine, Values
from backseat_shared.store.consent import SignIn
from backseat_shared.tables import Turn

LATE_WRITE_SECONDS = 3
"""A page that saves by itself may wait for so long after the last key."""


@dataclass(frozen=True)
class Fenced:
    site: Live | Recording
    sign_in: SignIn = field(repr=False)
    sites: Sequence[str] = ()
    routine: Routine | None = None
    """What drives, in place of the policy. Only a routine may drive on a live site."""
    values: Values = field(default_factory=dict)
    lingers: bool = False
    """Whether to wait at the end for a page that saves by itself."""


@dataclass(frozen=True)
class FencedContext(Context):
    """A turn's context with the requests so far, which are for the referee and never for the policy."""

    traffic: Sequence[Exchange] = ()


@dataclass(frozen=True)
class FenceReport:
    traffic: Sequence[Exchange] = field(default=(), repr=False)
    sign_in: SignIn | None = field(default=None, repr=False)
    """As it is after a run on the live site."""
    kept: Sequence[KeptAnswer] = ()
    differing: frozenset[str] = frozenset()
    unreachable: str = ""
    """The address of a page that the site did not deliver."""


class FencedEpisode:
    def __init__(self, sandbox: Sandbox, terms: Fenced, trial: Trial) -> None:
        self._sandbox, self._terms, self._trial = sandbox, terms, trial
        self._routine_id, self._writes = "", 0
        self._fence: LiveFence | ReplayFence
        if isinstance(terms.site, Recording):
            self._fence = ReplayFence(terms.site, self._position)
        elif terms.routine is None:
            raise ValueError("only a routine may drive on a live site")
        else:
            seals_the_end = terms.site.approval.seals_the_end(terms.routine)
            own = terms.values, sandbox.fetcher, terms.sign_in.user_agent, self._position, seals_the_end
            self._fence = LiveFence(terms.site, *own)
        self.report = FenceReport()

    def _position(self) -> tuple[Phase, int]:
        turns = len(self._trial.transcript.turns) if self._trial.transcript else 0
        for run in self._sandbox.store.routines.runs(self._routine_id) if self._routine_id else ():
            begun = len(run.sent) + bool(run.sending)
            return Phase(begun, bool(run.sending), 0 < self._writes <= begun), turns
        return Phase(), turns

    def with_traffic(self, context: Context) -> FencedContext:
        return FencedContext(**vars(context), traffic=[replace(each, response=None) for each in self._fence.traffic])

    def _has_stopped_the_end(self) -> bool:
        stopped = (each for each in self._fence.traffic if each.fate == "stopped" and each.request.may_matter)
        return any(
            each.phase.is_last and (each.request.is_page or not each.request.looks_like_a_read) for each in stopped
        )

    def _end_early(self, _turn: Turn) -> None:
        """Ends a run whose last write has been stopped, or a page of which has. It would only wait and then fail."""
        is_stuck = any(each.fate == "stopped" and each.request.is_tabs_page for each in self._fence.traffic)
        if is_stuck or self._has_stopped_the_end():
            self._trial.stop()

    def _job(self, job: Job) -> Job:
        job = replace(job, lessons=False, routines=bool(self._routine_id), sites=self._terms.sites)
        if not self._routine_id:
            return job
        return replace(job, routine=RoutineRequest(self._routine_id, self._terms.values), on_turn=self._end_early)

    async def _await_late_write(self) -> None:
        deadline, routine = time.monotonic() + LATE_WRITE_SECONDS, self._terms.routine
        is_due = routine and routine.answer is None and self._position()[0].is_last
        while (self._terms.lingers or (is_due and not self._has_stopped_the_end())) and time.monotonic() < deadline:
            await asyncio.sleep(0.1)

    async def _make_report(self) -> FenceReport:
        fence = self._fence
        if isinstance(fence, ReplayFence):
            traffic = [replace(each, response=None) for each in fence.traffic]
            return FenceReport(traffic, differing=frozenset(fence.differing))
        await self._trial.dismiss_dialogs()
        state = await self._sandbox.browser.context.storage_state(indexed_db=True)
        sign_in = SignIn.model_validate({**state, "user_agent": self._terms.sign_in.user_agent})
        unreachable = next((each.address for each in fence.unreachable if each.is_tabs_page), "")
        return FenceReport([*fence.traffic], sign_in, fence.kept, unreachable=unreachable)

    @contextlib.asynccontextmanager
    async def fencing(self) -> AsyncIterator[None]:
        """Signs the browser in and fences it for the length of the block. The report is ready afterwards."""
        sandbox, terms, routines = self._sandbox, self._terms, self._sandbox.store.routines
        if terms.routine:
            self._routine_id = routines.create(terms.routine).id
            self._writes = sum(each.step.writes for each in unroll(terms.routine, terms.values))
        self._trial.adapt_job = self._job
        await sandbox.browser.context.set_storage_state(terms.sign_in.storage_state)
        await sandbox.browser.page.bring_to_front()  # that has opened and closed a tab
        assert sandbox.interception is not None
        sandbox.interception.fence, sandbox.dismisses_dialogs = self._fence, False
        try:
            yield
            await self._await_late_write()
        finally:
            sandbox.interception.fence, sandbox.dismisses_dialogs = None, True
        self.report = await self._make_report()
        routines.delete(*filter(None, [self._routine_id]))
