"""Runs a turn's calls in order, each checked by the guard and, where needed, approved by the user."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace

from backseat_backend.agent.browser import Browser
from backseat_backend.agent.dialogue import Dialogue, editable_values, proposal_of
from backseat_backend.agent.ending import objection
from backseat_backend.episode.job import Job
from backseat_backend.episode.transcript import Transcript
from backseat_backend.policy.routine import RoutinePolicy
from backseat_backend.safety.autopilot import LOOKING, Autopilot, Concern
from backseat_backend.safety.discards import discard_in
from backseat_backend.safety.harmless import changes_nothing, doubt_of
from backseat_backend.safety.risk import risk_of
from backseat_backend.wording import describe
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Allowed, LessonCard, Maker, Permitting, Proposal
from backseat_shared.protocol.observation import Hit, Observation
from backseat_shared.protocol.status import CallStatus, infer_status
from backseat_shared.sites import site_of
from backseat_shared.store.store import history_of
from backseat_shared.tables import Actor, Outcome, Turn

STEPPED_IN = "the user stepped in"
FAILED = "an earlier call failed"
_REFUSED = "an earlier call was refused"
_PRESSES = ("click", "press_keys", "select", "drag", "dialog", "switch_tab")
_A_GUESS = "No routine covers this step. It is the local model's guess, so read it first."
_UNSURE = "The local model is not sure of this, so read it first."
CHOOSE_A_FILE = "The page asks for a file. Choose it yourself, then resume."
DONE_REFUSALS = 2
"""The task fails after this many refused `done` calls in a row: a small model repeats it whatever it is told."""


@dataclass(frozen=True)
class Effect:
    """What came of one call."""

    feedback: str
    drops_rest: str | None = None
    """Why the turn's remaining calls are not run."""
    answer: str | None = None
    """The final answer, set once the task is done."""
    request: str | None = None
    """What the user is asked to do or to answer before the task goes on."""
    is_question: bool = False
    gives_up: str | None = None
    """Why the task ends unfinished."""
    status: CallStatus = CallStatus.OK


def _failed(reason: str, status: CallStatus = CallStatus.FAILED) -> Effect:
    return Effect(f"failed: {reason}", FAILED, status=status)


def _refused(reason: str) -> Effect:
    return Effect(f"refused: {reason}", _REFUSED, status=CallStatus.REFUSED)


def _skipped(reason: str) -> Effect:
    return Effect(f"not done: {reason}", reason, status=CallStatus.SKIPPED)


@dataclass(frozen=True)
class _Approval:
    answer: Allowed
    end: int
    """The index of the first call that it does not cover."""
    permit: Permitting | None


@dataclass(frozen=True)
class _Clearance:
    """The terms on which one call may run."""

    sites: set[str] | None = None
    """The sites that the call is fenced into."""
    hits: Sequence[Hit] | None = None
    """What it reaches, if it was inspected."""
    as_seen: bool = False


def _identify(hits: Sequence[Hit]) -> list[object]:
    return [(hit.name, hit.likeness, hit.href, hit.form and hit.form.action) for hit in hits]


class Executor:
    def __init__(
        self,
        browser: Browser,
        transcript: Transcript,
        dialogue: Dialogue,
        job: Job,
        glance: Callable[[], Awaitable[Observation]] | None = None,
        unseen_sites: Callable[[], Collection[str]] | None = None,
    ) -> None:
        self._browser, self._transcript, self._dialogue, self._job = browser, transcript, dialogue, job
        self._autopilot = Autopilot(transcript.store.sites, browser.profile, transcript.episode.allowed)
        self.guard = job.guard.with_sites(job.sites)
        self.blocked: Collection[str] = ()
        self._unseen_sites = unseen_sites or (lambda: self.blocked)
        self.routine: RoutinePolicy | None = None
        """The routine that made the running turn, if one did."""
        self.always_asks = False
        """Whether the running turn needs approval even where autopilot is on."""
        self.is_unsure = False
        """Whether the running turn is a guess, which nobody may be there to approve."""
        self.lessons: list[LessonCard] = []
        """Those that the running turn's calls come from."""
        self._glance, self._refused_dones = glance, 0
        self._allowed: _Approval | None = None
        self._shown: Sequence[Hit] | None = None
        """What the running call reached when autopilot put it to the user."""
        self.heeds_feedback = True
        """False for a small model, which repeats a call whatever it is told."""
        self._held_back: Call | None = None
        self._maker: Maker | None = None
        self._overtaken = ""
        """Why a step was not run, until the user has been told."""

    async def run(self, turn: Turn, calls: Sequence[Call], page: Observation) -> Effect | None:
        """Runs the calls and returns the last one's effect, or None if the user stepped in before the first.

        `calls` are the turn's, with any secret unmasked.
        """
        self._allowed, self._maker = None, turn.maker
        first = next(each.observation for each in self._transcript.turns if each.observation)
        self._autopilot.home, last = site_of(first.url), None
        for index, call in enumerate(calls):
            if last and last.drops_rest:
                effect = _skipped(last.drops_rest)
            elif stepped := await self._step(turn, index, call, page):
                last = effect = stepped
            elif index == 0 and turn.outcome == Outcome.OPEN:
                return None
            else:
                last = effect = _skipped(STEPPED_IN)
            self._transcript.add_results(turn, [effect.feedback], effect.status)
        return last

    async def _step(self, turn: Turn, index: int, call: Call, page: Observation) -> Effect | None:
        """Clears and runs one call. Returns its effect, or None if the user stepped in."""
        self._shown = None
        refusal = self._refusal(call, page) or self._hold_back_discard(turn, index, page)
        clearance = refusal or await self._get_clearance(turn, index, call, page)
        if self._dialogue.inbox.interrupted:
            return None
        if turn.outcome == Outcome.OPEN:
            self._transcript.update(turn, outcome=Outcome.UNATTENDED)
        if isinstance(clearance, Effect):
            return clearance
        if self._dialogue.status.phase != "acting":
            await self._dialogue.show("acting", self._proposal(turn.id, turn.calls))
        # Only a press opens another record on purpose, and even that is no ground for a step that cannot be undone.
        is_risky = clearance.hits is not None and risk_of(call, clearance.hits, page) is not None
        as_seen = index > 0 and (is_risky or not any(each.name in _PRESSES for each in turn.calls[:index]))
        started, clearance = time.monotonic(), replace(clearance, as_seen=as_seen)
        is_stale = index > 0 or self._allowed is not None
        if self.routine:
            effect = await self._run_routine_call(self.routine, call, page, clearance, is_stale)
        else:
            effect = await self._run_call(call, page, clearance)
        turn.seconds += time.monotonic() - started
        if clearance.hits is not None and self._is_allowed(index) and effect.drops_rest not in (FAILED, _REFUSED):
            self._remember_approval(call, clearance.hits, page)
        return effect

    def _refusal(self, call: Call, page: Observation) -> Effect | None:
        reason = self.guard.refusal(call, page, self._unseen_sites())
        if call.name == "write" and call.is_edit and "edit" not in self._browser.features:
            reason = "this extension would replace the whole text; reload it at chrome://extensions"
        if reason:
            return _refused(reason)
        if call.name != "done":
            self._refused_dones = 0
            return None
        is_vetted = self._job.vet_done and not self.routine
        if is_vetted and (reason := objection(call, self._job.task, self._transcript.turns, page)):
            self._refused_dones += 1
            ending = f"The model said that it was done, but {reason}." if self._refused_dones >= DONE_REFUSALS else None
            return replace(_refused(f"{reason}; go on, or give up"), gives_up=ending)
        return None

    def _discard(self, turn: Turn, index: int, page: Observation) -> str | None:
        if turn.calls[index].name != "write":
            return None
        own = [each for each in self._transcript.turns[: turn.position] if each.actor != Actor.USER]
        return discard_in(turn.calls[: index + 1], page, history_of(own))

    def _hold_back_discard(self, turn: Turn, index: int, page: Observation) -> Effect | None:
        """Refuses once a write that would discard a long text, where no user is there to be warned of it."""
        if self.guard.unattended_on is None or self.routine or not (loss := self._discard(turn, index, page)):
            return None
        if self._held_back == turn.calls[index] and self.heeds_feedback:
            return None
        self._held_back = turn.calls[index]
        again = " If it is all to go, make the same call again." if self.heeds_feedback else ""
        return _refused(f"this {loss}, so nothing was written. To keep them, give `insert` or `passage`.{again}")

    def _proposal(self, proposal_id: str, calls: Sequence[Call], warning: str = "") -> Proposal:
        proposal = proposal_of(proposal_id, calls, warning, self.routine.routine.name if self.routine else "")
        return proposal.model_copy(update={"maker": self._maker, "lessons": self.lessons})

    def _note_not_run(self, call: Call, effect: Effect) -> Effect:
        """Notes a step that the page or a switch has overtaken, so that the next proposal can say so."""
        self._overtaken = f"A step was not run ({describe(call)[:200]}), because {effect.feedback.partition(': ')[2]}."
        return effect

    async def _run_routine_call(
        self, routine: RoutinePolicy, call: Call, page: Observation, clearance: _Clearance, is_stale: bool
    ) -> Effect:
        """Runs a routine's call. The routine checks the page once more before a write, and is told the result."""
        prepared = await routine.prepare(call, self._glance if is_stale else None)
        if isinstance(prepared, str):
            return self._note_not_run(call, _failed(prepared, CallStatus.INTERRUPTED))
        if self._dialogue.inbox.interrupted:  # looking at the page has lifted the extension's own halt
            effect = replace(_skipped(STEPPED_IN), drops_rest=FAILED)
        else:
            effect = await self._run_call(prepared, page, clearance)
        if effect.status == CallStatus.UNKNOWN:
            routine.performed(call, "unknown")
        else:
            routine.performed(call, "failed" if effect.drops_rest in (FAILED, _REFUSED) else "ok")
        return effect

    async def _get_clearance(self, turn: Turn, index: int, call: Call, page: Observation) -> _Clearance | Effect:
        """Gets clearance for a call, or returns its failure. If the user gives none, their event is in the inbox."""
        if call.name in ("ask_user", "give_up"):
            return _Clearance()
        if self.guard.unattended_on is not None:
            return await self._vet_guess(call, page) if self.is_unsure else _Clearance()
        if not self._is_allowed(index):
            if self.routine and (sites := self.routine.leave_for(call)) is not None:
                return _Clearance(sites)
            verdict = Concern() if self._discard(turn, index, page) else await self._ask_autopilot(call, page)
            if not isinstance(verdict, Concern):
                return verdict
            if not await self._ask_user(turn, index, verdict, page):
                return _Clearance()
        return await self._check_again(call, page)

    async def _vet_guess(self, call: Call, page: Observation) -> _Clearance | Effect:
        """Lets an unattended guess run if it changes nothing. Any other ends the task, as does a guessed `done`."""
        if call.name in LOOKING:
            return _Clearance()
        if call.name != "done" and "inspect" in self._browser.features:
            inspected = await self._browser.inspect(call)
            if inspected.failure is not None:
                return _failed(inspected.failure, CallStatus.INTERRUPTED if inspected.changed else CallStatus.FAILED)
            if changes_nothing(call, inspected.hits, page):
                return _Clearance()
        ending = f"The local model is not sure, and nobody is there to ask. Its guess was: {describe(call)[:300]}"
        return replace(_refused("the model is not sure of it"), gives_up=ending)

    async def _ask_autopilot(self, call: Call, page: Observation) -> _Clearance | Effect | Concern:
        """Asks autopilot about a call that the user has not allowed."""
        can_inspect = "inspect" in self._browser.features and (not self.always_asks or call.name in LOOKING)
        if not (can_inspect and self._autopilot.may_cover(page)):
            return Concern()
        inspected = await self._browser.inspect(call)
        if inspected.failure is not None:
            if inspected.changed:
                return self._note_not_run(call, _failed(inspected.failure, CallStatus.INTERRUPTED))
            return _failed(inspected.failure)
        self._shown = inspected.hits
        if concern := self._autopilot.concern(call, inspected.hits, page):
            return concern
        # The model may well try the same step again, on a record that nobody has chosen.
        if self._overtaken and doubt_of(call, inspected.hits, page):
            return Concern("Check that this is the right record.")
        return _Clearance(self._autopilot.fence(call, inspected.hits, page), inspected.hits)

    async def _check_again(self, call: Call, page: Observation) -> _Clearance | Effect:
        """Checks that an allowed call still reaches what the user was shown."""
        if refusal := self._recheck_switches(call, page):
            return refusal
        if "inspect" not in self._browser.features or self._dialogue.inbox.interrupted:
            return _Clearance()
        if call.name in (*LOOKING, "done"):
            return _Clearance(hits=[])
        inspected = await self._browser.inspect(call)
        if inspected.failure is not None:
            # A routine finds its control afresh, under whatever name the turn's earlier calls have left it.
            if self.routine and not inspected.changed:
                return _Clearance()
            status = CallStatus.INTERRUPTED if inspected.changed else CallStatus.FAILED
            return self._note_not_run(call, _failed(inspected.failure, status))
        if self._shown is not None and _identify(self._shown) != _identify(inspected.hits):
            failure = _failed("the page changed while the user was being asked", CallStatus.INTERRUPTED)
            return self._note_not_run(call, failure)
        return _Clearance(hits=inspected.hits)

    def _recheck_switches(self, call: Call, page: Observation) -> Effect | None:
        reason = self.guard.refusal(call, page, self._unseen_sites())
        return self._note_not_run(call, _refused(reason)) if reason else None

    def _remember_approval(self, call: Call, hits: Sequence[Hit], page: Observation) -> None:
        """Lets autopilot take steps like this one, which has run, as far as the user's approval allows."""
        if self._allowed is None:
            return
        allowed, offered = self._allowed.answer, self._allowed.permit
        if allowed.alike:
            self._autopilot.allow_alike(call, hits, page)
        if offered is None or not (offered == "by_allowing" if allowed.permit is None else allowed.permit):
            return
        with self._transcript.stored() as is_stored:
            if is_stored and not self._transcript.is_private and not self._autopilot.is_lent_to(page):
                self._autopilot.permit(call, hits, page, self._transcript.episode.id)
            else:
                self._autopilot.allow_alike(call, hits, page, exactly=True)

    def _is_allowed(self, index: int) -> bool:
        return self._allowed is not None and index < self._allowed.end

    async def _ask_user(self, turn: Turn, index: int, concern: Concern, page: Observation) -> bool:
        """Asks the user to approve the remaining calls. One with a warning is shown, and allowed, by itself."""
        end = index + 1 if concern.warning else len(turn.calls)
        is_whole = (index, end) == (0, len(turn.calls))
        losses = [f"This {loss}." for each in range(index, end) if (loss := self._discard(turn, each, page))]
        guess = _UNSURE if self.is_unsure else _A_GUESS if self.always_asks else ""
        notes = (self._overtaken, guess, concern.warning, *losses)
        warning, self._overtaken = " ".join(filter(None, notes)), ""
        proposal = self._proposal(turn.id if is_whole else f"{turn.id}.{index}", turn.calls[index:end], warning)
        # Once a call of the turn has run, an edit would no longer correct the turn as it is stored.
        more = {"permit": concern.permit, "blanks": editable_values(proposal.calls, page) if index == 0 else []}
        if allowed := await self._dialogue.propose(proposal.model_copy(update=more)):
            self._allowed = _Approval(allowed, end, concern.permit)
            self._transcript.visit()  # storing may have been switched off meanwhile
            self._transcript.update(turn, outcome=Outcome.ALLOWED if is_whole else Outcome.UNATTENDED)
        return allowed is not None

    async def _run_call(self, call: Call, page: Observation, clearance: _Clearance) -> Effect:
        attended = self.guard.unattended_on is None
        if call.name == "done":
            return Effect("task ended", "the task had ended", answer=call.response)
        if call.name == "give_up":
            return Effect("task given up", "the task had ended", gives_up=call.reason)
        if call.name == "wait":
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._dialogue.inbox.interruption(), call.seconds)
                return Effect(f"waited until {STEPPED_IN}", STEPPED_IN)
            return Effect(f"waited {call.seconds:g} s")
        if call.name == "ask_user":
            if attended:
                return Effect("asked the user", "the user was asked", request=call.question, is_question=True)
            return _failed("nobody is there to ask; go on without, or end the task and say why")
        files = {file.name: file for file in self._job.files}
        if call.name == "upload" and call.file not in files:
            return replace(_refused("only files that the user attached to the task can be uploaded"), drops_rest=FAILED)

        if refusal := self._recheck_switches(call, page):
            return refusal
        file = files[call.file] if call.name == "upload" else None
        performed = await self._browser.perform(
            call, clearance.sites, file, blocked=self._unseen_sites(), dialog=page.dialog, as_seen=clearance.as_seen
        )
        self._transcript.visit(performed.url)
        dropped = {"failed": FAILED, "moved": "the page had changed"}.get(performed.result)
        effect = Effect(performed.feedback, dropped, status=performed.status or infer_status(performed.feedback))
        if performed.changed:
            return self._note_not_run(call, effect)
        if clearance.sites is not None and effect.status == CallStatus.OFF_SITE:
            self._autopilot.was_fenced(call)
        if not performed.wants_file:
            return effect
        if attended and not files:
            feedback = f"{effect.feedback}; the user was asked to choose it"
            return replace(effect, feedback=feedback, request=CHOOSE_A_FILE)
        return replace(effect, feedback=f"{effect.feedback}; {'give it with upload' if files else 'none is attached'}")
