import json
from dataclasses import asdict
from enum import StrEnum
from importlib import import_module
from typing import Annotated

import typer


class Name(StrEnum):
    AGENTS = "agents"
    AUTOPILOT = "autopilot"
    BROWSER = "browser"
    CONTEXT = "context"
    CORRECTIONS = "corrections"
    CRASHES = "crashes"
    DEMO = "demo"
    FAULTS = "faults"
    GRPO = "grpo"
    JUDGE = "judge"
    MATCHING = "matching"
    MINIWOB = "miniwob"
    SCALE = "scale"
    SPEED = "speed"
    STARTER = "starter"
    WORKFLOWS = "workflows"


WITH_PARTS = (Name.AGENTS, Name.CORRECTIONS, Name.GRPO, Name.MINIWOB, Name.SCALE, Name.SPEED, Name.WORKFLOWS)


def main(
    name: Name,
    seed: int = 0,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    part: Annotated[list[str] | None, typer.Option(help="Only this part. May be repeated.")] = None,
) -> None:
    """Run one benchmark afresh. The seed changes its pages and wordings."""
    if part and name not in WITH_PARTS:
        raise typer.BadParameter(f"only these have parts: {', '.join(WITH_PARTS)}", param_hint="--part")
    figures = import_module(f"scripts.benchmarks.{name}").run(seed, *[part] * bool(part))
    if as_json:
        print(json.dumps([asdict(figure) for figure in figures]))
        return
    for figure in figures:
        verdict = f"  (target {figure.target}: {'holds' if figure.holds else 'missed'})" if figure.target else ""
        print(f"{figure.name}: {figure.value:g}{verdict}")


typer.run(main)
