"""The agent's client of a connected extension: it sends requests over the socket and awaits their answers."""

import asyncio
import base64
import binascii
from collections.abc import Awaitable, Callable, Collection
from typing import TypeVar

from backseat_backend.episode.job import Failed
from backseat_backend.episode.transcript import View
from backseat_shared.addresses import drop_masked_parameters
from backseat_shared.errors import BackseatError
from backseat_shared.protocol import messages
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.limits import check_screenshot
from backseat_shared.protocol.observation import Dialog
from backseat_shared.protocol.status import CallStatus
from backseat_shared.tables import new_id

ANSWER_SECONDS = 60
DISCONNECTED = "The browser disconnected."
UNKNOWN_FEEDBACK = "unknown: the connection was lost during this call; check the page before repeating it"

Expected = TypeVar("Expected", bound=messages.Answer)
Send = Callable[[messages.BackendMessage], Awaitable[None]]


class BrowserLost(Failed):
    """The task cannot go on in this browser. It is not the policy's failure."""

    def __init__(self, message: str) -> None:
        super().__init__("browser", message)


class Browser:
    """One browser profile's connection. It outlasts its socket: between `dropped` and `rejoined`, requests wait."""

    def __init__(self, profile: str, send: Send, features: Collection[str] = ()) -> None:
        self.profile, self.features = profile, features
        self.send = send
        self._waiting: dict[str, asyncio.Future[messages.Answer | None]] = {}
        self._reachable = asyncio.Event()
        self._reachable.set()
        self._closed = False

    async def attach(
        self,
        tab_id: int | None,
        sites: Collection[str] | None,
        blocked: Collection[str] = (),
        url: str | None = None,
        new_tab: bool = False,
    ) -> messages.Attached:
        fence = None if sites is None else sorted(sites)
        url = url and drop_masked_parameters(url)
        request = messages.Attach(id=new_id(), tab_id=tab_id, sites=fence, blocked=[*blocked], url=url, new_tab=new_tab)
        return await self._ask_until_answered(request, messages.Attached)

    async def observe(
        self, blocked: Collection[str] = (), wanted: Collection[str] = (), screenshot: bool = True
    ) -> View:
        request = messages.Observe(id=new_id(), blocked=[*blocked], wanted=sorted(wanted), screenshot=screenshot)
        answer = await self._ask_until_answered(request, messages.Observed)
        try:
            jpeg = base64.b64decode(answer.screenshot, validate=True) if answer.screenshot else None
            if jpeg:
                check_screenshot(jpeg)
        except binascii.Error as error:
            raise BrowserLost("The extension sent a broken screenshot.") from error
        except BackseatError as error:
            raise BrowserLost(str(error)) from error
        return View(answer.observation, jpeg)

    async def inspect(self, call: Call) -> messages.Inspected:
        return await self._ask_until_answered(messages.Inspect(id=new_id(), call=call), messages.Inspected)

    async def perform(
        self,
        call: Call,
        sites: Collection[str] | None = None,
        file: messages.Attachment | None = None,
        *,
        blocked: Collection[str] | None = None,
        dialog: Dialog | None = None,
        as_seen: bool = False,
    ) -> messages.Performed:
        """Runs a call in the page. It is never sent twice: without an answer, nobody knows whether it happened."""
        if call.name == "goto_url":
            call = call.model_copy(update={"url": drop_masked_parameters(call.url)})
        request = messages.Perform(
            id=new_id(),
            call=call,
            sites=None if sites is None else sorted(sites),
            file=file,
            blocked=None if blocked is None else [*blocked],
            dialog=dialog,
            as_seen=as_seen,
        )
        answer = await self._ask(request, messages.Performed)
        return answer or messages.Performed(
            request_id=request.id, feedback=UNKNOWN_FEEDBACK, result="failed", status=CallStatus.UNKNOWN
        )

    def receive(self, answer: messages.Answer) -> None:
        """Hands an answer to its request. One that nobody waits for, after a stop or a timeout, is dropped."""
        future = self._waiting.get(answer.request_id)
        if future is not None and not future.done():
            future.set_result(answer)

    def dropped(self) -> None:
        self._reachable.clear()
        for future in self._waiting.values():
            if not future.done():
                future.set_result(None)

    def rejoined(self, send: Send) -> None:
        self.send = send
        self._reachable.set()

    def close(self) -> None:
        self.dropped()
        self._closed = True
        self._reachable.set()

    async def _ask_until_answered(self, request: messages.Request, expected: type[Expected]) -> Expected:
        while (answer := await self._ask(request.model_copy(update={"id": new_id()}), expected)) is None:
            await self._reachable.wait()
        return answer

    async def _ask(self, request: messages.Request, expected: type[Expected]) -> Expected | None:
        """Sends a request and returns its answer, or None if the socket is closed or closes first."""
        if self._closed:
            raise BrowserLost(DISCONNECTED)
        if not self._reachable.is_set():
            return None
        future = self._waiting[request.id] = asyncio.get_running_loop().create_future()
        try:
            await self.send(request)
            async with asyncio.timeout(ANSWER_SECONDS):
                answer = await future
        except TimeoutError as error:
            raise BrowserLost(f"The page did not respond for {ANSWER_SECONDS} seconds.") from error
        finally:
            del self._waiting[request.id]
        if answer is None or isinstance(answer, expected):
            return answer
        raise BrowserLost(answer.reason if isinstance(answer, messages.Unable) else f"Unexpected {answer.type}.")
