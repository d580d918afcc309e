"""Speed and memory, beside plain transformers and PEFT. Each part imports only what it needs."""

from collections.abc import Sequence
from importlib import import_module

import typer

from scripts.benchmarks.figure import Figure

PARTS = ("load", "turns", "success", "llama")
"""`load` is first because it measures this process's memory, and the others load the baseline into it."""
ON_REQUEST = ("gpu",)


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    known = PARTS + ON_REQUEST
    if unknown := {*parts} - {*known}:
        raise typer.BadParameter(f"{min(unknown)} is not one of: {', '.join(known)}", param_hint="--part")
    modules = (import_module(f"{__name__}.{name}") for name in known if name in (parts or PARTS))
    return [figure for module in modules for figure in module.run(abs(seed))]
