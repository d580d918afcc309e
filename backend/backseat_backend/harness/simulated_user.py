"""A simulated user. It has only what a person has: it reads the overlay, and uses the mouse and keyboard."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error, Page

from backseat_backend.agent.loop import AgentLoop
from backseat_backend.episode.transcript import Transcript

POLL_SECONDS = 0.1
PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class _Node:
    role: str
    name: str
    node_id: int


class SimulatedUser:
    """Reads the overlay as a screen reader does, since page script cannot look into its closed shadow root."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self._session: CDPSession | None = None

    async def _send(self, method: str, **params: Any) -> Any:
        self._session = self._session or await self.page.context.new_cdp_session(self.page)
        return await self._session.send(method, params)

    async def _read_bar(self) -> list[_Node]:
        try:
            nodes = {node["nodeId"]: node for node in (await self._send("Accessibility.getFullAXTree"))["nodes"]}
        except Error:
            if self.page.is_closed():
                raise
            return []  # in mid-navigation

        def plain(node: Any) -> _Node:
            role, name = (node.get(key, {}).get("value", "") for key in ("role", "name"))
            return _Node(role, name, node.get("backendDOMNodeId", 0))

        def below(node: Any) -> list[_Node]:
            children = [nodes[child] for child in node.get("childIds", []) if child in nodes]
            return [plain(node), *(each for child in children for each in below(child))]

        bars = [node for node in nodes.values() if (plain(node).role, plain(node).name) == ("region", "Backseat")]
        return below(bars[0]) if bars else []

    async def lines(self) -> list[str]:
        """Returns the lines of text that the overlay shows now."""
        return [node.name for node in await self._read_bar() if node.role == "StaticText"]

    async def sees(self, text: str) -> list[str]:
        """Waits until the overlay shows this text, and returns the lines that follow it."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while text not in (lines := await self.lines()):
                await asyncio.sleep(POLL_SECONDS)
        return lines[lines.index(text) + 1 :]

    async def proposal(self) -> list[str]:
        """Waits for the agent's proposal, and returns its steps as the overlay words them."""
        lines = await self.sees("Backseat wants to")
        return lines[: next(index for index, line in enumerate(lines) if line.startswith("Wrong?"))]

    async def _click(self, role: str, name: str) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not (found := [node for node in await self._read_bar() if (node.role, node.name) == (role, name)]):
                await asyncio.sleep(POLL_SECONDS)
        corners = (await self._send("DOM.getBoxModel", backendNodeId=found[0].node_id))["model"]["border"]
        await self.page.mouse.click(sum(corners[0::2]) / 4, sum(corners[1::2]) / 4)

    async def press(self, button: str) -> None:
        """Clicks one of the overlay's buttons, once it is there."""
        await self._click("button", button)

    async def remark(self, text: str) -> None:
        await self._click("textbox", "Remark")
        await self.page.keyboard.insert_text(text)
        await self.page.keyboard.press("Enter")

    async def supervise(self, loop: AgentLoop, answer: Callable[[list[str]], Awaitable[None]]) -> Transcript:
        """Calls `answer` with each proposal until the episode ends."""

        async def watch() -> None:
            while True:
                await answer(await self.proposal())

        watching = asyncio.create_task(watch())
        try:
            await asyncio.wait([watching, loop.finished], return_when=asyncio.FIRST_COMPLETED)
            if watching.done():
                watching.result()
        finally:
            watching.cancel()
            loop.stop()
        return await loop.finished
