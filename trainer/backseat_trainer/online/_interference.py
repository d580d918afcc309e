"""Finds the rehearsal samples that earlier updates have harmed, so that replay goes where it is needed.

This is like maximally interfered retrieval (arXiv 1908.04742), but by the loss so far, and not by that of a trial step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import score
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.starter import Starter

_MOST_INTERFERED = 24


@dataclass(frozen=True)
class Interference:
    model: LocalModel
    starter: Starter
    prepare: Preparer
    rehearsal: Sequence[Sample]
    pause: Callable[[], None]

    @torch.no_grad()
    def _chance_of(self, sample: Sample) -> float:
        """Returns the probability of the whole reply, which is 0 for one that the model cannot make."""
        self.pause()
        return sum(score(self.model, each).sum().exp().item() for each in self.prepare.usable([sample]))

    @cached_property
    def _starters_chances(self) -> list[float]:
        with self.starter._in_use():
            return [*map(self._chance_of, self.rehearsal)]

    def worst(self) -> list[Sample]:
        """Returns the samples whose reply has fallen furthest below the starter's, under the adapter in use."""
        if not self.rehearsal or self.starter._is_in_use():
            return []
        falls = [old - self._chance_of(each) for old, each in zip(self._starters_chances, self.rehearsal, strict=True)]
        worst = sorted(range(len(falls)), key=lambda at: -falls[at])[:_MOST_INTERFERED]
        return [self.rehearsal[at] for at in worst if falls[at] > 0]
