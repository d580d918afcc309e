"""The agent loop: observe, think, propose, act, with the user free to step in at any point."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from backseat_backend.agent.browser import DISCONNECTED, Browser, BrowserLost, View
from backseat_backend.agent.correction import Correction
from backseat_backend.agent.guard import Guard
from backseat_backend.agent.inbox import Inbox, interrupts, is_control
from backseat_backend.agent.transcript import Transcript
from backseat_backend.agent.wording import describe
from backseat_backend.policy.base import Policy, Reply, Respond
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Acted, Allowed, Phase, Proposal, Remarked, Status, UserEvent
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Actor, Episode, EpisodeStatus, Outcome, Turn

log = logging.getLogger(__name__)

FINAL_PHASES: dict[EpisodeStatus, Phase] = {
    EpisodeStatus.DONE: "done",
    EpisodeStatus.FAILED: "failed",
    EpisodeStatus.STOPPED: "stopped",
}


@dataclass(frozen=True)
class Job:
    task: str
    max_turns: int
    tab_id: int | None = None
    """None for the browser's active tab."""
    guard: Guard = field(default_factory=Guard)
    on_turn: Callable[[Turn], None] = lambda turn: None
    """Called after each turn that the agent has performed."""


class Stopped(Exception):
    """The user stopped the task."""


class AgentLoop:
    """Runs one episode."""

    def __init__(self, browser: Browser, store: Store, policy: Policy, job: Job) -> None:
        self._browser, self._policy, self._job = browser, policy, job
        self._inbox = Inbox()
        self._phase: Phase = "thinking"
        self.transcript = Transcript(store, Episode(task=job.task, model=policy.name, profile=browser.profile))
        self._work = asyncio.create_task(self._run())
        self.finished: asyncio.Task[Transcript] = asyncio.create_task(self._conclude())

    def deliver(self, event: UserEvent) -> None:
        # While the user drives, a stop waits its turn, so that what they did just before it is kept.
        if is_control(event, "stop") and self._phase != "user" and not self._inbox.interrupted:
            self.stop()
        else:
            self._inbox.put(event)

    def stop(self) -> None:
        self._work.cancel()

    def disconnected(self) -> None:
        self._inbox.close(BrowserLost(DISCONNECTED))

    async def _conclude(self) -> Transcript:
        episode = self.transcript.episode
        try:
            self.transcript.end(EpisodeStatus.DONE, answer=await self._work)
        except (Stopped, asyncio.CancelledError):
            self.transcript.end(EpisodeStatus.STOPPED)
        except BackseatError as error:
            self.transcript.end(EpisodeStatus.FAILED, error=str(error))
        except Exception as error:
            log.exception("The task hit a bug.")  # and must still end, or the tab would stay attached
            self.transcript.end(EpisodeStatus.FAILED, error=f"Internal error: {error!r}")
        await self._show(FINAL_PHASES[episode.status], note=episode.answer or episode.error or "")
        return self.transcript

    async def _run(self) -> str:
        """Returns the answer given to `done`."""
        respond = await self._policy.begin()
        await self._browser.attach(self._job.tab_id, self._job.guard.unattended_on)
        await self._show("thinking")
        view = await self._browser.observe()
        turns_left = self._job.max_turns
        while turns_left:
            turn = await self._think(respond, view)
            turns_left -= turn is not None
            if turn and turn.outcome == Outcome.MALFORMED:
                self._job.on_turn(turn)
                continue
            if turn is None or not await self._approved(turn):
                view = await self._yield_to_user(turn, view)
                continue
            started = time.monotonic()
            answer = await self._perform(turn, view)
            if answer is None or len(turn.feedback) > 1:
                view = await self._browser.observe()
            turn.seconds += time.monotonic() - started
            self.transcript.set_next_state(turn, view)
            self._job.on_turn(turn)
            if answer is not None:
                return answer
        raise BackseatError(f"The task was not finished in {self._job.max_turns} turns.")

    async def _show(self, phase: Phase, turn: Turn | None = None, note: str = "") -> None:
        self._phase = phase
        episode = self.transcript.episode
        proposal = Proposal(id=turn.id, calls=turn.calls, lines=[*map(describe, turn.calls)]) if turn else None
        await self._browser.send(
            Status(
                episode_id=episode.id,
                task=episode.task,
                phase=phase,
                proposal=proposal,
                log=self.transcript.log(),
                note=note,
            )
        )

    async def _think(self, respond: Respond, view: View) -> Turn | None:
        """None if the user stepped in first, which makes the reply stale."""
        await self._show("thinking")
        if self._inbox.interrupted:
            return None
        started = time.monotonic()
        thinking: asyncio.Future[Reply] = asyncio.ensure_future(respond(self.transcript.context(view)))
        interruption = asyncio.create_task(self._inbox.interruption())
        try:
            racing: list[asyncio.Future[Any]] = [thinking, interruption]
            await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
        finally:
            thinking.cancel()
            interruption.cancel()
        if interruption.done():
            return interruption.result()
        reply = thinking.result()
        columns = {**reply.record, "calls": reply.calls, "seconds": time.monotonic() - started}
        if reply.malformed:
            columns |= {"outcome": Outcome.MALFORMED, "feedback": [f"failed: {reply.malformed}"]}
        return self.transcript.add(self._policy.actor, view, **columns)

    async def _approved(self, turn: Turn) -> bool:
        """An approval covers this one proposal, once. Any other answer is left in the inbox."""
        if self._job.guard.unattended_on is not None:
            self.transcript.update(turn, outcome=Outcome.UNATTENDED)
            return True
        await self._show("proposing", turn)
        while not interrupts(await self._inbox.peek()):
            event = await self._inbox.get()
            if isinstance(event, Allowed) and event.proposal_id == turn.id:
                self.transcript.update(turn, outcome=Outcome.ALLOWED)
                return True
        return False

    async def _perform(self, turn: Turn, view: View) -> str | None:
        """Runs the calls in order, until one fails or leaves the page. Returns the answer if `done` ran."""
        await self._show("acting", turn)
        answer = dropped = None
        for call in turn.calls:
            if self._inbox.interrupted:
                dropped = dropped or "the user stepped in"
            if dropped:
                feedback = f"not done: {dropped}"
            elif call.name == "done":
                answer, feedback, dropped = call.response, "task ended", "the task had ended"
            else:
                feedback, dropped = await self._call(call, view)
            self.transcript.update(turn, feedback=[*turn.feedback, feedback])
        return answer

    async def _call(self, call: Call, view: View) -> tuple[str, str | None]:
        """The feedback, and a reason to drop the turn's remaining calls if there is one."""
        if refusal := self._job.guard.refusal(call, view.observation):
            return f"refused: {refusal}", "an earlier call was refused"
        if call.name == "wait":
            await asyncio.sleep(call.seconds)
            return f"waited {call.seconds:g} s", None
        performed = await self._browser.perform(call)
        reasons = {"failed": "an earlier call failed", "moved": "the page had changed"}
        return performed.feedback, reasons.get(performed.result)

    async def _yield_to_user(self, proposal: Turn | None, view: View) -> View:
        """Follows the user until they let the agent go on. Returns the page as they left it."""
        correction = Correction(self.transcript, proposal, view)
        try:
            while await self._follow(await self._inbox.get(), correction, proposal):
                pass
            await self._show("thinking")
            view = await self._browser.observe()
            correction.saw(view)
        finally:
            correction.close()
        if proposal and proposal.next_observation is None:
            self.transcript.set_next_state(proposal, view)
        return view

    async def _follow(self, event: UserEvent, correction: Correction, proposal: Turn | None) -> bool:
        """Takes in one event, and says whether the agent must still wait."""
        if is_control(event, "stop"):
            raise Stopped
        if isinstance(event, Acted):
            correction.add(event)
            await self._show("user")
            if not self._inbox.interrupted:
                correction.saw(await self._browser.observe())
        elif is_control(event, "take_over"):
            await self._show("user")
        elif is_control(event, "pause"):
            correction.close()
            await self._show("paused")
        elif isinstance(event, Remarked):
            correction.close()
            if proposal and self._phase == "proposing":
                rejected = ["not done: the user objected"] * len(proposal.calls)
                self.transcript.update(proposal, outcome=Outcome.REJECTED, feedback=rejected)
            self.transcript.add(Actor.USER, None, remark=event.text, outcome=Outcome.NOTED)
            if self._phase != "paused":
                return False
            await self._show("paused")
        return not is_control(event, "resume" if self._phase == "paused" else "hand_back")
