"""Keeps a practising browser from changing anything on a live site."""

import contextlib
from collections.abc import Collection

from playwright.async_api import BrowserContext, Error, Route, WebSocketRoute

from backseat_shared.sites import covers, site_of

READING = ("GET", "HEAD", "OPTIONS")
NO_CONTENT = 204


class ReadOnly:
    def __init__(self, writable: Collection[str]) -> None:
        self._writable = writable
        self.forms_stopped = 0

    def _is_read_only(self, url: str) -> bool:
        site = site_of(f"http{url.removeprefix('ws')}" if url.startswith("ws") else url)
        return site is not None and not any(covers(rule, site) for rule in self._writable)

    async def enforce(self, context: BrowserContext) -> None:
        """Blocks writing requests and WebSockets to all but the writable sites, in every tab, frame and worker."""
        await context.route(self._is_read_only, self._block_writes)
        await context.route_web_socket(self._is_read_only, self._hang_up)

    async def _block_writes(self, route: Route) -> None:
        with contextlib.suppress(Error):  # its page has gone
            if route.request.method in READING:
                await route.continue_()
            elif route.request.is_navigation_request():
                self.forms_stopped += 1
                await route.fulfill(status=NO_CONTENT)  # which leaves the page as it is, where an abort would not
            else:
                await route.abort("blockedbyclient")

    @staticmethod
    async def _hang_up(socket: WebSocketRoute) -> None:
        """Closes a WebSocket, since no one can tell which of its messages would write."""
        with contextlib.suppress(Error):
            await socket.close()
