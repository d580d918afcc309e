"""Records every source of pages, a file for each part. A part that is there already is skipped."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path

from scripts.benchmarks.workflows import development
from scripts.starter.applications import visit_application
from scripts.starter.generated.episodes import visit_generated
from scripts.starter.miniwob import EPISODES, visit_miniwob
from scripts.starter.saved_pages import saved_pages, visit_saved_pages
from scripts.starter.visits import Visit, save_visits

AT_ONCE, PART = 3, 60
SAVED_PAGES, GENERATED = 420, 240

Part = tuple[str, Callable[[], Awaitable[list[Visit]]]]


async def _application(name: str) -> list[Visit]:
    solved, walked = await visit_application(name)
    return solved + walked


def _parts() -> Iterator[Part]:
    yield from ((f"application-{name}", partial(_application, name)) for name in development.NAMES)
    pages = [*saved_pages("development"), *saved_pages("training")[:SAVED_PAGES]]
    for start in range(0, len(pages), PART):
        yield f"saved-{start:03}", partial(visit_saved_pages, pages[start : start + PART])
    for start in range(0, GENERATED, PART // 2):
        yield f"generated-{start:03}", partial(visit_generated, range(start, start + PART // 2))
    yield "generated-held-out", partial(visit_generated, range(GENERATED, GENERATED + PART // 2), held_out=True)
    for start in range(0, len(EPISODES), PART):
        yield f"miniwob-{start:03}", partial(visit_miniwob, EPISODES[start : start + PART])


async def collect(folder: Path) -> None:
    places = asyncio.Semaphore(AT_ONCE)

    async def record(name: str, visit: Callable[[], Awaitable[list[Visit]]]) -> None:
        async with places:
            if not (path := folder / f"{name}.pickle").exists():
                save_visits(path, visits := await visit())
                print(f"{name}: {len(visits)} pages", file=sys.stderr)

    await asyncio.gather(*(record(*part) for part in _parts()))
