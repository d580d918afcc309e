"""Measures what other agents learn through the chat endpoint. Each part starts with an empty store."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from statistics import fmean

import openai

from backseat_backend.cli.console import say, show_logs
from backseat_backend.envs.exercise import Demonstrator
from backseat_backend.server.app import serving
from backseat_backend.signals.extractor import extracting, unextracted
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.store.adapters import history
from backseat_shared.store.agents import add_agent
from backseat_shared.store.store import Store
from backseat_shared.tables import Standing
from backseat_trainer.service.agents import AgentTrainers
from examples import gui, shell, swe, tools
from examples.session import Agent
from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure, at_least
from scripts.benchmarks.playing import scratch_store
from scripts.benchmarks.terse_user import TerseUser

TEXT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LEAST_GAIN, AT_ONCE = 20, 8


@dataclass(frozen=True)
class Experiment:
    play: Callable[[Agent, int], bool]
    rounds: int
    """Rounds of `sessions` sessions. The trainer runs after each round."""
    sessions: int
    held_out: int
    model: str = TEXT_MODEL
    least_gain: int | None = None


def _learn(agent: Agent, store: Store, experiment: Experiment, seed: int) -> list[Figure]:
    trainers = AgentTrainers(store, Settings(), lambda: None, only_the_browser=False)
    name, began = agent.name, time.monotonic()

    def share(agent: Agent, first: int, count: int) -> float:
        with ThreadPoolExecutor(AT_ONCE) as threads:
            return round(100 * fmean(threads.map(experiment.play, [agent] * count, range(first, first + count))), 1)

    first, examined = 10_000 * (seed % 100), replace(agent, learns=False)
    before, curve = share(examined, tools.HELD_OUT + first, experiment.held_out), []
    say(f"{name}: {before}% before")
    for number in range(experiment.rounds):
        curve.append(share(agent, first + number * experiment.sessions, experiment.sessions))
        say(f"{name}: {curve[-1]}% in round {number + 1}")
        while unextracted(store):
            time.sleep(0.2)
        while trainers.teach(at_once=True):
            pass
    after, rows = share(examined, tools.HELD_OUT + first, experiment.held_out), history(store, agent=name)
    accepted, gain = [each for each in rows if each.standing == Standing.ACCEPTED], round(after - before, 1)
    return [
        Figure(f"{name}: % of {experiment.held_out} held out, before", before),
        Figure(f"{name}: the same after {experiment.rounds * experiment.sessions} sessions", after),
        at_least(f"{name}: points gained", gain, experiment.least_gain),
        Figure(f"{name}: updates", len(accepted)),
        Figure(f"{name}: updates refused by the gate", len(rows) - len(accepted)),
        Figure(f"{name}: minutes", round((time.monotonic() - began) / 60, 1)),
        *(Figure(f"{name}: % in round {number}", each) for number, each in enumerate(curve, start=1)),
    ]


async def _measure(name: str, experiment: Experiment, seed: int) -> list[Figure]:
    with scratch_store() as store:
        add_agent(store, name, experiment.model)
        async with extracting(store), serving(store, Demonstrator(lambda page: [])) as server:
            with openai.OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key=server.token) as client:
                return await asyncio.to_thread(_learn, Agent(client, name), store, experiment, seed)


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    show_logs()
    user = TerseUser()
    known = {
        "tools": Experiment(tools.play, 6, 32, 100, least_gain=LEAST_GAIN),
        "style": Experiment(user.play, 3, 8, 40, least_gain=LEAST_GAIN),
        "shell": Experiment(shell.play, 3, 16, 24),
        "swe": Experiment(swe.play, 3, 15, 25),
        "gui": Experiment(gui.play, 5, 24, 24, CPU_MODEL),
    }
    parts = choose_parts(parts, known)
    return [each for part in parts for each in asyncio.run(_measure(part, known[part], abs(seed)))] + user.figures()
