"""Measures what fenced practice of a routine teaches the weights, in real applications. See docs/figures.md."""

from collections.abc import Sequence

from backseat_backend.cli.console import show_logs
from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.online import fence, learning
from scripts.benchmarks.online.setting import Choices
from scripts.benchmarks.workflows import development, held_out

PARTS = ("fence-development", "fence-test", "development", "test")


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    choices, figures = Choices(), list[Figure]()
    show_logs()
    for part in choose_parts(parts, PARTS):
        if part.startswith("fence-"):
            figures += fence.measure(part, held_out.NAMES if part == "fence-test" else development.NAMES, seed, choices)
        else:
            figures += learning.measure(part, seed, choices)
    return figures
