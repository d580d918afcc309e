"""Compares a turn's cost to the backend early and late in one task. The user allows each turn, on a new page."""

import tempfile
from functools import lru_cache
from pathlib import Path
from random import Random

from backseat_backend.cli.console import say
from scripts.benchmarks.episodes import page
from scripts.benchmarks.figure import Figure, at_most
from scripts.benchmarks.scale.backend import running

EARLY, LATE, AROUND = 30, 300, 10
LINKS, MOST_RATIO = 100, 2
REMARKS = {5: "Skip the archived ones", 150: "Note any overdue invoice"}


async def run(seed: int) -> list[Figure]:
    seconds, sizes = [], []
    pages = lru_cache(1)(lambda number: page(Random(f"{seed} {number}"), number, LINKS))
    with tempfile.TemporaryDirectory() as folder:
        async with running(Path(folder), pages) as extension:
            await extension.send("start_task", task="Go through every order, then enter the batch code", tab_id=1)
            for turn in range(LATE + AROUND + 1):
                status = await extension.status("proposing")
                seconds.append(extension.backend_seconds())
                sizes.append(status["bytes"])
                if turn in REMARKS:
                    await extension.tell("remarked", status, text=REMARKS[turn])
                else:
                    await extension.tell("allowed", status, proposal_id=status["proposal"]["id"])
    early, late = ((seconds[turn + AROUND] - seconds[turn - AROUND]) / (2 * AROUND) for turn in (EARLY, LATE))
    say(f"a turn: {1000 * early:.0f} ms and {1000 * late:.0f} ms; a status: {sizes[EARLY]} and {sizes[LATE]} bytes")
    ratios = {"processor time": late / early, "bytes in a status": sizes[LATE] / sizes[EARLY]}
    return [at_most(f"turn {LATE} against turn {EARLY}, {name}", ratios[name], MOST_RATIO, digits=2) for name in ratios]
