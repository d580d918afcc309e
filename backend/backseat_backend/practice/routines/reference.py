"""Runs the routine behind the fence. Such a run is the reference: the goal, the recording and the teacher of a task."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property

from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Reply
from backseat_backend.practice.routines.goal import Goal, saves_by_itself
from backseat_backend.rollout.fence.live import Live
from backseat_backend.rollout.fence.replay import Recording
from backseat_backend.rollout.fence.templates import covers, template_of
from backseat_backend.rollout.fence.traffic import Exchange, is_own
from backseat_backend.rollout.fenced import Fenced, FenceReport
from backseat_backend.rollout.pool import Pool
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.worker import Assignment, Limits, Played
from backseat_backend.routines.requests import sentence_of, usable_routine
from backseat_backend.routines.risks import may_harm
from backseat_backend.signals.judge import pages_of
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import GiveUp
from backseat_shared.protocol.observation import Observation
from backseat_shared.routines.approval import Approval, RequestTemplate
from backseat_shared.routines.lists import unroll
from backseat_shared.routines.routine import Routine, Values
from backseat_shared.routines.templates import fill
from backseat_shared.store import consent
from backseat_shared.store.groups import routine_source
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Turn

_TOO_MANY_REQUESTS, _UNAUTHORISED = 429, 401


class SignedOut(BackseatError):
    def __init__(self, site: str) -> None:
        super().__init__(f"Practice is paused, because it is no longer signed in to {site}.")


def as_practised(routine: Routine) -> Routine:
    """Takes a link that says that it pays or deletes for a writing step, although it sent no form when it was shown."""
    steps = [each.model_copy(update={"writes": each.writes or may_harm(each)}) for each in routine.steps]
    return routine.model_copy(update={"steps": steps})


@dataclass(frozen=True)
class Reference:
    routine: Routine
    approval: Approval = field(repr=False)
    values: Values
    task: Task
    sign_in: consent.SignIn = field(repr=False)
    """As it was before the run."""
    played: Played = field(repr=False)
    report: FenceReport
    stuck: str = ""
    """What the routine said of the step that did not fit."""

    @cached_property
    def turns(self) -> list[Turn]:
        return [each for each in map(Turn.model_validate, self.played.turns) if each.routine and each.feedback]

    @cached_property
    def pages(self) -> list[Observation]:
        return [*pages_of([*map(Turn.model_validate, self.played.turns)])]

    @cached_property
    def goal(self) -> Goal:
        return Goal.of(self.report.traffic, self.routine, self.values, self.approval)

    @property
    def answer(self) -> str:
        return (self.played.episode or {}).get("answer") or ""

    @property
    def stopped(self) -> list[Exchange]:
        return [each for each in self.report.traffic if each.fate == "stopped" and each.request.may_matter]

    @property
    def is_complete(self) -> bool:
        """Tells whether the routine came to its end, or to its last write."""
        return self.played.cause is None or any(each.phase.is_last for each in self.goal.writes)

    @property
    def is_signed_out(self) -> bool:
        """Tells a failed run that met a login form or a 401, or whose start page sent it somewhere new."""
        own = [each for each in self.report.traffic if is_own(each.request, self.goal.sites)]
        if self.is_complete or not own:
            return False
        is_refused = any(each.response and each.response.status == _UNAUTHORISED for each in own)
        is_refused = is_refused or any(each.obstacle == "login" for each in self.pages[-1:])
        is_sent_away = self.approval.is_ready and any(
            each.request.is_tabs_page and not each.turn for each in self.stopped
        )
        return (is_refused and not self._has_stopped_a_script) or (is_sent_away and own[0].fate != "stopped")

    @property
    def _has_stopped_a_script(self) -> bool:
        """Tells whether the fence may itself have signed the page out, as by stopping the refresh of a token."""
        own = (each.request for each in self.stopped if is_own(each.request, self.goal.sites))
        templates = (template_of(each, self.values) for each in own if not each.is_page)
        return any(not any(covers(refused, each) for refused in self.approval.refused) for each in templates)

    @property
    def sign_in_after(self) -> consent.SignIn:
        """A page that was stopped halfway may have dropped its own tokens, so then only the site's cookies are new."""
        after = self.report.sign_in or self.sign_in
        has_posted = any(each.fate == "fetched" and each.request.method != "GET" for each in self.report.traffic)
        return after if self.is_complete or has_posted else after.model_copy(update={"origins": self.sign_in.origins})

    @property
    def problem(self) -> str:
        if self.report.unreachable:
            return f"{self.report.unreachable} did not answer."
        pages = [each.request for each in self.stopped if each.request.is_tabs_page]
        return (
            f"The fence stopped {pages[-1].method} {pages[-1].address}." if pages else self.stuck or self.played.detail
        )

    def offline(self, *, is_rehearsal: bool = False) -> Fenced:
        """Returns the terms of a try on this run's recording, or of the routine's own rehearsal on it."""
        recording = Recording(self.report.traffic, None if is_rehearsal else self.approval.volatile)
        driver, lingers = self.routine if is_rehearsal else None, self.goal.is_autosaved
        return Fenced(recording, self.sign_in.for_scripts(), self.goal.sites, driver, self.values, lingers)


@dataclass(frozen=True)
class Referrer:
    """Runs routines in the one browser that is signed in. That is always on this machine."""

    store: Store
    pool: Pool
    limiter: RateLimiter
    limits: Limits
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Each run begins with the sign-in that the last one left, or a rotating token would be used twice."""

    async def _play(self, task: Task, terms: Fenced, approval: Approval) -> Reference:
        stuck: list[str] = []

        async def give_up(context: Context) -> Reply:
            stuck.extend(each.words.partition("it goes on. ")[2] for each in context.hints)
            return Reply([GiveUp(reason="The routine is stuck.")])

        rules = [each.model_dump() for each in self.store.sites.rules().rows]
        played = await self.pool.play(Assignment(task, self.limits, rules, fenced=terms), give_up)
        if played.fence is None and not getattr(terms.site, "send_once", None):  # once more, in a new browser
            played = await self.pool.play(Assignment(task, self.limits, rules, fenced=terms), give_up)
        if played.fence is None:
            raise BackseatError(f"The practice browser failed. {played.detail}")
        assert terms.routine is not None
        return Reference(
            terms.routine, approval, terms.values, task, terms.sign_in, played, played.fence, "".join(stuck)
        )

    async def run(
        self,
        routine: Current,
        approval: Approval,
        values: Values,
        sentence: str = "",
        send_once: RequestTemplate | None = None,
    ) -> Reference:
        """Runs the routine on the live site. Raises if the user has withdrawn the routine or its site meanwhile."""
        body, sites, site = as_practised(routine.body), sorted(sites_of(routine.body)), routine.row.site
        await self.limiter.wait(site, len(unroll(body, values)) + 1)
        if usable_routine(self.store, routine.id).version.id != routine.version.id:
            raise BackseatError("The routine has changed meanwhile.")
        live = Live(approval, self.store.sites.rules().against("see"), send_once)
        task = Task(routine_source(routine.id), sentence or sentence_of(body, values), fill(body.start, values))
        async with self._turn:
            terms = Fenced(live, consent.sign_in_for(self.store, sites), sites, body, values, saves_by_itself(body))
            reference = await self._play(task, terms, approval)
            consent.renew_sign_in(self.store, sites, reference.sign_in_after)
        if any(each.response and each.response.status == _TOO_MANY_REQUESTS for each in reference.report.traffic):
            self.limiter.back_off(site)
        if reference.is_signed_out:
            raise SignedOut(site)
        return reference

    async def rehearse(self, reference: Reference) -> Reference:
        """Runs the routine once more, on the recording of that run."""
        return await self._play(reference.task, reference.offline(is_rehearsal=True), reference.approval)
