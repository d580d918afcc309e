"""Measures what fenced practice and real use teach the weights, in real applications. See docs/figures.md."""

from collections.abc import Sequence

from backseat_backend.cli.console import show_logs
from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.online import fence, learning, methods, use
from scripts.benchmarks.online.setting import WORKFLOWS, Choices
from scripts.benchmarks.workflows import development, held_out

PARTS = ("fence-development", "fence-test", "methods", *WORKFLOWS, "use-development", "use-test")


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    choices, figures = Choices(), list[Figure]()
    show_logs()
    for part in choose_parts(parts, PARTS):
        if part.startswith("fence-"):
            figures += fence.measure(part, held_out.NAMES if part == "fence-test" else development.NAMES, seed, choices)
        elif part.startswith("use-"):
            figures += use.measure(part, part.removeprefix("use-"), seed, choices)
        elif part == "methods":
            figures += methods.measure(seed, choices)
        else:
            figures += learning.measure(part, seed, choices)
    return figures
