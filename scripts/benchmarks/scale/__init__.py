"""Measures whether Backseat stays quick with a large store, a long task, many lessons, and bad requests."""

import asyncio
from collections.abc import Callable, Sequence

from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.scale import bad_bodies, long_task, queries, stop

PARTS: dict[str, Callable[[int], list[Figure]]] = {
    "queries": queries.run,
    "long-task": lambda seed: asyncio.run(long_task.run(seed)),
    "stop": lambda seed: asyncio.run(stop.run(seed)),
    "bad-bodies": lambda seed: asyncio.run(bad_bodies.run(seed)),
}


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    return [figure for part in choose_parts(parts, PARTS) for figure in PARTS[part](seed)]
