"""Drives browser-use. Its pinned dependencies clash with ours, so it has its own venv and process."""

import asyncio
import contextlib
import json
import os
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from backseat_backend.harness.chromium import VIEWPORT
from backseat_shared.errors import BackseatError
from scripts.benchmarks.browser.visit import Sight

REQUIREMENT = "browser-use==0.13.14"
DRIVER = Path(__file__).with_name("rival_driver.py")
ANSWER_SECONDS = 180
MAX_ANSWER_BYTES = 2**24
OFFLINE = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_DISABLE_EXTENSIONS": "true",
}


class BrowserUse:
    def __init__(self, driver: asyncio.subprocess.Process) -> None:
        self._driver = driver

    async def open(self, url: str) -> Sight:
        return Sight(**await self._ask("open", url))

    async def click(self, handle: str) -> Sight:
        return Sight(**await self._ask("click", handle))

    async def leave(self, url: str) -> None:
        await self.open(url)

    async def _ask(self, command: str, argument: str) -> Any:
        assert self._driver.stdin and self._driver.stdout
        self._driver.stdin.write(f"{command} {argument}\n".encode())
        answer = await asyncio.wait_for(self._driver.stdout.readline(), ANSWER_SECONDS)
        if not answer:
            raise BackseatError("browser-use stopped. Its own error is above.")
        return json.loads(answer)


@contextlib.asynccontextmanager
async def browser_use(python: Path, chromium: str, folder: Path) -> AsyncIterator[BrowserUse]:
    """Starts browser-use in a subprocess, which writes only into `folder`."""
    private = dict.fromkeys(("BROWSER_USE_CONFIG_DIR", "XDG_CACHE_HOME", "TMPDIR"), str(folder))
    driver = await asyncio.create_subprocess_exec(
        *(python, "-I", DRIVER, chromium, json.dumps(VIEWPORT)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=folder,
        env=os.environ | OFFLINE | private | {"BROWSER_USE_SETUP_LOGGING": "false"},  # stdout carries the answers
        limit=MAX_ANSWER_BYTES,
    )
    try:
        yield BrowserUse(driver)
    finally:
        assert driver.stdin
        driver.stdin.close()  # on which it closes its browser and ends
        await driver.communicate()
