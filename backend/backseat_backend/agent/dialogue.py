"""The agent's side of working with the user: showing, asking, and following while they drive."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from backseat_backend.agent.browser import Browser
from backseat_backend.agent.correction import Correction, salvage
from backseat_backend.agent.inbox import Inbox, interrupts, is_control
from backseat_backend.agent.unlearned import note_on_unlearned
from backseat_backend.episode.job import Stopped
from backseat_backend.episode.transcript import Transcript, View, same_results
from backseat_backend.policy import lessons
from backseat_backend.wording import describe
from backseat_shared.prompt.steps import OBJECTED, USER_FEEDBACK, is_secret
from backseat_shared.protocol.calls import Call, Done, target_of
from backseat_shared.protocol.messages import (
    MAX_SENTENCE,
    Acted,
    Allowed,
    Blank,
    Chosen,
    Control,
    LessonCard,
    LogLine,
    Offer,
    Origin,
    Phase,
    Proposal,
    Remarked,
    Status,
    UserEvent,
)
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import CallStatus
from backseat_shared.tables import Actor, Outcome, Turn


def proposal_of(proposal_id: str, calls: Sequence[Call], warning: str = "", routine: str = "") -> Proposal:
    return Proposal(id=proposal_id, calls=[*calls], lines=[*map(describe, calls)], warning=warning, routine=routine)


def editable_values(calls: Sequence[Call], page: Observation) -> list[Blank]:
    """Returns the values that the user may change in a proposal: those for a listed field that holds no secret."""
    blanks = []
    for index, call in enumerate(calls):
        field = element_named(target_of(call), page)
        if field and call.name in ("write", "select") and not is_secret(call, page):
            value = call.message if call.name == "write" else call.option
            blanks.append(Blank(name=str(index), label=field.label or field.name, value=value, choices=field.options))
    return [each for each in blanks if len(each.value) <= MAX_SENTENCE]


class Dialogue:
    def __init__(
        self, browser: Browser, transcript: Transcript, look: Callable[[], Awaitable[View]], origin: Origin = "user"
    ) -> None:
        self._browser, self._transcript, self._look = browser, transcript, look
        self.inbox = Inbox()
        episode = transcript.episode
        self.status = Status(
            episode_id=episode.id, task=episode.task, phase="thinking", teaching=episode.taught, origin=origin
        )
        self.notice = ""
        """The page's notice, which is shown while there is no other note."""
        self._request = ""
        """The note shown while the user drives: the step that they are asked for, or what was not recorded."""
        self._unlearned = ""
        """Why the user's last remark or correction made no lesson."""
        self._sent_log: list[LogLine] = []
        self._cards: list[LessonCard] = []
        self._captured_at = 0 if not transcript.turns else -1

    async def show(
        self, phase: Phase, proposal: Proposal | None = None, note: str | None = None, offer: Offer | None = None
    ) -> None:
        if self._captured_at != self._transcript.user_changes:
            await asyncio.to_thread(self.capture_lessons)
        self._transcript.store.activity.mark(self.status.episode_id, phase in ("thinking", "acting"))
        await self.tell(phase, proposal, note, offer)

    def capture_lessons(self) -> None:
        """Stores the episode's lessons, for the next status to show. It is slow on a site with many."""
        self._captured_at = self._transcript.user_changes
        self._cards = lessons.captured(self._transcript)
        self._unlearned = note_on_unlearned(self._transcript)

    async def show_again(self, **changes: object) -> None:
        """Sends the whole status, to an extension that may have missed some of it."""
        await asyncio.to_thread(self.capture_lessons)
        self.status, self._sent_log = self.status.model_copy(update=changes | {"lessons": self._cards}), []
        await self._send()

    async def tell(
        self, phase: Phase, proposal: Proposal | None = None, note: str | None = None, offer: Offer | None = None
    ) -> None:
        """Shows the phase without touching the disk."""
        if phase != "user" and not self.status.teaching:
            self._request = ""
        if note is None:
            note = self._request or self._unlearned or self.notice
        changes = {"phase": phase, "proposal": proposal, "note": note, "offer": offer}
        asking = self.status.asking and phase == "paused"
        shown = {"asking": asking, "log": self._transcript.log(), "lessons": self._cards}
        self.status = self.status.model_copy(update=changes | shown | {"usage": self._transcript.usage})
        await self._send()

    async def _send(self) -> None:
        """Sends the status without the log lines that the extension has, so that it does not grow with the task."""
        log, known = self.status.log, 0
        if "log_from" in self._browser.features:
            changed = (n for n, (old, new) in enumerate(zip(self._sent_log, log, strict=False)) if old is not new)
            known = next(changed, min(len(log), len(self._sent_log)))
        self._sent_log = log
        await self._browser.send(self.status.model_copy(update={"log": log[known:], "log_from": known}))

    async def propose(self, proposal: Proposal) -> Allowed | None:
        """Shows a proposal and returns its approval, which covers it once. Any other answer stays in the inbox."""
        await self.show("proposing", proposal)
        while not interrupts(await self.inbox.peek()):
            event = await self.inbox.get()
            if isinstance(event, Allowed) and event.proposal_id == proposal.id:
                return event
        return None

    async def offer(self, offer: Offer, note: str = "") -> Chosen | None:
        """Asks whether that routine is meant. If the user does something else instead, it is left in the inbox."""
        await self.show("paused", note=note, offer=offer)
        while not interrupts(event := await self.inbox.peek()) or is_control(event, "pause"):
            await self.inbox.get()
            if isinstance(event, Chosen) and event.offer_id == offer.id:
                return event
        return None

    async def ask_to_show(self, reason: str, advice: str = "") -> None:
        """Gives the user the wheel, for a step that no policy can take. What they do is recorded."""
        self._request = f"{reason} {advice or 'Do what is missing and hand back, or stop the task.'}"
        await self.show("user")

    async def hand_over(self, note: str, view: View, *, asking: bool = False) -> View:
        """Pauses until the user resumes, or answers. What they do meanwhile is not watched, and teaches nothing."""
        self.status = self.status.model_copy(update={"asking": asking})
        await self.show("paused", note=note)
        return await self.follow(None, view)

    async def follow(self, proposal: Turn | None, view: View) -> View:
        """Follows the user until they let the agent go on. Returns the page as they left it."""
        correction = Correction(self._transcript, proposal, view)
        try:
            while await self._handle_event(await self.inbox.get(), correction, proposal):
                pass
            await self.show("thinking")
            view = await self._look()
            correction.saw(view)
        finally:
            correction.close()
        if proposal and proposal.next_observation is None:
            self._transcript.set_next_state(proposal, view)
        return view

    async def record(self, view: View) -> None:
        """Teach mode: follows the user until they finish, and ends their demonstration with `done`."""
        correction = Correction(self._transcript, None, view)
        await self.show("user")
        try:
            while not is_control(event := await self.inbox.get(), "hand_back"):
                if not await self._handle_event(event, correction, None):
                    correction.saw(await self._look())
                    await self.show("user")
            correction.saw(view := await self._look())
        finally:
            correction.close()
        if not view.observation.selection and not any(t.outcome == Outcome.SHOWN for t in self._transcript.turns):
            raise Stopped("Nothing was recorded that Backseat could learn from.")
        self._transcript.add(Actor.USER, view, outcome=Outcome.SHOWN, **same_results([Done()], USER_FEEDBACK))

    def salvage(self) -> Control | None:
        """Records what the user did that the episode ended too soon to take in. Returns their stop, if there is one."""
        salvage(self._transcript, events := self.inbox.drain())
        return next((event for event in events if isinstance(event, Control) and event.action == "stop"), None)

    def _turn_down(self, proposal: Turn | None, correction: Correction) -> None:
        correction.close()
        if proposal and self.status.phase == "proposing":
            objected = same_results(proposal.calls, OBJECTED, CallStatus.OBJECTED)
            self._transcript.update(proposal, outcome=Outcome.REJECTED, **objected)

    async def _handle_event(self, event: UserEvent, correction: Correction, proposal: Turn | None) -> bool:
        """Takes in one event, and says whether the agent must still wait."""
        if isinstance(event, Control) and event.action == "stop":
            raise Stopped(event.reason)
        if isinstance(event, Acted):
            correction.add(event)
            await self.show("user")
            if not self.inbox.interrupted:
                correction.saw(await self._look())
        elif isinstance(event, Control) and event.action == "missed" and self.status.phase != "paused":
            self._request = event.reason
            await self.show("user")
        elif is_control(event, "take_over") and self.status.phase != "paused":
            await self.show("user")
        elif isinstance(event, Control) and event.action == "pause":
            correction.close()
            await self.show("paused", note=event.reason)
        elif is_control(event, "reject") and self.status.phase not in ("user", "paused"):
            self._turn_down(proposal, correction)
            return False
        elif isinstance(event, Remarked):
            self._turn_down(proposal, correction)
            self._transcript.add(Actor.USER, None, remark=event.text, outcome=Outcome.NOTED, events=[event.id])
            if self.status.phase != "paused" or self.status.asking:
                return False
            await self.show("paused", note=self.status.note)
        return not is_control(event, "resume" if self.status.phase == "paused" else "hand_back")
