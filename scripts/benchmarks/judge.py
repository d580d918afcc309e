"""Checks the configured judge, or else the local model as a judge, against MiniWoB++'s own reward."""

import asyncio

from backseat_backend.cli.judge import chosen_judge, measured
from backseat_shared.settings import Settings
from scripts.benchmarks.figure import Figure

EPISODES = 40


def run(seed: int) -> list[Figure]:
    settings = Settings()
    judge = chosen_judge(settings) or chosen_judge(settings.model_copy(update={"judge": "local"}))
    assert judge is not None
    figures = []
    for check in asyncio.run(measured(judge, settings, EPISODES, seed)):
        figures += [
            Figure(f"{check.question}s: successes found, of {check.successes}", check.successes_found),
            Figure(f"{check.question}s: failures found, of {check.failures}", check.failures_found),
            Figure(f"{check.question}s: better than chance", int(check.trusted)),
        ]
    return figures
