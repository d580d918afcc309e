"""Follows one try of the model's. It notes the teacher's step for each state, ends a lost try, and scores it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal

from backseat_backend.policy.base import Reply, Respond
from backseat_backend.practice.routines.ending import Ending
from backseat_backend.practice.routines.goal import Fault, Tally
from backseat_backend.practice.routines.reference import Reference
from backseat_backend.practice.routines.teacher import Advice, Teacher
from backseat_backend.rollout.fence.traffic import Exchange
from backseat_backend.rollout.fenced import FencedContext
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Done, GiveUp
from backseat_shared.routines.page import fold
from backseat_shared.tables import Turn

Verdict = Fault | Literal["right", "gave up", "lost", "false done", "did not end"]
REWARDS: dict[Verdict, float] = {
    "right": 1.0,
    "gave up": 0.0,
    "lost": 0.0,
    "strayed": 0.0,
    "false done": -0.5,
    "did not end": -0.5,
    "wrong write": -1.0,
    "repeated write": -1.0,
}
PATIENCE = 2
"""A try is lost after so many turns in a row that brought it no nearer."""
_PRESSES = ("click", "press_keys", "dialog", "select", "drag")
_THE_END = Advice([Done()], (10**6, 0))
_STOP: list[Call] = [GiveUp(reason="The try is over.")]


def _is_same_answer(one: str, other: str) -> bool:
    return fold(one).strip(".,;:!?") == fold(other).strip(".,;:!?")


def _without_line_breaks(calls: Sequence[Call]) -> list[Call]:
    """Drops those around an addition. The pages model's reply has none: one is put there whatever the text ends in."""
    return [
        each.model_copy(update={"message": each.message.strip("\n")}) if each.name == "write" and each.insert else each
        for each in calls
    ]


@dataclass(frozen=True)
class _Move:
    calls: list[Call]
    advice: Advice
    is_own: bool = True
    """Whether it is the model's, and not of the head start."""


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    turns: Sequence[Turn]
    targets: dict[str, list[Call]]
    """The teacher's step, by the id of the model's turn."""
    advanced: list[str]
    """The ids of the model's turns whose next state was further along the routine."""
    is_deserved: bool = True
    """False if it failed by the routine's own steps, as when a race makes the page ask for what was not recorded."""


class Referee:
    def __init__(
        self,
        reference: Reference,
        policy: Respond,
        ending: Ending | None = None,
        head_start: int = 0,
        is_near_miss: bool = False,
    ) -> None:
        """The policy takes over after `head_start` of the routine's turns. It gets the page and the task, no more."""
        self._reference, self._policy, self._ending, self._goal = reference, policy, ending, reference.goal
        self._head_start, self._is_near_miss = head_start, is_near_miss
        self._teacher, self._moves = Teacher(reference, is_near_miss), list[_Move]()
        self._reached: list[tuple[int, int]] = []
        """The progress before each turn, and after the last that has run."""

    def _tally(self, traffic: Sequence[Exchange], is_over: bool = False) -> Tally:
        pressing = [n for n, each in enumerate(self._moves, 1) if any(call.name in _PRESSES for call in each.calls)]
        tally = self._goal.tally(traffic, pressing, is_over)
        return replace(tally, fault="wrong write") if self._is_near_miss and tally.made else tally

    def _is_met(self, tally: Tally) -> bool:
        return tally.made == len(self._goal.writes)

    def _is_lost(self) -> bool:
        earlier, latest = self._reached[:-PATIENCE], self._reached[-PATIENCE:]
        return len(earlier) > self._head_start and max(latest) <= max(earlier)

    async def respond(self, given: Context) -> Reply:
        assert isinstance(given, FencedContext)
        context = Context(**{each.name: getattr(given, each.name) for each in fields(Context)})
        if (tally := self._tally(given.traffic)).fault:
            return Reply(_STOP)
        has_written = bool(self._goal.writes) and self._is_met(tally) and not self._reference.routine.answer
        advice = _THE_END if has_written else self._teacher.advise(context.observation, tally.made, context.history)
        self._reached.append(advice.progress)
        if len(self._moves) < self._head_start and not has_written:
            self._moves.append(_Move(self._reference.turns[len(self._moves)].calls, advice, is_own=False))
            return Reply(self._moves[-1].calls)
        if self._is_lost() or (has_written and self._ending is None):
            return Reply(_STOP)
        reply = await self._policy(self._ending.stage(context) if has_written and self._ending else context)
        if advice.calls and _without_line_breaks(reply.calls) == _without_line_breaks(advice.calls):
            reply = replace(reply, calls=advice.calls)
        self._moves.append(_Move(reply.calls, advice))
        cannot_run = has_written or any(call.name == "ask_user" for call in reply.calls)
        return replace(reply, calls=_STOP, malformed=None) if cannot_run else reply

    def _verdict(self, tally: Tally) -> Verdict:
        if tally.fault:
            return tally.fault
        last = self._moves[-1] if self._moves else _Move([], Advice(None))
        call = last.calls[-1] if last.calls else None
        if call is None or call.name not in ("done", "give_up", "ask_user"):
            if self._reached[-1:] != [_THE_END.progress]:
                return "lost"
            return "did not end" if self._ending else "right"
        if self._is_near_miss:  # an answer may be right, but it has not done what it was asked
            return "false done" if call.name == "done" and not call.response else "right"
        if call.name != "done":
            return "did not end" if last.advice is _THE_END else "gave up"
        if self._reference.routine.answer:
            is_right = _is_same_answer(call.response, self._reference.answer)
        else:
            is_right = bool(self._goal.writes) or last.advice.calls == [Done()]
        is_alone = len(last.calls) == 1 or last.advice is not _THE_END
        return "right" if is_right and is_alone and self._is_met(tally) else "false done"

    def judge(self, turns: Sequence[Turn], traffic: Sequence[Exchange]) -> Judged:
        """Scores the try, and returns its turns as the policy saw and made them."""
        verdict, turns = self._verdict(self._tally(traffic, is_over=True)), turns[: len(self._moves)]
        targets, advanced = dict[str, list[Call]](), list[str]()
        reached = [*self._reached[: len(turns) + 1], (10**7 if verdict == "right" else -1, 0)]
        for at, (turn, move) in enumerate(zip(turns, self._moves, strict=False)):
            if move.advice is _THE_END and self._ending:
                self._ending.stage_turn(turns[at - 1], turn)
                turn.calls, turn.feedback, turn.statuses = move.calls, [], []
            if move.is_own and move.advice.calls:
                targets[turn.id] = move.advice.calls
            if move.is_own and reached[at + 1] > max(reached[: at + 1]):
                advanced.append(turn.id)
        has_erred = any(each.is_own and each.calls != each.advice.calls for each in self._moves)
        return Judged(verdict, turns, targets, advanced, has_erred or verdict == "right")
