"""Measures what GRPO alone adds, on tasks that have no demonstrations. Each part starts with an empty store."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch

from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import a_trainer
from backseat_backend.envs.task_files import miniwob_tasks
from backseat_backend.policy.base import Respond
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.practice.collect import Practice, Recipe
from backseat_backend.practice.task_sampler import load_practice_tasks
from backseat_backend.rollout.rollouts import Rollout
from backseat_backend.rollout.worker import Limits
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import Published
from backseat_shared.tables import Group, GroupState
from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure, at_least, at_most
from scripts.benchmarks.playing import View, rollouts_on, scratch_store, solved, through, whole, without_history

SEEDS, LEAST_GAIN, MOST_MINUTES = 50, 20, 60
CURVE_POINTS = 6
TEMPERATURE, HEAT, BATCH = 1.0, 0.3, 2


@dataclass(frozen=True)
class Experiment:
    task: str
    groups: int
    max_turns: int
    view: View = whole
    warm: bool = True
    minutes: float = 55

    @property
    def has_target(self) -> bool:
        return self.warm and self.view is whole


PARTS = {
    "click-menu-2": Experiment("click-menu-2", 60, 3),
    "generate-number": Experiment("generate-number", 40, 4),
    "click-checkboxes-transfer": Experiment("click-checkboxes-transfer", 60, 2),
    "click-widget": Experiment("click-widget", 60, 1),
    "find-greatest": Experiment("find-greatest", 300, 2),
    "click-button-sequence": Experiment("click-button-sequence", 30, 2),
    "no-history": Experiment("click-menu-2", 60, 3, view=without_history),
    "no-warm-start": Experiment("click-menu-2", 60, 3, warm=False, minutes=10),
}


def _curve(label: str, groups: Sequence[Group]) -> list[Figure]:
    size, figures = max(len(groups) // CURVE_POINTS, 1), []
    for start in range(0, len(groups), size):
        stretch = groups[start : start + size]
        if rewards := [reward == 1 for group in stretch for reward in group.rewards.values()]:
            name = f"{label}: % solved while exploring, groups {start + 1}-{start + len(stretch)}"
            figures.append(Figure(name, round(100 * fmean(rewards))))
    return figures


async def _measure(model: LocalModel, label: str, experiment: Experiment, seed: int) -> list[Figure]:
    held_out, view = miniwob_tasks([experiment.task], SEEDS, seed), experiment.view

    def note(group: Group, _rollouts: Sequence[Rollout]) -> None:
        say(f"{group.number + 1}. {group.adapter}, {group.seconds:.0f} s: {[*group.rewards.values()]}")

    with scratch_store(None if experiment.warm else model) as store:
        settings = Settings(home=store.home, temperature=TEMPERATURE)
        policy, clock = LocalPolicy(model, store, settings), asyncio.get_running_loop().time

        async def sampler(adapter: Published | None, heat: float = 0.0) -> Respond:
            return through(view, await policy.begin_with(adapter, heat))

        async with rollouts_on(store, Limits(experiment.max_turns)) as rollouts:
            before, began = await solved(model, rollouts, held_out, view), clock()
            subjects = load_practice_tasks([f"miniwob:{experiment.task}"], store)
            recipe = Recipe(experiment.groups, 60 * experiment.minutes, batch=BATCH, seed=seed, heat=HEAT)
            with a_trainer(settings, threads=1) as check_trainer:
                run = Practice(subjects, rollouts, sampler, model.revision, recipe, note, check_trainer)
                await run.run()
            minutes, groups = round((clock() - began) / 60, 1), rollouts.store.groups.of(run.name)
            updates = len({each.batch for each in groups if each.state == GroupState.TRAINED})
            after = await solved(model, rollouts, held_out, view) if updates else before
    gain = 100 * (sum(after) - sum(before)) / SEEDS
    return [
        Figure(f"{label}: solved of {SEEDS} before", sum(before)),
        Figure(f"{label}: solved of {SEEDS} after", sum(after)),
        at_least(f"{label}: points gained", gain, LEAST_GAIN if experiment.has_target else None),
        at_most(f"{label}: minutes", minutes, MOST_MINUTES if experiment.has_target else None),
        Figure(f"{label}: updates", updates),
        Figure(f"{label}: groups refused by the gate", sum(each.state == GroupState.REFUSED for each in groups)),
        *_curve(label, groups),
    ]


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    parts, model = choose_parts(parts, PARTS), LocalModel.of(Settings())
    torch.set_num_threads(1)  # the other core is the trainer's
    return [figure for part in parts for figure in asyncio.run(_measure(model, part, PARTS[part], abs(seed)))]
