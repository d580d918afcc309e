"""Plays greedy episodes for several benchmarks, on a pool of browsers and a scratch store."""

import asyncio
import contextlib
import io
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from backseat_backend.cli.console import say
from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Respond
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollouts
from backseat_backend.rollout.worker import Limits, LocalWorker
from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel, Weights
from backseat_shared.prompt.context import Context
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.store.adapters import publish, starter
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store

BROWSERS, TRIES = 2, 3
LIMITS = Limits(max_turns=8)

View = Callable[[Context], Context]
"""Changes a context before the policy sees it, for an ablation."""


def whole(context: Context) -> Context:
    return context


def blanked(context: Context) -> Context:
    buffer = io.BytesIO()
    Image.new("RGB", Image.open(io.BytesIO(context.screenshot or b"")).size, "white").save(buffer, "JPEG")
    return replace(context, screenshot=buffer.getvalue())


def without_history(context: Context) -> Context:
    return replace(context, history=[])


def through(view: View, respond: Respond) -> Respond:
    return lambda context: respond(view(context))


@contextlib.contextmanager
def scratch_store(untrained: LocalModel | None = None) -> Iterator[Store]:
    """Yields a temporary store that serves the starter or, given `untrained`, an adapter that changes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        if untrained:
            untrained.use(untrained.read_adapter(None))
            publish(store, untrained.adapter_files(), untrained.lineage())
        yield store


@contextlib.asynccontextmanager
async def rollouts_on(store: Store, limits: Limits = LIMITS) -> AsyncIterator[Rollouts]:
    async with pool_of([LocalWorker(Settings().chromium) for _ in range(BROWSERS)], RateLimiter(6000)) as pool:
        yield Rollouts(pool, Scoring(store, None), Store(store.home / PRACTICE_FOLDER), limits, CPU_MODEL)


async def solved(model: LocalModel, rollouts: Rollouts, tasks: Sequence[Task], view: View = whole) -> list[bool]:
    """Plays each task greedily with the serving adapter. A success is the page's raw reward of 1."""
    policy = LocalPolicy(model, rollouts.scoring.users_store, Settings(temperature=0))
    return await solved_by(through(view, await policy.begin()), rollouts, tasks)


async def solved_by(respond: Respond, rollouts: Rollouts, tasks: Sequence[Task]) -> list[bool]:
    places = asyncio.Semaphore(BROWSERS)

    async def play(task: Task) -> bool:
        async with places:
            for _ in range(TRIES):
                if (rollout := await rollouts.play(task, respond)).reward is not None:
                    replies = " / ".join(turn.reply.replace("\n", "; ") for turn in rollout.turns if turn.reply)
                    sentence = rollout.episode.task if rollout.episode else ""
                    outcome = "solved" if rollout.reward == 1 else f"missed: {sentence} {replies[:300]}"
                    say(f"{task.id}: {outcome}")
                    return rollout.reward == 1
        raise BackseatError(f"{task.id} could not be played: {rollout.detail}")

    return await asyncio.gather(*map(play, tasks))


def starter_weights(model: LocalModel) -> Weights:
    shipped = starter(model.revision)
    return model.read_adapter(shipped.folder if shipped else None)
