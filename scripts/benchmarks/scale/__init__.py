"""Whether Backseat stays quick as things grow: a large store, a long task, many lessons, and bad requests."""

import asyncio
from collections.abc import Callable, Sequence

from scripts.benchmarks.figure import Figure
from scripts.benchmarks.scale import bad_bodies, long_task, queries, stop

PARTS: dict[str, Callable[[int], list[Figure]]] = {
    "queries": queries.run,
    "long-task": lambda seed: asyncio.run(long_task.run(seed)),
    "stop": lambda seed: asyncio.run(stop.run(seed)),
    "bad-bodies": lambda seed: asyncio.run(bad_bodies.run(seed)),
}


def run(seed: int, parts: Sequence[str] = tuple(PARTS)) -> list[Figure]:
    if unknown := [part for part in parts if part not in PARTS]:
        raise SystemExit(f"There is no part {unknown[0]!r}. Choose from: {', '.join(PARTS)}.")
    return [figure for part in parts for figure in PARTS[part](seed)]
