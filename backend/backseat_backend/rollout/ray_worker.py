"""Rollout workers as Ray actors. Each node needs Backseat and a Chromium; the model and the store stay with us."""

import asyncio
import contextlib
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from backseat_backend.policy.base import Reply
from backseat_backend.rollout.episode import Missed
from backseat_backend.rollout.results import Cause
from backseat_backend.rollout.sandbox import CLOSING_SECONDS
from backseat_backend.rollout.worker import LAUNCH_SECONDS, Assignment, LocalWorker, Played
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
except ImportError as error:
    raise BackseatError('--ray needs Ray. In Backseat\'s folder, run: .venv/bin/pip install -e ".[ray]"') from error

CONNECT_SECONDS = 10


class _Actor(LocalWorker):
    def __init__(self) -> None:
        super().__init__(Settings().chromium)  # as it is set on that node
        threading.Thread(target=self._end_with_the_node, args=(os.getppid(),), daemon=True).start()

    def _end_with_the_node(self, raylet: int) -> None:
        """Exits when the node's Ray daemon is killed, or the actor would live on and keep its browser for good."""
        while os.getppid() == raylet:
            time.sleep(1)
        if browser := self._browser:
            browser.kill()
        os._exit(1)


class RayWorker:
    def __init__(self) -> None:
        self._actor: Any = None
        self._seconds = 0.0

    async def ready(self) -> None:
        while True:
            self._actor = self._actor or ray.remote(_Actor).options(num_cpus=1, scheduling_strategy="SPREAD").remote()
            try:
                await self._actor.ready.remote()
                return
            except RayError as error:
                if getattr(error, "actor_init_failed", False) or isinstance(error, RayTaskError):
                    logging.getLogger(__name__).warning("A node cannot run Backseat: %s", str(error)[-300:])
                self._kill_actor()
                await asyncio.sleep(1)

    async def begin(self, assignment: Assignment) -> Context | Played:
        # The actor keeps the limits itself. This one is for a node that has stopped answering.
        self._seconds = assignment.limits.step_seconds + 2 * CLOSING_SECONDS
        return await self._await_step(self._actor.begin.remote(assignment), self._seconds + 2 * LAUNCH_SECONDS)

    async def answer(self, reply: Reply | Missed) -> Context | Played:
        return await self._await_step(self._actor.answer.remote(reply), self._seconds)

    async def _await_step(self, promise: Any, seconds: float) -> Context | Played:
        try:
            async with asyncio.timeout(seconds):
                step: Context | Played = await promise
                return step
        except RayTaskError:
            raise
        except (RayError, TimeoutError):
            self._kill_actor()
            return Played(Cause.BROWSER, "Its node was lost.")

    def _kill_actor(self) -> None:
        """Kills the actor. Its Chromium ends with the pipe that it is driven by."""
        actor, self._actor = self._actor, None
        if actor is not None:
            ray.kill(actor)

    async def close(self) -> None:
        if self._actor is not None:
            with contextlib.suppress(RayError, TimeoutError):
                async with asyncio.timeout(CLOSING_SECONDS if self._seconds else 0):
                    await self._actor.close.remote()
        self._kill_actor()


@contextlib.contextmanager
def ray_workers(address: str, count: int) -> Iterator[list[RayWorker]]:
    try:
        if address != "auto":  # Ray itself would try a wrong one for many minutes
            parts = urlsplit(address if "//" in address else f"//{address}")
            if not parts.hostname or not parts.port:
                raise ValueError("give it as HOST:PORT, or as auto")
            socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        raise BackseatError(f"Cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}") from error
    try:
        yield [RayWorker() for _ in range(count)]
    finally:
        ray.shutdown()
