"""Takes a browser off the network, and hands each of its requests to a fence.

Its proxy is a port on which nothing listens, so a request that interception misses goes nowhere. That holds for
WebSockets, WebRTC, prefetches and reports, and for all requests should this process die.
"""

import asyncio
import base64
import contextlib
import socket
from collections.abc import AsyncIterator, Iterator
from typing import Any, Protocol

from playwright.async_api import BrowserContext, CDPSession, Error

from backseat_backend.rollout.fence.requests import Request
from backseat_shared.routines.approval import Response


class Fence(Protocol):
    async def answer(self, request: Request) -> Response | None:
        """Returns the response, or None to make the request fail."""


@contextlib.contextmanager
def offline_flags(own_port: int) -> Iterator[list[str]]:
    """Yields the flags of a Chromium that reaches only our own server. The dead port is held, so nobody can take it."""
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        yield [
            f"--proxy-server=http://127.0.0.1:{dead.getsockname()[1]}",
            f"--proxy-bypass-list=<-loopback>;ws://127.0.0.1:{own_port}",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        ]


def _request_of(paused: dict[str, Any], is_in_frame: bool) -> Request:
    own = paused["request"]
    entries = [each.get("bytes") for each in own.get("postDataEntries", [])]
    is_told = None not in entries and (entries or not own.get("hasPostData"))
    body = b"".join(map(base64.b64decode, entries)) if is_told else None
    headers = {name.lower(): value for name, value in own["headers"].items()}
    is_idle = "sec-purpose" in headers or "purpose" in headers or headers.get("accept") == "text/event-stream"
    kind = "Prefetch or stream" if is_idle else paused["resourceType"]  # which calls both an XHR or a Fetch
    return Request(own["method"], own["url"], kind, headers, body, is_in_frame)


class Interception:
    def __init__(self, session: CDPSession) -> None:
        self.fence: Fence | None = None
        """With none, every request fails."""
        self._session = session
        self._open: set[asyncio.Task[None]] = set()
        session.on("Fetch.requestPaused", self._on_paused)

    def _on_paused(self, paused: dict[str, Any]) -> None:
        task = asyncio.create_task(self._settle(paused, self.fence))
        self._open.add(task)
        task.add_done_callback(self._open.discard)

    async def _is_in_frame(self, paused: dict[str, Any]) -> bool:
        """A tab's target has the id of its top frame."""
        targets = (await self._session.send("Target.getTargets"))["targetInfos"]
        return all(each["type"] != "page" for each in targets if each["targetId"] == paused["frameId"])

    async def _settle(self, paused: dict[str, Any], fence: Fence | None) -> None:
        own = {"requestId": paused["requestId"]}
        with contextlib.suppress(Error):  # its page has gone
            is_in_frame = paused["resourceType"] == "Document" and await self._is_in_frame(paused)
            response = await fence.answer(_request_of(paused, is_in_frame)) if fence else None
            if response is None:
                await self._session.send("Fetch.failRequest", {**own, "errorReason": "Aborted"})
                return
            own |= {"responseCode": response.status, "body": base64.b64encode(response.body).decode()}
            headers = [{"name": name, "value": value} for name, value in response.headers]
            await self._session.send("Fetch.fulfillRequest", {**own, "responseHeaders": headers, "responsePhrase": "-"})

    def close(self) -> None:
        self.fence = None
        for task in self._open:
            task.cancel()


@contextlib.asynccontextmanager
async def intercepting(context: BrowserContext) -> AsyncIterator[Interception]:
    """Intercepts on the browser's own target, which sees every tab, frame and worker, and each hop of a redirect."""
    assert context.browser is not None
    session = await context.browser.new_browser_cdp_session()
    with contextlib.closing(Interception(session)) as interception:
        await session.send("Fetch.enable", {"patterns": [{"urlPattern": f"{each}://*"} for each in ("http", "https")]})
        yield interception
