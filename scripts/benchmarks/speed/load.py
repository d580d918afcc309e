"""Measures the backend beside a real trainer process: a turn during an update, memory over many turns, and idling.

The agent loop, the store and the server are the real ones. The browser is a replay that answers at once, which gives
the trainer less warning than a real one does.
"""

import asyncio
import base64
import io
import os
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean

import httpx2
import psutil
from PIL import Image

from backseat_backend.agent.browser import Browser
from backseat_backend.agent.loop import AgentLoop
from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import load_model, trainer_process
from backseat_backend.episode.job import Job
from backseat_backend.episode.transcript import Transcript
from backseat_backend.matching.models import load_matcher
from backseat_backend.policy.footprint import MEMORY_GB
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.safety.guard import Guard
from backseat_backend.server.app import serving
from backseat_backend.signals.extractor import extracting
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.context import Context
from backseat_shared.protocol import messages
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import history
from backseat_shared.store.store import Store
from backseat_trainer.data.samples import Sample
from scripts.benchmarks.figure import Figure, at_most, must_be_zero
from scripts.benchmarks.speed.correction import correct, gigabytes
from scripts.benchmarks.speed.recording import recorded

CORRECTIONS, PAIRS, TURNS, WINDOW = 2, 20, 1000, 100
REPEATS = int(os.environ.get("BENCH_REPEATS") or 1)
"""Above 1, the long run takes each page as a task of one turn, so many times in a row. Repeats need no prefill."""
DECIDING_SECONDS, IDLE_SECONDS = 1.0, 30
AT_WORK = 0.1
"""The trainer counts as busy when it uses more than this share of a core."""


def _marked(screenshot: bytes | None, rng: Random) -> str:
    """Returns the screenshot in base64 with a random speck added, so that no cache has seen it."""
    image, buffer = Image.open(io.BytesIO(screenshot or b"")), io.BytesIO()
    image.paste(Image.frombytes("RGB", (2, 2), rng.randbytes(12)).resize((16, 16)))
    image.save(buffer, "JPEG", quality=80)
    return base64.b64encode(buffer.getvalue()).decode()


def _replay(contexts: Sequence[Context], rng: Random) -> Browser:
    views = cycle([(each.observation, _marked(each.screenshot, rng)) for each in contexts])

    async def answer(request: messages.BackendMessage) -> None:
        if isinstance(request, messages.Attach):
            browser.receive(messages.Attached(request_id=request.id))
        elif isinstance(request, messages.Observe):
            page, screenshot = next(views)
            browser.receive(messages.Observed(request_id=request.id, observation=page, screenshot=screenshot))
        elif isinstance(request, messages.Inspect):
            browser.receive(messages.Inspected(request_id=request.id, hits=[]))
        elif isinstance(request, messages.Perform):
            browser.receive(messages.Performed(request_id=request.id, feedback="it worked", result="ok"))

    browser = Browser("benchmark", answer)
    return browser


async def _episode(policy: LocalPolicy, store: Store, episode: Sequence[Sample], rng: Random) -> Transcript:
    contexts = [each.context for each in episode]
    job = Job(contexts[0].task, len(contexts), guard=Guard.unattended(*(each.observation.url for each in contexts)))
    return await AgentLoop(_replay(contexts, rng), store, policy, job).finished


async def _cores_used(processes: Sequence[psutil.Process], seconds: float) -> float:
    def spent() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    before, began = spent(), time.monotonic()
    await asyncio.sleep(seconds)
    return (spent() - before) / (time.monotonic() - began)


class _Load:
    def __init__(self, model: LocalModel, settings: Settings, trainer: psutil.Process, seed: int) -> None:
        self._model, self._store = model, Store(settings.home)
        self.policy = LocalPolicy(model, self._store, settings)
        self._trainer, self._both, self._rng = trainer, [trainer, psutil.Process()], Random(seed)
        self.peak, self.refused = 0.0, 0

    async def watch(self, address: str, token: str) -> None:
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client:
            while True:
                self.peak = max(self.peak, gigabytes(self._both))
                self.refused += not (await client.get(address)).is_success
                await asyncio.sleep(0.5)

    async def _first_turn(self, episode: Sequence[Sample]) -> float:
        transcript = await _episode(self.policy, self._store, episode[:1], self._rng)
        await self.policy.sampler.idle()
        self.policy.sampler._prefills.clear()
        self.refused += transcript.cause not in (None, "turns")
        return transcript.turns[0].seconds

    async def beside_an_update(self, episodes: Sequence[Sequence[Sample]]) -> list[Figure]:
        """Times each page twice: with the trainer at work until the turn begins, and with it suspended."""
        await self._first_turn(episodes[0])
        # The corrections' lessons need the matcher. Loading it in a timed turn would count against the trainer.
        await asyncio.to_thread(load_matcher().same_job, episodes[0][0].context.task, [episodes[1][0].context.task])
        for episode in episodes[:CORRECTIONS]:
            correct(self._store, self._model, episode[0])
        while gigabytes([self._trainer]) < 0.5:
            await asyncio.sleep(1)
        await asyncio.sleep(15)
        pairs = []
        for episode in islice(cycle(episodes), PAIRS):
            was_at_work = await _cores_used([self._trainer], DECIDING_SECONDS) > AT_WORK
            busy = await self._first_turn(episode)
            self._trainer.suspend()
            try:
                await asyncio.sleep(DECIDING_SECONDS)
                if was_at_work:
                    pairs.append((busy, await self._first_turn(episode)))
            finally:
                self._trainer.resume()
        while not history(self._store) or await _cores_used([self._trainer], 3) > AT_WORK:
            await asyncio.sleep(1)
        ratio = sum(busy for busy, _ in pairs) / sum(idle for _, idle in pairs)
        return [at_most(f"a turn with the trainer busy, over idle, of {len(pairs)}", ratio, 1.25, digits=2)]

    async def many_turns(self, episodes: Sequence[Sequence[Sample]]) -> list[Figure]:
        tasks = [[sample] for each in episodes for sample in each] if REPEATS > 1 else episodes
        sizes = list[float]()
        plays = ((task, Random(number)) for number, task in enumerate(cycle(tasks)) for _ in range(REPEATS))
        while len(sizes) < TURNS:
            transcript = await _episode(self.policy, self._store, *next(plays))
            sizes += [gigabytes(self._both)] * len(transcript.turns)
            if len(sizes) % WINDOW < len(transcript.turns):
                say(f"Turn {len(sizes)}: {sizes[-1]:.2f} GB")
        growth = fmean(sizes[-WINDOW:]) / fmean(sizes[2 * WINDOW : 3 * WINDOW])
        return [at_most(f"memory at turn {TURNS}, over turn {3 * WINDOW}", growth, 1.05, digits=3)]

    async def idling(self) -> list[Figure]:
        await asyncio.sleep(5)
        share = 100 * await _cores_used(self._both, IDLE_SECONDS)
        return [Figure("idle: % of a core, both together", round(share, 2), "< 1", share < 1)]


async def _measure(settings: Settings, episodes: Sequence[Sequence[Sample]], seed: int) -> list[Figure]:
    model, store = load_model(settings), Store(settings.home)
    with trainer_process(settings) as trainer:
        load = _Load(model, settings, psutil.Process(trainer.pid), seed)
        async with extracting(store, None), serving(store, load.policy) as server:
            watching = asyncio.create_task(load.watch(f"http://127.0.0.1:{server.port}/health", server.token))
            figures = await load.beside_an_update(episodes) + await load.many_turns(episodes)
            if watching.done():
                watching.result()
            watching.cancel()
            figures += await load.idling()
    most_gb = MEMORY_GB if model.foundation else 4
    return [
        *figures,
        must_be_zero("requests and turns refused", load.refused),
        Figure("memory at most: GB, both together", round(load.peak, 2), f"< {most_gb:g}", load.peak < most_gb),
    ]


def run(seed: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(_measure(Settings(home=Path(folder), train_on_battery=True), recorded(seed), seed))
