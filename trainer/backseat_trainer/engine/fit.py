"""The one training loop. A method gives it batches and a learning-rate schedule."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import TypeVar

from backseat_shared.model.load import LocalModel, Weights
from backseat_trainer.engine.batch import Batch
from backseat_trainer.engine.optimiser import Optimiser

Item = TypeVar("Item")
LearningRate = Callable[[int], float]
"""Gives the rate for a step, counted from 0."""


def constant(rate: float) -> LearningRate:
    return lambda step: rate


def hold_then_decay(rate: float, steps: int) -> LearningRate:
    """Holds the rate for the first half of the steps, then lowers it linearly to 0."""
    return lambda step: rate * min(1, 2 * (1 - step / steps))


def warm_up_then_decay(peak: float, warmup_steps: int, steps: int) -> LearningRate:
    return lambda step: peak * min((step + 1) / warmup_steps, 1 - step / steps)


def shuffled_chunks(items: Sequence[Item], size: int, passes: int, rng: Random) -> Iterator[list[Item]]:
    for _ in range(passes):
        order = rng.sample(items, len(items))
        yield from (order[start : start + size] for start in range(0, len(order), size))


def fit(
    optimiser: Optimiser,
    batches: Iterable[Batch],
    learning_rate: LearningRate,
    first_step: int = 0,
    after_step: Callable[[int, float], None] = lambda done, loss: None,
) -> list[float]:
    """Takes a gradient step for each batch, and returns the losses. An empty batch only moves the schedule on.

    A batch is drawn after the step before it, so a generator may score the model and decide to stop.
    """
    losses = []
    for step, batch in enumerate(batches, first_step):
        if batch.items or batch.replayed:
            losses.append(optimiser.step(batch.items, learning_rate(step), batch.replayed))
        after_step(step + 1, losses[-1] if losses else 0.0)
    return losses


def _scale_back(model: LocalModel, start: Weights, share: float) -> None:
    """Keeps only that share of the adapter's change since it had the weights `start`."""
    model.use({name: start[name].lerp(each, share) for name, each in model.weights().items()})
