"""Measures the backend's processor time between Stop and its answer, on a site with many lessons and routines."""

import asyncio
import tempfile
import time
from functools import lru_cache
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from backseat_backend.cli.console import say
from backseat_backend.signals.extractor import RULES_VERSION
from backseat_shared.protocol.calls import Click, Write
from backseat_shared.routines.routine import Description, Parameter, Routine, Step
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, EpisodeStatus, Lesson, new_id, now
from scripts.benchmarks.episodes import QUALITIES, THINGS, page
from scripts.benchmarks.figure import Figure, at_most
from scripts.benchmarks.scale.backend import PROFILE, running

LESSONS, ROUTINES, ELEMENTS, STOPS = 2000, 2000, 400, 30
MOST_SECONDS = 0.2
TASK = "Leave a note on the order"


def _routine(rng: Random, number: int, address: str) -> Routine:
    def step(call: Click | Write, role: str) -> Step:
        return Step(call=call, element=Description(role=role, label=call.target or ""), address=address)

    return Routine(
        sentence=f"File the {rng.choice(QUALITIES)} {rng.choice(THINGS)} {number} under {{note}}",
        start=address,
        parameters=[Parameter(name="note", kind="text", example="paid", label="Note")],
        steps=[step(Write(target="Note", message="{note}"), "textbox"), step(Click(target="Next"), "button")],
    )


def _fill(store: Store, seed: int) -> None:
    """Stores routines, and lessons that match the task's page and words exactly, so that each must be weighed."""
    rng, shown = Random(seed), page(Random(seed), 0, ELEMENTS - 2)
    about: dict[str, Any] = {"task": TASK, "profile": PROFILE}
    ended: dict[str, Any] = {"model": "m", "status": EpisodeStatus.DONE, "ended_at": now(), "extracted": RULES_VERSION}
    episodes = [Episode(**about, **ended, sites=["shop.test"]) for _ in range(LESSONS)]
    store.save(*episodes)
    for number, episode in enumerate(episodes):
        note = Write(target="Note", message=f"Note {number}")
        call = note if number % 2 else Click(target=rng.choice(shown.elements).name)
        store.save(Lesson(**about, episode_id=episode.id, turn_id=new_id(), site="shop.test", page=shown, call=call))
    for number in range(ROUTINES):
        store.routines.create(_routine(rng, number, shown.url))


async def run(seed: int) -> list[Figure]:
    rng, waits, last = Random(seed), [], ""
    with tempfile.TemporaryDirectory() as folder:
        _fill(Store(Path(folder)), seed)
        async with running(Path(folder), lru_cache(1)(lambda _: page(Random(seed), 0, ELEMENTS - 2))) as extension:
            # Two tasks run up to their proposal. The second says how long the work lasts that a stop may fall into.
            lasts = 0.0
            for number in range(STOPS + 2):
                await extension.send("start_task", task=TASK, tab_id=1)
                status, began = await extension.status("thinking", unless_of=last), time.monotonic()
                if number < 2:
                    while offer := (await extension.status("proposing", "paused"))["offer"]:
                        await extension.tell("chosen", status, offer_id=offer["id"], yes=False)
                    lasts = time.monotonic() - began
                    say(f"up to the first proposal: {lasts:.1f} s")
                else:
                    await asyncio.sleep(rng.uniform(0, lasts))
                before = extension.backend_seconds()
                await extension.tell("control", status, action="stop")
                await extension.status("stopped", unless_of=last)
                waits.append(extension.backend_seconds() - before)
                last = status["episode_id"]
    waits = waits[2:]
    say(f"each Stop: {' '.join(f'{each:.2f}' for each in waits)}")
    return [
        Figure("Stop, median seconds of processor time", round(median(waits), 2)),
        at_most("Stop, most seconds of processor time", max(waits), MOST_SECONDS, digits=2),
    ]
