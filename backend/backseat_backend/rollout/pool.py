"""The pool of rollout workers. It lends one to each episode, and relays the turns between it and the policy."""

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
        self._workers, self._limiter = stations, pacer
        self._idle: asyncio.Queue[RolloutWorker] = asyncio.Queue()
        self._returning: set[asyncio.Task[None]] = set()
        self._busy = 0
        for worker in stations:
            self._put_back(worker)

    @property
    def size(self) -> int:
        return len(self._workers)

    def _put_back(self, worker: RolloutWorker) -> None:
        """Makes the worker idle once it is ready. One that has lost its machine must first get another."""

        async def when_ready() -> None:
            await worker.ready()
            self._idle.put_nowait(worker)

        task = asyncio.create_task(when_ready())
        self._returning.add(task)
        task.add_done_callback(self._returning.discard)

    async def _take_worker(self) -> RolloutWorker:
        while True:
            was_busy = self._busy
            try:
                async with asyncio.timeout(MACHINE_SECONDS):
                    return await self._idle.get()
            except TimeoutError:
                if not was_busy and not self._busy:
                    problem = f"No browser got a machine in {MACHINE_SECONDS} s. Each needs a free CPU in the cluster."
                    raise BackseatError(problem) from None

    async def play(self, assignment: Assignment, respond: Respond) -> Played:
        worker, task, ended = await self._take_worker(), assignment.task, False
        self._busy += 1
        try:
            is_paced = not assignment.keeps_the_browser  # a routine is paced by its caller, and a recording not at all
            site = site_of(task.url) if is_paced else None
            await self._limiter.wait(site)
            step = await worker.begin(assignment)
            while not isinstance(step, Played):
                try:
                    reply = await respond(step)
                except Missed as missed:
                    if assignment.task_seconds is None:
                        raise
                    step = await worker.answer(missed)  # an evaluation keeps the episode so far
                    continue
                site = site_of(step.observation.url) or site if is_paced else None
                await self._limiter.wait(site, sum(call.name != "done" for call in reply.calls))
                step = await worker.answer(reply)
            ended = True
            if step.throttled:
                self._limiter.back_off(site)
            return step
        finally:
            self._busy -= 1
            if not ended:
                await worker.close()
            self._put_back(worker)

    async def close(self) -> None:
        for task in self._returning:
            task.cancel()
        await asyncio.gather(*(worker.close() for worker in self._workers))


@contextlib.asynccontextmanager
async def pool_of(stations: Sequence[RolloutWorker], pacer: RateLimiter) -> AsyncIterator[Pool]:
    pool = Pool(stations, pacer)
    try:
        yield pool
    finally:
        await pool.close()
