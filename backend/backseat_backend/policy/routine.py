"""The policy that replays a routine with no model. It checks each next state, and notes each write before sending."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from backseat_backend.episode.transcript import Transcript
from backseat_backend.policy.base import Reply
from backseat_backend.routines.describing import describe_step
from backseat_backend.routines.making import moves_of
from backseat_backend.routines.progress import Progress
from backseat_backend.routines.results import sent_by
from backseat_backend.routines.risks import has_turned_harmful
from backseat_backend.routines.searching import Search
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Done, GotoUrl
from backseat_shared.protocol.observation import Observation
from backseat_shared.protocol.status import ERRORS, REFUSALS, CallStatus
from backseat_shared.routines.expectations import holds_value, unmet, wrong_record
from backseat_shared.routines.grounding import Grounded, ground, is_filling
from backseat_shared.routines.page import Page
from backseat_shared.routines.places import read
from backseat_shared.routines.repair import repaired
from backseat_shared.routines.routine import Values
from backseat_shared.routines.rows import Missing
from backseat_shared.routines.templates import bind, fill
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.tables import Actor, Keep, Outcome, RoutineRun, RunState

Result = Literal["ok", "failed", "unknown"]
MAX_TRIES = 2
_TRIED = (Outcome.ALLOWED, Outcome.UNATTENDED)


@dataclass(frozen=True)
class Stuck:
    reason: str
    """Which step does not fit, and why."""
    step: str = ""
    """That step in words, as a hint for whoever takes over. Empty if a write is in doubt, and no model may go on."""


class RoutinePolicy:
    """Proposes the calls of one run of a routine, and keeps that run's record."""

    def __init__(
        self,
        transcript: Transcript,
        routine: Current,
        values: Values,
        key: str | None = None,
        *,
        same_ids: bool = False,
    ) -> None:
        """Begins the run. With `same_ids` it goes to its start page also from a like page of another record."""
        self._transcript, self._store, self.routine = transcript, transcript.store, routine
        self._progress = Progress(routine.body, values)
        self._has_begun, self._same_ids = False, same_ids
        self._turns_read = len(transcript.turns)
        self._page = Page(Observation.blank())
        self._proposed: list[tuple[Call, int | None]] = []
        """The calls of the last proposal, each with its step. One that only looks for a step has none."""
        self._replaced: list[int] = []
        self._written: tuple[int, Page] | None = None
        """The step whose next state is still to be seen, and the page before it."""
        self._is_unknown = False
        self._search, self._tries = Search(), Counter[int]()
        transcript.visit(routine.body.start)
        with transcript.stored() as is_stored:
            episode_id = transcript.episode.id if is_stored else None
            version = routine.version.number
            self._run = RoutineRun(routine_id=routine.id, episode_id=episode_id, version=version, key=key)
            self._store.routines.begin_run(self._run)

    # Proposing.

    def respond(self, observation: Observation) -> Reply | Stuck:
        self._page = page = Page(observation)
        self._proposed = []
        self._follow_others(page)
        stuck = self._check_the_last_write(page) or self._propose(page)
        return stuck or Reply([call for call, _ in self._proposed], record={"routine": self.routine.id})

    def _stuck(self, index: int, reason: str, *, is_final: bool = False) -> Stuck:
        planned = self._progress.plan[index]
        words = describe_step(bind(planned.step, self._progress.values_at(index)))
        return Stuck(f"Step {planned.number} ({words}) failed: {reason}.", "" if is_final else words)

    def _propose_only(self, call: Call | None) -> bool:
        self._proposed = [(call, None)] if call else []
        if call and call.name == "click":
            self._progress.first_page = self._progress.first_page or self._page.url
        return call is not None

    def _follow_others(self, page: Page) -> None:
        turns, self._turns_read = self._transcript.turns[self._turns_read :], len(self._transcript.turns)
        if others := [turn for turn in turns if turn.routine is None and turn.calls and turn.feedback]:
            moves = moves_of(others, self._store.events(self._transcript.episode.id))
            for index, before in self._progress.follow(moves, page):
                self._note_sent(index, before)
            self._search, self._has_begun = Search(), self._has_begun or bool(moves)
            self._tries.clear()

    def _check_the_last_write(self, page: Page) -> Stuck | None:
        if self._written is None:
            return None
        index, before = self._written
        if self._run.sending and not self._is_unknown:  # the call failed, which it may have done after it had sent
            if page.observation.sent_at <= before.observation.sent_at and page.url == before.url:
                self._written = None
                self._store.routines.note_run(self._run, sending=None)
                return None
            self._note_sent(index, before)
            self._progress.advance(index)
        if self._is_unknown:
            return self._stuck(index, "the browser was lost while it was being sent", is_final=True)
        if reason := unmet(self._progress.step(index).expects, self._progress.each_values(index), before, page):
            return None if self._propose_only(self._search.wait()) else self._stuck(index, reason, is_final=True)
        self._written, self._search = None, Search(self._progress.first_page)
        return None

    def _propose(self, page: Page) -> Stuck | None:
        progress = self._progress
        if self._proposed:
            return None
        has_tried = any(turn.routine and turn.outcome in _TRIED for turn in self._transcript.turns)
        if not (self._has_begun or has_tried or progress.join(page, same_ids=self._same_ids)):
            self._propose_only(GotoUrl(url=fill(self.routine.body.start, progress.values_at(0))))
            return None
        self._has_begun = True
        while not progress.is_finished and not self._proposed:
            index = progress.cursor
            if (missing := self._add_steps(page)) and not self._proposed and progress.cursor == index:
                if self._is_needless(index, page):
                    progress.advance(index)
                elif not self._propose_only(self._search.next_call(missing, page, may_leave=not progress.filled)):
                    return self._stuck(index, missing.reason)
        if not self._proposed:
            return self._finish(page)
        first = self._proposed[0][1]
        return None if first is None else self._check_failed_tries(first)

    def _check_failed_tries(self, index: int) -> Stuck | None:
        turns = self._transcript.turns
        results = zip(turns[-1].results, turns[-1].feedback, strict=True) if turns and turns[-1].routine else ()
        for status, feedback in results:
            if status in {*ERRORS, *REFUSALS, CallStatus.UNKNOWN}:
                self._tries[index] += 1
                call = self._progress.step(index).call
                is_final = status in REFUSALS or (call.name == "write" and call.is_edit)  # it may have half run
                is_stuck = is_final or self._tries[index] >= MAX_TRIES
                return self._stuck(index, feedback.partition(": ")[2]) if is_stuck else None
        return None

    def _is_needless(self, index: int, page: Page) -> bool:
        progress = self._progress
        if not progress.step(index).optional or index + 1 == len(progress.plan) or not progress.has_values(index + 1):
            return False
        following = ground(progress.step(index + 1), progress.values_at(index + 1), page, may_be_renamed=False)
        return isinstance(following, Grounded)

    def _ground(self, index: int, page: Page) -> Grounded | Missing:
        progress, step = self._progress, self._progress.step(index)
        if missing := progress.read_values(index, page):
            return missing
        if not progress.has_values(index):
            return Missing("a value that an earlier step reads is missing")
        is_on_track = progress.is_on_track(page)
        found = ground(step, progress.values_at(index), page, may_be_renamed=is_on_track)
        if isinstance(found, Missing):
            return found
        if found.is_renamed and found.element and has_turned_harmful(step, found.element.label):
            return Missing(f"its control now says “{found.element.label}”")
        if step.writes and not (is_on_track or page.observation.dialog):
            return Missing("this is not the page that it was shown on")
        reason = progress.objection(index, page) if step.writes else None
        return Missing(reason) if reason else found

    def _add_steps(self, page: Page) -> Missing | None:
        """Proposes the fields of this page, and the press that follows them."""
        progress = self._progress
        for index in progress.pending()[:MAX_CALLS_PER_TURN]:
            step = progress.step(index)
            if isinstance(found := self._ground(index, page), Missing):
                return found
            if step.checked is not None and found.element and holds_value(found.element, found.call, step.checked):
                if self._proposed:
                    break  # an earlier call of the proposal may yet change it
                progress.advance(index)
                continue
            self._proposed.append((found.call, index))
            if not is_filling(step) or step.expects.address != step.address:
                break
        return None

    def _finish(self, page: Page) -> Stuck | None:
        body, values = self.routine.body, self._progress.values_at(len(self._progress.plan))
        answer: str | Missing = ""
        if body.answer:
            reason = wrong_record(body.end_record, values, page)
            answer = Missing(reason) if reason else read(body.answer, values, page)
        if isinstance(answer, str):
            self._propose_only(Done(response=answer))
        elif not self._propose_only(self._search.next_call(answer, page, may_leave=True)):
            return Stuck(f"The answer was not found: {answer.reason}.", "Read the answer off the page")
        return None

    def amended_to(self, calls: Sequence[Call]) -> None:
        """Takes in a lesson's edits. A step whose call has gone is settled once a lesson's call has run."""
        gone = (index for call, index in self._proposed if not any(call is each for each in calls))
        self._replaced = [index for index in gone if index is not None]

    # Overseeing the executor.

    def _index_of(self, call: Call) -> int | None:
        return next((index for each, index in self._proposed if each is call), None)

    def leave_for(self, call: Call) -> set[str] | None:
        """Returns the sites to which the call may lead without the user's being asked, or None if they must be."""
        if not any(each is call for each, _ in self._proposed):
            return None
        is_granted = any(e.version.id == self.routine.version.id and e.is_granted for e in self._load_current())
        return sites_of(self.routine.body) if is_granted or call.name in ("wait", "scroll", "done") else None

    def _load_current(self) -> list[Current]:
        return self._store.routines.all(routine_id=self.routine.id)

    async def prepare(self, call: Call, glance: Callable[[], Awaitable[Observation]] | None) -> Call | str:
        """Returns the call to send, or why it must not be. `glance` is given if the page may have changed."""
        index = self._index_of(call)
        if index is None or not self._progress.step(index).writes:
            return call
        if self.routine.id not in {each.id for each in self._store.routines.usable(self.routine.row.site)}:
            raise BackseatError("The routine was deleted, or its site was switched off, while it ran.")
        page, fresh = self._page, call
        if glance:
            page = Page(await glance())
            found, before = self._ground(index, page), self._page.named(getattr(call, "target", None))
            if isinstance(found, Missing):
                return found.reason
            if before and found.element and found.element.label != before.label and found.is_renamed:
                return f"its control now says “{found.element.label}”"
            fresh = found.call
        self._written = index, page
        self._store.routines.note_run(self._run, sending=self._progress.plan[index].number)
        return fresh

    def performed(self, call: Call, result: Result) -> None:
        if (index := self._index_of(call)) is None:
            self._progress.settle(self._replaced if result == "ok" else [])
            return
        self._is_unknown |= result == "unknown" and self._run.sending is not None
        if result == "ok":
            if self._written:
                self._note_sent(*self._written)
            self._progress.advance(index)
            self._search = Search(self._progress.first_page)

    def _note_sent(self, index: int, before: Page) -> None:
        self._written = index, before
        sent = [*self._run.sent, self._progress.plan[index].number]
        self._store.routines.note_run(self._run, sending=None, sent=sent)

    # Ending.

    @property
    def sent(self) -> str:
        return sent_by(self._run)

    def close(self, *, is_checked: bool) -> str:
        """Ends the run. Returns what the user should know of it: what was sent, or that it was repaired."""
        self._store.routines.note_run(self._run, state=RunState.DONE if is_checked else self._run.ending)
        if not is_checked:
            return self.sent
        return "The routine was repaired. The dashboard can undo that." if self._repair() else ""

    def _repair(self) -> bool:
        """Stores a repaired version, if the user did or allowed each new step and marked none as for this once."""
        turns, episode_id = self._transcript.turns, self._transcript.episode.id
        is_unseen = any(t.actor != Actor.USER and not t.routine and t.outcome == Outcome.UNATTENDED for t in turns)
        if is_unseen or self._transcript.is_private or not self._progress.repairs:
            return False
        body = repaired(self.routine.body, self._progress.repairs)
        with self._transcript.stored() as is_stored:
            is_for_once = any(each.keep != Keep.ALWAYS for each in self._store.lessons.all(episode_id))
            is_current = [each.version.id for each in self._load_current()] == [self.routine.version.id]
            may_learn = self._store.sites.rules().allow("train", self._transcript.episode.sites)
            if body and is_stored and is_current and may_learn and not is_for_once:
                self._store.routines.revise(self.routine, body, episode_id)
                return True
        return False
