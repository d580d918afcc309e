import asyncio
import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from backseat_shared.settings import PAGES_BASE, Settings
from scripts.starter.bake_off import bake_off
from scripts.starter.collect import collect
from scripts.starter.own_states import visit_own_states
from scripts.starter.shipping import write_foundation, write_starter
from scripts.starter.tasks.mix import Mix
from scripts.starter.training import Recipe, train
from scripts.starter.validation import answer, summary
from scripts.starter.visits import save_visits

Stage = StrEnum("Stage", {"data": "data", "bake": "bake-off", "train": "train", "errors": "errors", "ship": "ship"})
STEPS, STEPS_BEFORE_OWN_STATES = 1200, 800
CHECKPOINT, LAST_CHECKPOINT = "checkpoint.pt", "checkpoint-forms.pt"
FORM_STEPS, FORM_RATE = 80, 0.3
"""The last stage, and its share of the peak learning rate."""


def _newest(folder: Path) -> Path:
    return folder / (LAST_CHECKPOINT if (folder / LAST_CHECKPOINT).exists() else CHECKPOINT)


def _read_mix(folder: Path) -> Mix:
    mix = Mix(folder / "visits")
    gc.freeze()  # or every full collection would walk through millions of objects
    return mix


def _train(folder: Path, steps: int) -> None:
    model, checkpoint = Recipe(PAGES_BASE).load(), folder / CHECKPOINT
    if not (path := folder / "visits" / "own-states.pickle").exists():
        train(model, _read_mix(folder).groups(), steps, checkpoint, until=STEPS_BEFORE_OWN_STATES)
        save_visits(path, asyncio.run(visit_own_states(model)))
    train(model, (mix := _read_mix(folder)).groups(), steps, checkpoint)
    train(model, mix.form_groups(), FORM_STEPS, folder / LAST_CHECKPOINT, rate_share=FORM_RATE)


def _show_errors(folder: Path) -> None:
    model = Recipe(PAGES_BASE).load(_newest(folder))
    tried = answer(model, _read_mix(folder).held_out(), Settings().prompt_tokens)
    print(*(each for each in tried if not each.is_right), summary(tried), sep="\n")


def main(
    stages: Annotated[list[Stage] | None, typer.Argument(help="By default data, train and ship.")] = None,
    steps: Annotated[int, typer.Option(min=1)] = STEPS,
    folder: Annotated[Path | None, typer.Option(help="Where recordings and checkpoints are kept.")] = None,
) -> None:
    """Build the pages model. Every stage resumes."""
    folder = folder or user_cache_path("backseat", appauthor=False) / "model"
    asyncio.run(collect(folder / "visits"))
    for stage in stages or ("train", "ship"):
        if stage == "bake-off":
            for line in bake_off(_read_mix(folder), folder):
                print(line, flush=True)
        elif stage == "train":
            _train(folder, steps)
        elif stage == "errors":
            _show_errors(folder)
        elif stage == "ship":
            weights = write_foundation(Recipe(PAGES_BASE).load(_newest(folder)))
            print(write_starter(weights, _read_mix(folder)))


typer.run(main)
