"""The simulated user at the side panel. They know only what the panel is told, and press its real buttons."""

import asyncio
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from playwright.async_api import Page

from backseat_backend.agent.loop import AgentLoop
from backseat_shared.protocol.messages import Status
from backseat_shared.tables import Turn

ALLOW, REJECT, STOP = "Allow", "Reject", "Stop"
Critic = Callable[[Turn], str]
"""Answers a proposal with one of those buttons, or with a remark."""

_ENDED = ("done", "failed", "stopped")
_PATIENCE_SECONDS = 120

_NEXT_STATUS = """([phases, skipped]) => new Promise((resolve, reject) => {
  const port = chrome.runtime.connect();
  port.onDisconnect.addListener(() => reject(new Error("The extension's worker went away.")));
  port.onMessage.addListener(({ status }) => {
    if (!status || !phases.includes(status.phase)) return;
    if ([status.episode_id, status.offer?.id, status.proposal?.id].some((id) => skipped.includes(id))) return;
    port.disconnect();
    resolve(status);
  });
})"""


@dataclass
class Conversation:
    """What the user was asked during one task."""

    offers: list[str] = field(default_factory=list)
    stopped_for: str = ""


class PanelUser:
    def __init__(self, panel: Page) -> None:
        self._panel = panel

    async def _wait_for(self, phases: tuple[str, ...], skipped: list[str]) -> Status:
        """Waits for one of the phases, in a task and with an offer or a proposal whose ids are not skipped."""
        return Status.model_validate(await self._panel.evaluate(_NEXT_STATUS, [[*phases], skipped]))

    async def _press(self, name: str, within: str = "body") -> None:
        await self._panel.locator(within).get_by_role("button", name=name, exact=True).first.click()

    async def begin_teaching(self, sentence: str, earlier_episodes: list[str]) -> None:
        await self._panel.get_by_label("What should it do").fill(sentence)
        await self._panel.get_by_role("button", name="Teach it").click()
        await asyncio.wait_for(self._wait_for(("user",), earlier_episodes), _PATIENCE_SECONDS)

    async def end_teaching(self, is_finished: bool = True) -> Status:
        status = await self._wait_for(("thinking", "user", "paused", *_ENDED), [])
        if status.phase not in _ENDED:
            await self._press("Finish" if is_finished else "Stop")
        return await asyncio.wait_for(self._wait_for(_ENDED, []), _PATIENCE_SECONDS)

    async def give_thumb_up(self) -> None:
        await self._panel.locator(".review").get_by_role("button", name="Yes").click()
        await self._panel.get_by_text(re.compile("It is now a routine|No routine was made")).wait_for()

    async def rate(self, is_good: bool) -> None:
        await self._press(name := "Yes" if is_good else "No", ".review")
        await self._panel.locator(".review").get_by_role("button", name=name, exact=True, pressed=True).wait_for()

    async def _answer(self, answer: str, conversation: Conversation) -> None:
        if answer == STOP:
            conversation.stopped_for = "The user gave up."
        elif answer in (ALLOW, REJECT):
            await self._press(answer)
        else:
            await self._panel.get_by_label("Remark", exact=True).fill(answer)
            await self._panel.keyboard.press("Enter")

    async def supervise(
        self,
        loop: AgentLoop,
        meant: Collection[str],
        conversation: Conversation,
        trusts_the_model: bool = False,
        critic: Critic | None = None,
    ) -> None:
        """Says Yes only to a sentence that is meant, and allows whatever a routine proposes, without judging it.

        Returns when the task is to be stopped: a model that they do not trust proposes something, or
        the task is handed to the user.
        """
        answered: list[str] = []
        while not conversation.stopped_for:
            status = await self._wait_for(("proposing", "paused", "user"), answered)
            if status.episode_id != loop.transcript.episode.id:
                answered.append(status.episode_id)
            elif status.offer:
                answered.append(status.offer.id)
                conversation.offers.append(status.offer.sentence)
                await self._press("Yes" if status.offer.sentence.split() in map(str.split, meant) else "No", "footer")
            elif status.proposal and critic:
                answered.append(status.proposal.id)
                await self._answer(critic(loop.transcript.turns[-1]), conversation)
            elif critic and status.phase == "user":  # asked to show, they want the guess
                await self._press("Hand back")
                await self._wait_for(("thinking", "proposing", "paused", *_ENDED), [])
            elif status.proposal and (status.proposal.routine or trusts_the_model):
                answered.append(status.proposal.id)
                await self._press("Allow")
            elif status.proposal:
                conversation.stopped_for = f"The model proposed: {'; '.join(status.proposal.lines)}"
            else:
                conversation.stopped_for = f"Handed to the user: {status.note}"
