"""Runs a turn's calls in order, each past the guard and, where it must be, past the user."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from backseat_backend.agent.autopilot import LOOKING, Autopilot, Concern
from backseat_backend.agent.browser import UNKNOWN_FEEDBACK, Browser
from backseat_backend.agent.dialogue import Dialogue, proposal_of
from backseat_backend.agent.ending import objection
from backseat_backend.agent.job import Job
from backseat_backend.agent.transcript import Transcript
from backseat_backend.policy.routine import RoutinePolicy
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Allowed, Proposal
from backseat_shared.protocol.observation import Observation
from backseat_shared.store.tables import Outcome, Turn

STEPPED_IN = "the user stepped in"
FAILED = "an earlier call failed"
CHOOSE_A_FILE = "The page asks for a file. Choose it yourself, then resume."
DONE_REFUSALS = 2
"""After so many in a row the task ends unfinished: a small model says `done` again whatever it is told."""


@dataclass(frozen=True)
class Effect:
    """What came of one call."""

    feedback: str
    drops_rest: str | None = None
    """Why the turn's remaining calls are not run."""
    answer: str | None = None
    """The task is done."""
    request: str | None = None
    """The user is needed for this."""
    is_question: bool = False
    gives_up: str | None = None
    """The task ends unfinished, for this reason."""


class Performer:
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
        self._autopilot = Autopilot(transcript.store.sites, browser.profile)
        self.guard = job.guard
        self.blocked: Collection[str] = ()
        self._unseen_sites = unseen_sites or (lambda: self.blocked)
        self.routine: RoutinePolicy | None = None
        """The one that made the running turn."""
        self.always_asks = False
        """Autopilot does not cover the running turn."""
        self._glance, self._refused_dones = glance, 0
        # The user's answer for the running turn, and the index of the first call that it does not cover.
        self._allowed: tuple[Allowed, int] | None = None

    async def run(self, turn: Turn, calls: Sequence[Call], page: Observation) -> Effect | None:
        """The effect of the last call that ran, or None if the user stepped in before the first.

        `calls` are the turn's, with any secret unmasked.
        """
        self._allowed = None
        last = None
        for index, call in enumerate(calls):
            if last and last.drops_rest:
                feedback = f"not done: {last.drops_rest}"
            elif effect := await self._step(turn, index, call, page):
                last, feedback = effect, effect.feedback
            elif index == 0 and turn.outcome == Outcome.OPEN:
                return None
            else:
                last = Effect(feedback := f"not done: {STEPPED_IN}", STEPPED_IN)
            self._transcript.update(turn, feedback=[*turn.feedback, feedback])
        return last

    async def _step(self, turn: Turn, index: int, call: Call, page: Observation) -> Effect | None:
        """None if the user stepped in."""
        refusal = self._refusal(call, page)
        cleared = None if refusal else await self._clear(turn, index, call, page)
        if self._dialogue.inbox.interrupted:
            return None
        if turn.outcome == Outcome.OPEN:
            self._transcript.update(turn, outcome=Outcome.UNATTENDED)
        if refusal:
            return refusal
        if isinstance(cleared, Effect):
            return cleared
        if self._dialogue.status.phase != "acting":
            await self._dialogue.show("acting", self._proposal(turn.id, turn.calls))
        started = time.monotonic()
        is_stale = index > 0 or self._allowed is not None
        effect = await (
            self._call_for(self.routine, call, cleared, is_stale) if self.routine else self._call(call, cleared)
        )
        turn.seconds += time.monotonic() - started
        return effect

    def _refusal(self, call: Call, page: Observation) -> Effect | None:
        reason = self.guard.refusal(call, page, self._unseen_sites())
        if call.name == "write" and call.is_edit and "edit" not in self._browser.features:
            reason = "this extension would replace the whole text; reload it at chrome://extensions"
        if reason:
            return Effect(f"refused: {reason}", "an earlier call was refused")
        if call.name != "done":
            self._refused_dones = 0
        elif (
            self._job.vet_done
            and not self.routine
            and (reason := objection(call, self._job.task, self._transcript.turns, page))
        ):
            self._refused_dones += 1
            ending = f"The model said that it was done, but {reason}." if self._refused_dones >= DONE_REFUSALS else None
            return Effect(f"refused: {reason}; go on, or give up", "an earlier call was refused", gives_up=ending)
        return None

    def _proposal(self, proposal_id: str, calls: Sequence[Call], warning: str = "") -> Proposal:
        return proposal_of(proposal_id, calls, warning, self.routine.routine.name if self.routine else "")

    async def _call_for(self, routine: RoutinePolicy, call: Call, sites: set[str] | None, is_stale: bool) -> Effect:
        """The routine checks the page once more before a write, and is told what came of each call."""
        prepared = await routine.prepare(call, self._glance if is_stale else None)
        if isinstance(prepared, str):
            return Effect(f"failed: {prepared}", FAILED)
        if self._dialogue.inbox.interrupted:  # looking at the page has lifted the extension's own halt
            effect = Effect(f"not done: {STEPPED_IN}", FAILED)
        else:
            effect = await self._call(prepared, sites)
        has_failed = effect.drops_rest == FAILED
        routine.performed(call, "unknown" if effect.feedback == UNKNOWN_FEEDBACK else "failed" if has_failed else "ok")
        return effect

    async def _clear(self, turn: Turn, index: int, call: Call, page: Observation) -> set[str] | Effect | None:
        """Gets leave for a call. Returns the sites that it is fenced into, if any, or its failure.

        If the user gives no leave, what they did instead is in the inbox.
        """
        if self.guard.unattended_on is not None or call.name in ("ask_user", "give_up"):
            return None
        if self.routine and not self._is_allowed(index) and (sites := self.routine.leave_for(call)) is not None:
            return sites
        can_inspect = "inspect" in self._browser.features and (not self.always_asks or call.name in LOOKING)
        if not self._is_allowed(index) and not (can_inspect and self._autopilot.may_cover(page)):
            await self._ask(turn, index, Concern())
        if self._dialogue.inbox.interrupted or (self._is_allowed(index) and not self._is_allowed(index, alike=True)):
            return None
        inspected = await self._browser.inspect(call)
        if inspected.failure is not None:
            return Effect(f"failed: {inspected.failure}", FAILED)
        if not self._is_allowed(index):
            concern = self._autopilot.concern(call, inspected.hits, page)
            if concern is None:
                return self._autopilot.fence(call, inspected.hits, page)
            if not await self._ask(turn, index, concern):
                return None
            reached = [(hit.name, hit.likeness, hit.form) for hit in (await self._browser.inspect(call)).hits]
            if reached != [(hit.name, hit.likeness, hit.form) for hit in inspected.hits]:
                return Effect("failed: the page changed while the user was being asked", FAILED)
        if self._is_allowed(index, alike=True):
            self._autopilot.allow_alike(call, inspected.hits, page)
        return None

    def _is_allowed(self, index: int, *, alike: bool = False) -> bool:
        return self._allowed is not None and index < self._allowed[1] and (self._allowed[0].alike or not alike)

    async def _ask(self, turn: Turn, index: int, concern: Concern) -> bool:
        """A call with a warning is shown by itself, so that allowing it allows nothing after it."""
        end = index + 1 if concern.warning else len(turn.calls)
        is_whole = (index, end) == (0, len(turn.calls))
        proposal = self._proposal(turn.id if is_whole else f"{turn.id}.{index}", turn.calls[index:end], concern.warning)
        if allowed := await self._dialogue.propose(proposal):
            self._allowed = allowed, end
            self._transcript.update(turn, outcome=Outcome.ALLOWED if is_whole else Outcome.UNATTENDED)
        return allowed is not None

    async def _call(self, call: Call, sites: set[str] | None) -> Effect:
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
            return Effect("failed: nobody is there to ask; go on without, or end the task and say why", FAILED)
        files = {file.name: file for file in self._job.files}
        if call.name == "upload" and call.file not in files:
            return Effect("refused: only files that the user attached to the task can be uploaded", FAILED)

        performed = await self._browser.perform(call, sites, files[call.file] if call.name == "upload" else None)
        self._transcript.visit(performed.url)
        if sites is not None and performed.feedback.startswith("refused: that leads to another site"):
            self._autopilot.was_fenced(call)
        dropped = {"failed": FAILED, "moved": "the page had changed"}.get(performed.result)
        if not performed.wants_file:
            return Effect(performed.feedback, dropped)
        if attended and not files:
            return Effect(f"{performed.feedback}; the user was asked to choose it", dropped, request=CHOOSE_A_FILE)
        return Effect(f"{performed.feedback}; {'give it with upload' if files else 'none is attached'}", dropped)
