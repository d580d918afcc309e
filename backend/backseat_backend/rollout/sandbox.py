"""A headless browser with a server and a scratch store of its own, which can be killed whatever state it is in."""

import asyncio
import contextlib
import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from playwright.async_api import Dialog, Error, Page

from backseat_backend.envs import miniwob
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy.base import Policy
from backseat_backend.rollout.fence.interception import Interception, intercepting, offline_flags
from backseat_backend.rollout.fence.live import Fetcher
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
        self.crashed = self.is_wiped = False
        self.interception: Interception | None = None
        """Of a fenced browser, which has no network."""
        self.fetcher = Fetcher()
        self.dismisses_dialogs = False
        """Set between fenced episodes, when a page may raise an alert for each request that has failed."""

    async def launch(self, policy: Policy, chromium: Path | None, is_fenced: bool = False) -> None:
        stack = self._stack
        self.store = Store(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="backseat-"))))
        stack.callback(self.store.engine.dispose)
        self.site = stack.enter_context(local_site(miniwob.pages_folder()))
        server = await stack.enter_async_context(serving(self.store, policy))
        flags = [self._mark, *(stack.enter_context(offline_flags(server.port)) if is_fenced else ())]
        launching = paired_browser(server, headless=True, chromium=chromium, flags=flags)
        self.browser = await stack.enter_async_context(launching)
        if is_fenced:
            stack.push_async_callback(self.fetcher.close)
            self.interception = await stack.enter_async_context(intercepting(self.browser.context))
        self._process = self._find_process()
        self._watch_for_crash(self.browser.page)
        self.browser.context.on("page", self._watch_for_crash)
        self.browser.context.on("dialog", self._dismiss)

    async def _dismiss(self, dialog: Dialog) -> None:
        if self.dismisses_dialogs:
            with contextlib.suppress(Error):
                await dialog.dismiss()

    def _watch_for_crash(self, page: Page) -> None:
        page.on("crash", lambda _: setattr(self, "crashed", True))

    def _find_process(self) -> psutil.Process | None:
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if self._mark in " ".join(process.cmdline()):
                    return process
        return None

    async def wipe(self) -> None:
        """Resets the browser after a MiniWoB++ episode, or a fenced one, whose next sign-in replaces its storage."""
        context = self.browser.context
        earlier, page = context.pages, await context.new_page()
        for each in earlier:
            await each.close()
        session = await context.new_cdp_session(page)
        await session.send("Storage.clearDataForOrigin", {"origin": self.site.origin, "storageTypes": "all"})
        await session.detach()
        await context.clear_cookies()
        self.browser, self.is_wiped = replace(self.browser, page=page, _usual_size=[]), True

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
