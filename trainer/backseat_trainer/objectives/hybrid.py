"""OpenClaw-RL's hybrid objective, with our supervised term as a third. A method is a set of weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from backseat_trainer.objectives.directive import DIFFERENCE_CLIP


@dataclass(frozen=True)
class Method:
    evaluative: float = 1.0
    directive: float = 1.0
    shown: float = 1.0
    selects_hints: bool = True
    """Otherwise the teacher is that of a hint drawn at random."""
    difference_clip: float = DIFFERENCE_CLIP


@dataclass(frozen=True)
class Terms:
    """One sample's losses. It may carry any of them."""

    evaluative: torch.Tensor | None = None
    directive: torch.Tensor | None = None
    shown: torch.Tensor | None = None


def hybrid_loss(samples: Sequence[Terms], method: Method) -> torch.Tensor:
    """The weighted sum of each sample's terms, then the mean over samples."""
    weights = (method.evaluative, method.directive, method.shown)
    terms = [
        weight * term
        for each in samples
        for weight, term in zip(weights, (each.evaluative, each.directive, each.shown), strict=True)
        if term is not None
    ]
    return torch.stack(terms).sum() / len(samples)
