"""A headless browser with a server and a scratch store of its own, which can be killed whatever state it is in."""

import asyncio
import contextlib
import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from playwright.async_api import Page

from backseat_backend.envs import miniwob
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy.base import Policy
from backseat_backend.server.app import serving
from backseat_shared.store.store import Store
from backseat_shared.tables import new_id

MARK = "--backseat-throwaway"
"""A flag that Chromium ignores, by which its process is found."""
CLOSING_SECONDS = 20


class Sandbox:
    def __init__(self) -> None:
        self._stack, self._mark = contextlib.AsyncExitStack(), f"{MARK}={new_id()}"
        self._process: psutil.Process | None = None
        self.episodes = 0
        self.crashed = False

    async def launch(self, policy: Policy, chromium: Path | None) -> None:
        stack = self._stack
        self.store = Store(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="backseat-"))))
        stack.callback(self.store.engine.dispose)
        self.site = stack.enter_context(local_site(miniwob.pages_folder()))
        server = await stack.enter_async_context(serving(self.store, policy))
        launching = paired_browser(server, headless=True, chromium=chromium, flags=[self._mark])
        self.browser = await stack.enter_async_context(launching)
        self._process = self._find_process()
        self._watch_for_crash(self.browser.page)
        self.browser.context.on("page", self._watch_for_crash)

    def _watch_for_crash(self, page: Page) -> None:
        page.on("crash", lambda _: setattr(self, "crashed", True))

    def _find_process(self) -> psutil.Process | None:
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if self._mark in " ".join(process.cmdline()):
                    return process
        return None

    async def wipe(self) -> None:
        """Resets the browser after a MiniWoB++ episode. Only the local site's origin can have stored anything."""
        context = self.browser.context
        earlier, page = context.pages, await context.new_page()
        for each in earlier:
            await each.close()
        session = await context.new_cdp_session(page)
        await session.send("Storage.clearDataForOrigin", {"origin": self.site.origin, "storageTypes": "all"})
        await session.detach()
        await context.clear_cookies()
        self.browser = replace(self.browser, page=page, _usual_size=[])

    def kill(self) -> None:
        if (process := self._process or self._find_process()) is None:
            return
        with contextlib.suppress(psutil.Error):
            for each in [*process.children(recursive=True), process]:
                with contextlib.suppress(psutil.Error):
                    each.kill()
        if hasattr(os, "killpg"):  # it leads a group, which still holds its children after it has crashed
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    async def discard(self) -> None:
        """Kills the browser and cleans up. A hung one would not close, and a closing page could send requests."""
        self.kill()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await self._stack.aclose()
