"""A connected extension, as the agent sees it: something to ask, and to tell."""

import asyncio
import base64
import binascii
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from backseat_shared.errors import BackseatError
from backseat_shared.protocol import messages
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Observation
from backseat_shared.store.tables import new_id

ANSWER_SECONDS = 60
DISCONNECTED = "The browser disconnected."

Expected = TypeVar("Expected", bound=messages.Answer)


class BrowserLost(BackseatError):
    """The task cannot go on in this browser. It is not the policy's failure."""


@dataclass(frozen=True)
class View:
    observation: Observation
    screenshot: bytes | None


class Browser:
    def __init__(self, profile: str, send: Callable[[messages.BackendMessage], Awaitable[None]]) -> None:
        self.profile = profile
        self.send = send
        self._waiting: dict[str, asyncio.Future[messages.Answer]] = {}
        self._closed = False

    async def attach(self, tab_id: int | None, sites: Collection[str] | None) -> None:
        request = messages.Attach(id=new_id(), tab_id=tab_id, sites=None if sites is None else sorted(sites))
        await self._ask(request, messages.Attached)

    async def observe(self) -> View:
        answer = await self._ask(messages.Observe(id=new_id()), messages.Observed)
        try:
            jpeg = base64.b64decode(answer.screenshot, validate=True) if answer.screenshot else None
        except binascii.Error as error:
            raise BrowserLost("The extension sent a broken screenshot.") from error
        return View(answer.observation, jpeg)

    async def perform(self, call: Call) -> messages.Performed:
        return await self._ask(messages.Perform(id=new_id(), call=call), messages.Performed)

    def receive(self, answer: messages.Answer) -> None:
        """An answer that nobody waits for any more, after a stop or a timeout, is dropped."""
        future = self._waiting.get(answer.request_id)
        if future is not None and not future.done():
            future.set_result(answer)

    def close(self) -> None:
        self._closed = True
        for request_id in self._waiting:
            self.receive(messages.Unable(request_id=request_id, reason=DISCONNECTED))

    async def _ask(self, request: messages.Request, expected: type[Expected]) -> Expected:
        if self._closed:
            raise BrowserLost(DISCONNECTED)
        future = self._waiting[request.id] = asyncio.get_running_loop().create_future()
        try:
            await self.send(request)
            answer = await asyncio.wait_for(future, ANSWER_SECONDS)
        except TimeoutError as error:
            raise BrowserLost(f"The page did not respond for {ANSWER_SECONDS} seconds.") from error
        finally:
            del self._waiting[request.id]
        if isinstance(answer, expected):
            return answer
        raise BrowserLost(answer.reason if isinstance(answer, messages.Unable) else f"Unexpected {answer.type}.")
