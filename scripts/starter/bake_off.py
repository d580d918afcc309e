"""Compares bases, adapted layers and forms of reply, each trained for the same time on the same stream of samples."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from backseat_shared.settings import CPU_MODEL, PAGES_BASE, Settings
from scripts.starter.tasks.mix import HeldOut, Mix
from scripts.starter.training import Recipe, train
from scripts.starter.validation import follow, summary

SECONDS, NO_DECAY = 300, 10**6
RECIPES = {
    "500M": Recipe(PAGES_BASE),
    "256M": Recipe(CPU_MODEL),
    "256M-top-third": Recipe(CPU_MODEL, adapted_share=1 / 3),
    "256M-writing-freely": Recipe(CPU_MODEL, chooses=False),
}
OTHER_BUDGETS = (256,)


def _turns(mix: Mix) -> list[HeldOut]:
    """Returns every other page's written tasks."""
    written = [each for each in mix.held_out() if not each.kind.endswith("turns")]
    pages = [*dict.fromkeys(id(each.sample.context.observation) for each in written)][::2]
    return [each for each in written if id(each.sample.context.observation) in pages]


def bake_off(mix: Mix, folder: Path, names: Sequence[str] = tuple(RECIPES)) -> Iterator[str]:
    turns, budget = _turns(mix), Settings().prompt_tokens
    for name in names:
        model, checkpoint = RECIPES[name].load(), folder / f"bake-off-{name}.pt"
        samples = train(model, mix.groups(), NO_DECAY, checkpoint, 0 if checkpoint.exists() else SECONDS)
        for each in (budget, *(OTHER_BUDGETS if name == "500M" else ())):
            yield f"{name}, {samples} samples, budget {each}: {summary(follow(model, turns, each))}"
