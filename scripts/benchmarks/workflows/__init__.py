"""Measures whether a workflow that is shown once is then done right, in real applications. See docs/figures.md."""

from collections.abc import Sequence

from scripts.benchmarks.figure import Figure


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    from scripts.benchmarks.workflows.parts import run_parts  # so that importing an application needs no backend

    return run_parts(seed, parts)
