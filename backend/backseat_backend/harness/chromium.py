"""Launches Chromium with the extension in it, paired. Playwright never sees or acts for the policy."""

import asyncio
import contextlib
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import BrowserContext, Error, Page, ViewportSize, async_playwright

from backseat_backend.harness.confinement import is_snap, sandbox_advice
from backseat_backend.server.access import EXTENSION_FOLDER
from backseat_backend.server.app import Server
from backseat_backend.server.connection import Connection
from backseat_shared.errors import BackseatError

VIEWPORT = ViewportSize(width=1280, height=1000)  # OpenWebRL's
PAIRING_SECONDS = 60
# Branded Chrome is not among them: it ignores --load-extension.
CHROMIUM_NAMES = ("chromium", "chromium-browser", "/Applications/Chromium.app/Contents/MacOS/Chromium")


@dataclass(frozen=True)
class PairedBrowser:
    context: BrowserContext
    page: Page
    connection: Connection

    _usual_size: list[ViewportSize] = field(default_factory=list)

    async def open(self, url: str, size: ViewportSize | None = None) -> None:
        """A `size` holds until the next page is opened."""
        try:
            if size and not self._usual_size:
                self._usual_size.append(self.page.viewport_size or VIEWPORT)
            if self._usual_size:
                await self.page.set_viewport_size(size or self._usual_size.pop())
            await self.page.goto(url)
        except Error as error:
            cause = error.message.splitlines()[0].removeprefix("Page.goto: ").split(" at ")[0]
            raise BackseatError(f"Cannot open {url}: {cause}") from error


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def find_chromium(setting: Path | None, playwrights_own: str) -> str:
    for name in [str(setting)] if setting else [*CHROMIUM_NAMES, playwrights_own]:
        if (path := shutil.which(name)) and (setting or not is_snap(path)):
            return path
    if setting:
        raise BackseatError(f"BACKSEAT_CHROMIUM is {setting}, which is not a program.")
    raise BackseatError(
        "No Chromium found, and a snap will not do. Run `playwright install chromium`, or set BACKSEAT_CHROMIUM."
    )


def is_root() -> bool:
    """Chromium's sandbox cannot start as root."""
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _flags(headless: bool, profile: Path | None) -> list[str]:
    flags = [f"--load-extension={EXTENSION_FOLDER}", f"--disable-extensions-except={EXTENSION_FOLDER}"]
    if headless:  # the debugging bar would cut into the screenshots, with nobody there to read it
        flags += ["--headless", "--silent-debugger-extension-api"]
    if profile:
        # People sign in here. Playwright's own flags would turn off the keychain, the popup blocker and https upgrades.
        flags += [f"--user-data-dir={profile}", "--remote-debugging-pipe", "--no-first-run"]
        flags += ["--no-default-browser-check", "--disable-background-networking", "--disable-component-update"]
        flags += [*(["--no-sandbox"] if is_root() else []), "about:blank"]
    return flags


@contextlib.asynccontextmanager
async def paired_browser(
    server: Server,
    *,
    headless: bool,
    chromium: Path | None = None,
    profile: Path | None = None,
    flags: Sequence[str] = (),
) -> AsyncIterator[PairedBrowser]:
    """Without a `profile` folder the browser is a throwaway, and keeps nothing."""
    async with async_playwright() as playwright:
        program = find_chromium(chromium, playwright.chromium.executable_path)
        try:
            context = await playwright.chromium.launch_persistent_context(
                profile or "",
                executable_path=program,
                headless=headless,
                viewport=VIEWPORT if headless else None,
                no_viewport=not headless,
                color_scheme="light" if headless else "null",
                chromium_sandbox=not is_root(),  # Playwright's default is off
                ignore_default_args=True if profile else ["--disable-extensions"],
                args=[*flags, *_flags(headless, profile)],
                handle_sigint=False,
                handle_sigterm=False,
            )
        except Error as error:
            if re.search("No usable sandbox|sandboxing failed|SUID sandbox|Failed to move to new", error.message):
                raise BackseatError(sandbox_advice(program)) from error
            raise BackseatError(f"Chromium did not start: {error.message[:1500]}") from error
        try:
            context.on("dialog", lambda dialog: None)  # with no listener, Playwright would dismiss them
            page = context.pages[0] if context.pages else await context.new_page()
            if profile:  # Playwright would put downloads in a folder that it deletes on closing
                session = await context.new_cdp_session(page)
                await session.send("Browser.setDownloadBehavior", {"behavior": "default"})
            connection = await _pair(context, server)
            context.on("close", lambda _: connection.abandon())
            yield PairedBrowser(context, page, connection)
        finally:
            with contextlib.suppress(Error):  # the user may have closed it already
                await context.close()


async def _pair(context: BrowserContext, server: Server) -> Connection:
    paired: asyncio.Queue[Connection | None] = asyncio.Queue()
    context.once("close", lambda _: paired.put_nowait(None))
    earlier, server.on_paired = server.on_paired, paired.put_nowait
    try:
        async with asyncio.timeout(PAIRING_SECONDS):
            worker = next(iter(context.service_workers), None) or await context.wait_for_event(
                "serviceworker", timeout=0
            )
            while not await worker.evaluate("!!globalThis.chrome?.storage"):
                await asyncio.sleep(0.05)
            # A kept profile may have connected already, and would take the same code for no change.
            await worker.evaluate("chrome.storage.local.remove('pairing')")
            while not paired.empty():
                paired.get_nowait()
            await worker.evaluate("pairing => chrome.storage.local.set({ pairing })", server.pairing_code)
            if connection := await paired.get():
                return connection
            raise BackseatError("Chromium ended before its extension had connected.")
    except TimeoutError as error:
        raise BackseatError(
            "The extension did not connect. Branded Chrome cannot load it from the command line: "
            "set BACKSEAT_CHROMIUM to Chromium or Chrome for Testing."
        ) from error
    finally:
        server.on_paired = earlier
