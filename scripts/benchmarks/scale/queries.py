"""Times the dashboard's queries and the trainer's search for new work, on stores of 10,000 and 100,000 turns."""

import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from sqlalchemy import insert
from sqlmodel import SQLModel

from backseat_backend.cli.console import say
from backseat_backend.dashboard import learning, progress
from backseat_backend.dashboard.replay import replay
from backseat_backend.signals.extractor import RULES_VERSION, unextracted
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.protocol.calls import Click
from backseat_shared.protocol.observation import Box, Element, Observation
from backseat_shared.store.adapters import publish
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, Lesson, Lineage, Outcome, Signal, Summary, Turn, new_id, now
from backseat_trainer.service.schedule import Schedule
from backseat_trainer.service.watcher import Watcher
from scripts.benchmarks.figure import Figure, at_most

SIZES, TURNS_PER_TASK, CORRECTED_ONE_IN, UPDATE_ONE_IN = (10_000, 100_000), 5, 5, 25
MOST_RATIO, REPEATS = 2, 15
SITES = ["shop.test", "shop.test", "shop.test", "mail.test", "wiki.test"]
BOX = Box(x=0, y=0, width=100, height=20)
PAGE = Observation(
    url="http://shop.test/",
    title="Shop",
    viewport=BOX,
    elements=[Element(name=f"Item {n}", role="button", box=BOX) for n in range(8)],
)
CALL = Click(target="Item 1")


def _fill(store: Store, turns: int, rng: Random) -> str:
    """Fills the store with a history in which everything has been learned. Returns the id of a corrected episode."""
    rows: dict[type[SQLModel], list[dict[str, Any]]] = {kind: [] for kind in (Episode, Turn, Signal, Summary, Lesson)}
    tasks, learned, parent = turns // TURNS_PER_TASK, list[str](), None
    for number in range(tasks):
        began, site, task = now() - timedelta(minutes=20 * (tasks - number)), rng.choice(SITES), f"Order item {number}"
        is_corrected, of = number % CORRECTED_ONE_IN == 0, {"episode_id": new_id()}
        about = {"task": task, "model": "m", "status": "done", "sites": [site], "extracted": RULES_VERSION}
        rows[Episode].append({"id": of["episode_id"], "started_at": began, **about})
        figures = {"adapter": parent or "starter", "turns": TURNS_PER_TASK, "corrections": is_corrected}
        rows[Summary].append({**of, "started_at": began, "site": site, "success": rng.random() < 0.7, **figures})
        for position in range(TURNS_PER_TASK):
            turn_id, is_users, when = new_id(), is_corrected and position == 1, {**of, "created_at": began}
            actor, outcome = (Actor.USER, Outcome.SHOWN) if is_users else (Actor.POLICY, Outcome.ALLOWED)
            did = {"actor": actor, "outcome": outcome, "calls": [CALL], "observation": PAGE, "adapter": "old"}
            rows[Turn].append({"id": turn_id, "position": position, **when, **did})
            of_turn = {"turn_id": turn_id, **when}
            if is_users:
                rows[Lesson].append({"site": site, "task": task, "page": PAGE, "call": CALL, **of_turn})
                learned.append(turn_id)
            else:
                rows[Signal].append({"source": "user", "kind": "allowed", "value": 1, "reason": "", **of_turn})
        if number % UPDATE_ONE_IN == UPDATE_ONE_IN - 1:
            lineage = Lineage(
                base_model="m", base_revision="r", prompt_version=PROMPT_VERSION, parent=parent, trained_on=learned
            )
            parent = publish(store, {}, lineage, "Passed.", [rng.random() for _ in range(20)]).version
    with store.engine.begin() as connection:
        for kind, values in rows.items():
            connection.execute(insert(kind), values)
    return str(rows[Lesson][-1]["episode_id"])


def _queries(store: Store, episode_id: str) -> dict[str, Callable[[], object]]:
    watcher, (episode,) = Watcher(store, lambda: Schedule(store, "m", "r")), store.episodes([episode_id])

    def search() -> None:
        store.save(episode.sqlmodel_update({"answer": new_id()}))  # or it would see that nothing has changed
        if watcher.may_be_due():
            raise RuntimeError("This store has nothing new.")

    return {
        "progress": lambda: progress.progress(store),
        "progress on a site": lambda: progress.progress(store, SITES[0]),
        "tasks": lambda: progress.tasks(store),
        "older tasks on a site": lambda: progress.tasks(store, SITES[-1], now() - timedelta(days=10)),
        "saved tasks": lambda: progress.saved_tasks(store, "p"),
        "a replay": lambda: replay(store, episode),
        "lessons": lambda: learning.lessons(store),
        "training": lambda: learning.training(store, None),
        "whether a correction is learned": lambda: learning.learned(store, episode_id),
        "episodes that want signals": lambda: unextracted(store),
        "the trainer's search for new work": search,
    }


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def run(seed: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        stores = [Store(Path(folder, str(size))) for size in SIZES]
        small, large = (
            _queries(each, _fill(each, size, Random(seed))) for each, size in zip(stores, SIZES, strict=True)
        )
        figures = []
        for name in small:
            pairs = [(_seconds(small[name]), _seconds(large[name])) for _ in range(REPEATS)]
            few, many = map(min, zip(*pairs, strict=True))
            say(f"{name}: {1000 * few:.1f} ms and {1000 * many:.1f} ms")
            figures.append(at_most(f"{name}: ratio", many / few, MOST_RATIO, digits=2))
        few, many = (_seconds(partial(Schedule, each, "m", "r")) for each in stores)
        say(f"reading everything, to plan an update: {few:.1f} s and {many:.1f} s")
    return [*figures, Figure("reading everything, to plan an update: ratio", round(many / few, 1))]
