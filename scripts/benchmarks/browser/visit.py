"""Visits one page with one tool. The matching, the clicking and the checking are the same for both tools."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

from scripts.benchmarks.browser.pages import NAVIGATION, Needed, Page, receipt
from scripts.benchmarks.browser.site import SlowSite

REPORT_SECONDS = 30


@dataclass(frozen=True)
class Sight:
    """What a tool would show its model."""

    elements: dict[str, list[str]]
    """Maps the handle by which an element is clicked to every name that the tool has for it, in document order."""
    text: str
    has_screenshot: bool
    seconds: float
    """The time since the tool was told to click."""


class Tool(Protocol):
    async def open(self, url: str) -> Sight: ...

    async def click(self, handle: str) -> Sight: ...

    async def leave(self, url: str) -> None: ...


@dataclass
class Visit:
    needed: int
    found: int
    seconds: dict[str, float] = field(default_factory=dict)
    """The time of each click whose element was listed, by key."""
    landed: int = 0
    settled: int = 0
    """The clicks whose effect was in the very next observation, and that came with a screenshot."""


def handles(sight: Sight, label: str) -> list[str]:
    return [
        handle
        for handle, names in sight.elements.items()
        if any(" ".join(name.split()).casefold().startswith(label.casefold()) for name in names)
    ]


def count_found(sight: Sight, needed: list[Needed]) -> int:
    """Counts the needed elements that the tool lists. A label earns no more than the times that it is needed."""
    wanted = Counter(each.label for each in needed)
    return sum(min(count, len(handles(sight, label))) for label, count in wanted.items())


def _handle_of(sight: Sight, page: Page, target: Needed) -> str | None:
    rank = [each for each in page.needed if each.label == target.label].index(target)
    listed = handles(sight, target.label)
    return listed[rank] if rank < len(listed) else None


async def visit(tool: Tool, site: SlowSite, page: Page, clicks: list[Needed]) -> Visit:
    site.serve(page)
    sight, needed = await tool.open(f"{site.origin}/"), [*NAVIGATION, *page.needed]
    result = Visit(len(needed), count_found(sight, needed))
    for target in clicks:
        if target.key and (handle := _handle_of(sight, page, target)):
            sight = await tool.click(handle)
            result.seconds[target.key] = sight.seconds
            result.settled += sight.has_screenshot and receipt(target.key) in sight.text
    await tool.leave(f"{site.origin}/report")
    noted = await asyncio.to_thread(site.reports.get, timeout=REPORT_SECONDS)
    result.landed = sum(noted.count(key) == 1 for key in result.seconds)
    return result
