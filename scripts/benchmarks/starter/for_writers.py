"""Prints a test site's pages for a writer of cases: `python -m scripts.benchmarks.starter.for_writers SITE`."""

import asyncio
import contextlib
import re
import sys
from collections.abc import AsyncIterator

from playwright.async_api import Error

from backseat_shared.errors import BackseatError
from backseat_shared.prompt.choosing.names import is_field
from scripts.benchmarks.starter.sites import SAVED, OpenSite, open_site
from scripts.starter.cases import for_a_writer
from scripts.starter.saved_pages import saved_pages
from scripts.starter.visits import Recorder, Visit

PAGES, SAVED_PAGES, TOKENS = 20, 50, 1800
_NOT_FOLLOWED = re.compile(r"(?i)log.?out|delete|export|download|feed|rss|atom|token|random|#|\.\w{2,4}$(?<!php)")
_IN_ENGLISH = re.compile(r"(?i)\b(the|and|your|you|with)\b")


async def _visit(site: OpenSite, name: str, path: str) -> Visit:
    await site.open(path)
    return Visit(name, await Recorder(site.session.browser).begin())


async def _crawl(site: OpenSite) -> AsyncIterator[Visit]:
    """Follows links breadth first, and first those that are named as leading to a form."""
    application = site.session.application
    waiting, seen = [each.start for each in application.workflows], set[str]()
    while waiting and len(seen) < PAGES:
        address = waiting.pop(0).removeprefix(site.origin)
        if (likeness := re.sub(r"\d+|(?<=[?&]return)[^&]*", "", address)) in seen:
            continue
        seen.add(likeness)
        with contextlib.suppress(BackseatError, Error):
            yield (visit := await _visit(site, application.name, address))
            links = [each for each in visit.context.observation.elements if (each.href or "").startswith(site.origin)]
            links = [each for each in links if not _NOT_FOLLOWED.search(each.href or "")]
            to_forms = [each for each in links if re.match("(?i)add|new|create|edit|sett|config|pref", each.name)]
            waiting = [*(each.href or "" for each in to_forms[:2]), *waiting, *(each.href or "" for each in links)]


async def _saved(site: OpenSite) -> AsyncIterator[Visit]:
    hosts: set[str] = set()
    for page in saved_pages("test"):
        if len(hosts) < SAVED_PAGES and page.host not in hosts and len(_IN_ENGLISH.findall(page.html)) > 25:
            with contextlib.suppress(BackseatError, Error):
                visit = await _visit(site, page.host, f"/{page.file}")
                if sum(map(is_field, visit.context.observation.elements)) >= 2:
                    hosts.add(page.host)
                    yield visit


async def main(name: str) -> None:
    async with open_site(name) as site:
        async for visit in _saved(site) if name == SAVED else _crawl(site):
            note = "Write no remark for this page.\n" if visit.context.observation.obstacle else ""
            print(for_a_writer(visit, TOKENS) + note, flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
