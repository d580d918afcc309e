"""Hard example mining: an update spends its steps on what the model still gets wrong, and none on what it knows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import TypeVar

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, chosen_in, distributions, with_pasts

KNOWN = 0.97
"""A reply that is this likely takes no step. Finding that out costs a quarter of one."""
LEAST_WEIGHT = 0.1
"""What is known is still drawn now and then, since learning a like page can undo it."""
STALENESS = 0.15
"""For the same reason an error creeps up by this share of the way to 1, in as many draws as there are examples."""
DRAWS_PER_STEP = 2
"""Of several examples. With one to a step, each step on a page undid the last on a like page."""

Item = TypeVar("Item")


class Miner:
    """Draws each example once, and then by its weight and by how unlikely its latest replies were."""

    def __init__(self, model: LocalModel, weights: Sequence[float], rng: Random) -> None:
        self._model, self._weights, self._rng = model, weights, rng
        self._errors = [1.0] * len(weights)
        self._checked: set[int] = set()
        self._per_step = DRAWS_PER_STEP if len(weights) > 1 else 1
        self.rate_scale: float = self._per_step**0.5
        """Adam's rate goes by the root of the batch size."""

    def draws(self) -> Iterator[int]:
        indexes = range(len(self._weights))
        yield from self._rng.sample(indexes, len(indexes))
        while indexes:
            pairs = zip(self._weights, self._errors, strict=True)
            yield from self._rng.choices(indexes, [weight * (error + LEAST_WEIGHT) for weight, error in pairs])

    def steps(self, lots: Iterable[Sequence[Item]], draws: int | None = None) -> Iterator[list[Item]]:
        """Joins what so many draws gave into steps. It yields for each draw, and nothing while a step is not full."""
        waiting: list[Sequence[Item]] = []
        for count, lot in enumerate(islice(lots, draws), 1):
            waiting += filter(None, [lot])
            is_full = len(waiting) == self._per_step or count == draws
            yield [*chain.from_iterable(waiting)] if is_full else []
            waiting = [] if is_full else waiting

    @torch.no_grad()
    def unknown(self, index: int, samples: Sequence[Prepared]) -> list[Prepared]:
        """Scores samples of the drawn example, and returns those that have something to teach the very next step."""
        samples = with_pasts(self._model, samples)
        found = distributions(self._model, samples) if samples else []
        chances = [chosen_in(each, sample).sum().exp().item() for each, sample in zip(found, samples, strict=True)]
        error = max((1 - each for each in chances if each <= 1), default=0.0)  # a NaN is left to the gate
        self._errors = [each + (1 - each) * STALENESS / len(self._errors) for each in self._errors]
        self._errors[index] = (self._errors[index] + error) / 2 if index in self._checked else error
        self._checked.add(index)
        return [sample for sample, chance in zip(samples, chances, strict=True) if chance < KNOWN]

    def lot(self, index: int, samples: Sequence[Prepared], anchors: Iterator[Sequence[Item]]) -> list[Prepared | Item]:
        """Returns the unknown samples with the next anchors. Where all are known, it draws no anchor."""
        unknown = self.unknown(index, samples)
        return [*unknown, *next(anchors)] if unknown else []
