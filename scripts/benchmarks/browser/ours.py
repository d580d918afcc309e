"""Drives Backseat's real agent loop, socket and store, with the benchmark in the policy's place."""

import asyncio
import time

from backseat_backend.agent.loop import AgentLoop, Job
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.policy.endpoint import estimate_tokens
from backseat_backend.safety.guard import Guard
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context, build_prompt
from backseat_shared.protocol.calls import Call, Click, Done
from backseat_shared.tables import Actor
from scripts.benchmarks.browser.pages import CLICKS_PER_PAGE
from scripts.benchmarks.browser.visit import Sight

TASK = "Try this out"  # it names nothing, so that the ranking gets no hint that the other tool lacks
ENDPOINT_PROMPT_TOKENS = 8192


class RelayPolicy:
    """A policy that passes each observation to the benchmark, and replies with the call that it gets back."""

    name = "benchmark"
    actor = Actor.POLICY

    def __init__(self) -> None:
        self.sights: asyncio.Queue[Sight] = asyncio.Queue()
        self.calls: asyncio.Queue[Call] = asyncio.Queue()
        self._replied = time.perf_counter()

    async def begin(self) -> Respond:
        return self._respond

    async def _respond(self, context: Context) -> Reply:
        prompt = build_prompt(context, ENDPOINT_PROMPT_TOKENS, estimate_tokens)
        seconds = time.perf_counter() - self._replied
        elements = {element.name: [element.name] for element in prompt.elements}
        self.sights.put_nowait(Sight(elements, context.observation.text, bool(prompt.screenshot), seconds))
        call = await self.calls.get()
        self._replied = time.perf_counter()
        return Reply([call])


class Backseat:
    _loop: AgentLoop

    def __init__(self, browser: PairedBrowser, *origins: str) -> None:
        self._browser, self._guard, self._policy = browser, Guard.unattended(*origins), RelayPolicy()

    async def open(self, url: str) -> Sight:
        await self._browser.open(url)
        self._loop = self._browser.connection.start(Job(TASK, CLICKS_PER_PAGE + 1, guard=self._guard), self._policy)
        return await self._next_sight()

    async def click(self, handle: str) -> Sight:
        self._policy.calls.put_nowait(Click(target=handle))
        return await self._next_sight()

    async def leave(self, url: str) -> None:
        self._policy.calls.put_nowait(Done())
        await self._loop.finished
        await self._browser.open(url)

    async def _next_sight(self) -> Sight:
        sight = asyncio.create_task(self._policy.sights.get())
        await asyncio.wait([sight, self._loop.finished], return_when=asyncio.FIRST_COMPLETED)
        if sight.cancel():
            raise BackseatError(f"Backseat's episode ended early: {self._loop.transcript.episode.error}")
        return sight.result()
