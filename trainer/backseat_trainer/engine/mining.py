"""Hard example mining: an update spends its steps on what the model still gets wrong, and none on what it knows."""

from collections.abc import Iterator, Sequence
from random import Random

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, chosen_in, distributions, with_pasts

KNOWN = 0.97
"""A reply that is this likely takes no step. Finding that out costs a quarter of one."""
LEAST_WEIGHT = 0.1
"""What is known is still drawn now and then, since learning a like page can undo it."""


class Miner:
    """Draws each example once, and then by its weight and by how unlikely its latest replies were."""

    def __init__(self, model: LocalModel, weights: Sequence[float], rng: Random) -> None:
        self._model, self._weights, self._rng = model, weights, rng
        self._errors = [1.0] * len(weights)
        self._checked: set[int] = set()

    def draws(self) -> Iterator[int]:
        indexes = range(len(self._weights))
        yield from self._rng.sample(indexes, len(indexes))
        while indexes:
            pairs = zip(self._weights, self._errors, strict=True)
            yield from self._rng.choices(indexes, [weight * (error + LEAST_WEIGHT) for weight, error in pairs])

    @torch.no_grad()
    def unknown(self, index: int, samples: Sequence[Prepared]) -> list[Prepared]:
        """Scores samples of the drawn example, and returns those that have something to teach the very next step."""
        samples = with_pasts(self._model, samples)
        found = distributions(self._model, samples) if samples else []
        chances = [chosen_in(each, sample).sum().exp().item() for each, sample in zip(found, samples, strict=True)]
        error = max((1 - each for each in chances if each <= 1), default=0.0)  # a NaN is left to the gate
        self._errors[index] = (self._errors[index] + error) / 2 if index in self._checked else error
        self._checked.add(index)
        return [sample for sample, chance in zip(samples, chances, strict=True) if chance < KNOWN]
