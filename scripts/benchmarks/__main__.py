import json
from dataclasses import asdict
from enum import StrEnum
from importlib import import_module
from typing import Annotated

import typer

import backseat_shared  # noqa: F401 - it sets what torch reads as it loads, which a benchmark may import first

Name = StrEnum(
    "Name",
    "agents autopilot browser context corrections crashes demo endpoint faults grpo install judge matching miniwob "
    "online scale speed starter workflows",
)
WITH_PARTS = (
    "agents",
    "corrections",
    "endpoint",
    "grpo",
    "install",
    "miniwob",
    "online",
    "scale",
    "speed",
    "starter",
    "workflows",
)


def main(
    name: Name,
    seed: int = 0,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    part: Annotated[list[str] | None, typer.Option(help="Only this part. May be repeated.")] = None,
) -> None:
    """Run one benchmark afresh. The seed changes its pages and wordings."""
    if part and name not in WITH_PARTS:
        raise typer.BadParameter(f"only these have parts: {', '.join(WITH_PARTS)}", param_hint="--part")
    benchmark = import_module(f"scripts.benchmarks.{name}")
    figures = benchmark.run(seed, part) if part else benchmark.run(seed)
    if as_json:
        print(json.dumps([asdict(figure) for figure in figures]))
        return
    for figure in figures:
        verdict = f"  (target {figure.target}: {'holds' if figure.holds else 'missed'})" if figure.target else ""
        print(f"{figure.name}: {figure.value:g}{verdict}")


typer.run(main)
