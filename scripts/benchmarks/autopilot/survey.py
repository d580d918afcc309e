"""Collects an application's controls, each as the extension describes it just before a call."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import Page

from backseat_backend.agent.browser import Browser
from backseat_shared.protocol.calls import Call, Click, Select
from backseat_shared.protocol.observation import Element, Hit, Observation
from scripts.benchmarks.autopilot.tours import Tour
from scripts.benchmarks.workflows.session import open_session
from scripts.benchmarks.workflows.workflow import Application

_NOT_PRESSED = ("textbox", "list", "menu")
_AGE = re.compile(r"\b(a few|an?|\d+|\d+\.\d+) (second|minute)s?( ago)?")


@dataclass(frozen=True)
class Control:
    key: str
    """Identifies it across runs: its role, label and target and its dialog's first words, with ids masked."""
    stop: str
    call: Call
    hits: Sequence[Hit]
    page: Observation


def _without_ids(text: str) -> str:
    return re.sub(r"(?<=/)[0-9A-Za-z]{22}\b|\b[0-9a-f]{8,}\b|\d+", "0", " ".join(text.split()))


def _path_of(url: str) -> str:
    return re.sub(r"(tok|csrf)=[^&]*", r"\1=", re.sub(r"https?://127\.0\.0\.1:\d+", "", url))


def _key_of(element: Element) -> str:
    label, path = _AGE.sub("", element.label), _path_of(element.href or element.action)
    return f"{element.role} | {_without_ids(label)[:50]} | {_without_ids(path)[:80]}"


def _call_on(element: Element) -> Call:
    if element.options:
        return Select(target=element.name, option=element.options[-1])
    return Click(target=element.name)


class _Survey:
    def __init__(self, browser: Browser, page: Page, origin: str) -> None:
        self._browser, self._page, self._origin = browser, page, origin
        self.controls: dict[str, Control] = {}
        self._opened: set[str] = set()
        self._inspected: set[str] = set()

    async def _open(self, stop: str) -> None:
        address, *selectors = stop.split(" > ")
        await self._page.goto(self._origin + address)
        for selector in selectors:
            await self._page.locator(selector).first.click()
            await self._page.wait_for_load_state()

    async def _collect(self, stop: str, known: set[str]) -> set[str]:
        """Inspects the controls whose keys are not `known`, and returns the keys of all."""
        page = (await self._browser.observe(screenshot=False)).observation
        pressed = [each for each in page.elements if each.role not in _NOT_PRESSED and "disabled" not in each.states]
        listed = {_key_of(each): each for each in reversed(pressed)}
        for key, element in reversed(listed.items()):
            if key in known:
                continue
            inspected = await self._browser.inspect(call := _call_on(element))
            if inspected.failure is None:
                whole = f"{key} | {_without_ids(inspected.hits[0].context[:30])}".rstrip(" |")
                self.controls.setdefault(whole, Control(whole, stop, call, inspected.hits, page))
                self._inspected.add(key)
            else:
                print(f"  not inspected: {element.name}: {inspected.failure}", file=sys.stderr)
        return set(listed)

    async def visit(self, stop: str, openers: str) -> None:
        await self._open(stop)
        on_the_page = await self._collect(stop, self._inspected)
        for opener in await self._page.locator(openers).filter(visible=True).element_handles() if openers else ():
            mark = _without_ids(await opener.evaluate("each => each.className + each.textContent"))
            if mark not in self._opened:
                self._opened.add(mark)
                await opener.dispatch_event("click")
                await self._collect(stop, on_the_page)
                await self._page.keyboard.press("Escape")


async def survey(application: Application, tour: Tour, home: Path) -> list[Control]:
    """Collects the controls at each stop of the tour. It presses only what the tour names."""
    async with open_session(application, home, has_model=False) as session:
        page = await session.open_start(application.workflows[0])
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())
        browser = session.browser.connection._seat.browser
        await browser.attach(None, None)
        found = _Survey(browser, page, f"http://{urlsplit(page.url).netloc}")
        for stop in tour.stops:
            print(f"{application.name} {stop}", file=sys.stderr)
            await found.visit(stop, tour.openers)
        return list(found.controls.values())
