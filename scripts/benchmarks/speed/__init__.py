"""Measures speed and memory against plain transformers and PEFT. Each part imports only what it needs."""

from collections.abc import Sequence
from importlib import import_module

from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure

PARTS = ("load", "turns", "success", "llama")
"""`load` is first because it measures this process's memory, and the others load the baseline into it."""
ON_REQUEST = ("gpu",)
"""Left out unless `--part` names it, because it fails without a GPU."""


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    chosen = choose_parts(parts or PARTS, PARTS + ON_REQUEST)
    modules = (import_module(f"{__name__}.{name}") for name in PARTS + ON_REQUEST if name in chosen)
    return [figure for module in modules for figure in module.run(abs(seed))]
