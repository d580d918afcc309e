"""Decides who makes each turn of an episode: a routine that fits, then the model if it is sure, then the user.

With an endpoint, the model is `local_first.py`'s pair of the local one and the endpoint's.
"""

from dataclasses import dataclass, replace

from backseat_backend.episode.job import Failed, Job
from backseat_backend.episode.transcript import Transcript
from backseat_backend.matching.base import Matcher
from backseat_backend.policy.base import EndpointError, Policy, Reply, Respond, is_remote
from backseat_backend.policy.lessons import Adviser
from backseat_backend.policy.routine import RoutinePolicy, Stuck
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.protocol.messages import LessonCard
from backseat_shared.tables import Outcome


@dataclass(frozen=True)
class HandOver:
    """The user is to do the next step."""

    reason: str
    advice: str = ""
    """What the user can do, if that is not the usual."""


_NOT_SURE = HandOver(
    "I don't know this one. Show me?", "Do the next step and hand back, or hand back now for my guess."
)


class Cascade:
    def __init__(self, policy: Policy, transcript: Transcript, job: Job, matcher: Matcher) -> None:
        self._policy, self._transcript, self._job = policy, transcript, job
        self._adviser = Adviser(transcript, matcher) if job.lessons else None
        self._respond: Respond | None = None
        self._is_remote = is_remote(policy)
        self._handed_over_at: int | None = None
        self.routine: RoutinePolicy | None = None
        self.passed_over = ""
        """Why no routine runs, although the site has some."""
        self.is_unsure = False
        """Whether the last reply is a guess of the local model's."""

    @property
    def distrusts_the_model(self) -> bool:
        """Tells whether the model needs approval: a small one would guess at a task that nearly fits a routine."""
        return bool(self.passed_over or self.routine) and getattr(self._policy, "is_small", False)

    @property
    def lessons(self) -> list[LessonCard]:
        """The lessons that the calls of the last reply come from."""
        return self._adviser.behind if self._adviser else []

    async def begin(self) -> Respond:
        """Starts the model's episode. A task that a routine does never comes to this."""
        if self._respond is None:
            self._respond = await self._policy.begin()
            if is_remote(self._policy) != self._is_remote:
                raise BackseatError("The model has changed. Start the task again.")
        return self._respond

    async def respond(self, context: Context) -> Reply | HandOver:
        is_attended, self.is_unsure = self._job.guard.unattended_on is None, False
        if self.routine is None:
            if self.distrusts_the_model and not is_attended:
                raise Failed("gave up", f"{self.passed_over} The local model does not act here without approval.")
            return await self._ask_the_model(context)
        reply = await self._ask_the_routine(self.routine, context)
        if isinstance(reply, Reply):
            return reply
        if reply.step and not self.distrusts_the_model:
            hint = Hint(f"A routine for this task is stuck. Do its step, and it goes on. {reply.reason}")
            return await self._ask_the_model(context, hint)
        if not is_attended or self._handed_over_at == len(self._transcript.turns):
            raise Failed("gave up", reply.reason)
        self._handed_over_at = len(self._transcript.turns)
        return HandOver(f"{reply.reason} {self.routine.sent}")

    async def _ask_the_routine(self, routine: RoutinePolicy, context: Context) -> Reply | Stuck:
        last = next((turn for turn in reversed(self._transcript.turns) if not turn.remark), None)
        reply = routine.respond(context.observation)
        if isinstance(reply, Stuck):
            return reply
        if self._adviser and (amended := await self._adviser.amend(context, reply, by_routine=True)).calls:
            reply = amended
        if last and last.outcome == Outcome.REJECTED and last.routine and last.calls == reply.calls:
            return Stuck("You turned down the routine's step.", "Do what the user said instead")
        routine.amended_to(reply.calls)
        return reply

    async def _ask_the_model(self, context: Context, *hints: Hint) -> Reply | HandOver:
        respond = await self.begin()
        context = replace(context, hints=[*hints, *(await self._adviser.hints(context) if self._adviser else ())])
        self._refuse_to_send()
        try:
            reply = await respond(context)
        except EndpointError as error:
            if not self._job.may_go_on:
                raise
            return HandOver(f"{error} You can also hand back at once, to try it again.")
        reply = replace(reply, record={"hints": [*context.hints], **reply.record})
        reply = await self._adviser.amend(context, reply) if self._adviser else reply
        self.is_unsure = self._job.heeds_confidence and reply.is_sure is False
        if self.is_unsure and self._asks_to_be_shown(reply):
            self._handed_over_at = len(self._transcript.turns)
            return _NOT_SURE
        return reply

    def _asks_to_be_shown(self, guess: Reply) -> bool:
        """Tells whether to hand over in place of a guess. A user who has said what they want gets to see it."""
        turns = self._transcript.turns
        was_told = bool(guess.record["hints"] or (turns and turns[-1].remark))
        can_show = self._job.may_go_on and self._job.guard.unattended_on is None
        return can_show and not was_told and self._handed_over_at != len(turns)

    def _refuse_to_send(self) -> None:
        """Ends the task if a site that it has read may no longer be sent: the prompt would tell of its pages."""
        if self._is_remote:
            rules = self._transcript.store.sites.rules()
            for site in sorted(self._transcript.sites_read):
                if not rules.allow("send", [site]):
                    raise Failed("blocked", f"This task has read {site}, which may no longer be sent to an endpoint.")
