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
    """The weight of the supervised (SFT) term."""
    selects_hints: bool = True
    """Whether the hint is selected by top-K overlap, and not at random."""
    difference_clip: float = DIFFERENCE_CLIP
    kl: float = 1.0
    """The weight of the KL term to the starter."""


@dataclass(frozen=True)
class Terms:
    """One sample's loss terms. Any of them may be absent."""

    evaluative: torch.Tensor | None = None
    directive: torch.Tensor | None = None
    shown: torch.Tensor | None = None
    kl: torch.Tensor | None = None


def hybrid_loss(samples: Sequence[Terms], method: Method) -> torch.Tensor:
    """Returns the mean over samples of each sample's weighted sum of terms."""
    weights = (method.evaluative, method.directive, method.shown, method.kl)
    per_sample = (zip(weights, (e.evaluative, e.directive, e.shown, e.kl), strict=True) for e in samples)
    weighted = [weight * term for terms in per_sample for weight, term in terms if term is not None]
    return torch.stack(weighted).sum() / len(samples)
