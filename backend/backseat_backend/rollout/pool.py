"""The pool of throwaway browsers, and playing one episode in it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from backseat_backend.policy.base import Respond
from backseat_backend.rollout.episode import Missed
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.worker import Assignment, Played, RolloutWorker
from backseat_shared.errors import BackseatError
from backseat_shared.sites import site_of

MACHINE_SECONDS = 180


class Pool:
    def __init__(self, stations: Sequence[RolloutWorker], pacer: RateLimiter) -> None:
        self._stations, self._pacer = stations, pacer
        self._idle: asyncio.Queue[RolloutWorker] = asyncio.Queue()
        self._returning: set[asyncio.Task[None]] = set()
        self._busy = 0
        for station in stations:
            self._put_back(station)

    @property
    def size(self) -> int:
        return len(self._stations)

    def _put_back(self, station: RolloutWorker) -> None:
        """One that has lost its machine takes no episode until it has another."""

        async def when_ready() -> None:
            await station.ready()
            self._idle.put_nowait(station)

        task = asyncio.create_task(when_ready())
        self._returning.add(task)
        task.add_done_callback(self._returning.discard)

    async def _take(self) -> RolloutWorker:
        while True:
            was_busy = self._busy
            try:
                async with asyncio.timeout(MACHINE_SECONDS):
                    return await self._idle.get()
            except TimeoutError:
                if not was_busy and not self._busy:
                    raise BackseatError(
                        f"No browser got a machine in {MACHINE_SECONDS} s. Each needs a free CPU in the cluster."
                    ) from None

    async def play(self, assignment: Assignment, respond: Respond) -> Played:
        station, task, ended = await self._take(), assignment.task, False
        self._busy += 1
        try:
            site = None if task.miniwob else site_of(task.url)
            await self._pacer.wait(site)
            step = await station.begin(assignment)
            while not isinstance(step, Played):
                try:
                    reply = await respond(step)
                except Missed as missed:
                    if assignment.task_seconds is None:
                        raise
                    step = await station.answer(missed)  # an evaluation keeps the episode so far
                    continue
                site = None if task.miniwob else site_of(step.observation.url) or site
                await self._pacer.wait(site, sum(call.name != "done" for call in reply.calls))
                step = await station.answer(reply)
            ended = True
            if step.throttled:
                self._pacer.back_off(site)
            return step
        finally:
            self._busy -= 1
            if not ended:
                await station.close()
            self._put_back(station)

    async def close(self) -> None:
        for task in self._returning:
            task.cancel()
        await asyncio.gather(*(station.close() for station in self._stations))


@contextlib.asynccontextmanager
async def pool_of(stations: Sequence[RolloutWorker], pacer: RateLimiter) -> AsyncIterator[Pool]:
    pool = Pool(stations, pacer)
    try:
        yield pool
    finally:
        await pool.close()
