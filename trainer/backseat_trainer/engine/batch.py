"""The items that a gradient step takes. A plain `Prepared` is a supervised target."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from backseat_shared.model.score import Prepared
from backseat_shared.tables import Turn
from backseat_trainer.objectives.anchor import Anchor
from backseat_trainer.objectives.directive import Direction


@dataclass(frozen=True)
class PolicyGradientItem:
    """A sampled reply under the very prompt, grammar and temperature that it was sampled with."""

    prepared: Prepared
    temperature: float
    old_logprobs_C: torch.Tensor
    advantages_C: torch.Tensor


@dataclass(frozen=True)
class DistillationItem:
    """A sampled reply under the student's prompt, which has no hints, and where the teacher would move it."""

    prepared: Prepared
    towards: Direction


@dataclass(frozen=True)
class AnchorItem:
    """A reply with the starter's distributions along it, to which the KL term holds the adapter."""

    prepared: Prepared
    anchor: Anchor


def as_sampled(prepared: Prepared, turn: Turn, advantage: float) -> PolicyGradientItem:
    """Pairs a turn's own tokens, `prepared`, with the log-probabilities that they were sampled with."""
    device = prepared.hidden_TD.device
    old_C = torch.tensor(turn.logprobs)[prepared.positions_C - (len(turn.prompt_token_ids) - 1)].to(device)
    return PolicyGradientItem(prepared, turn.temperature or 0.0, old_C, torch.full_like(old_C, advantage))


OnPolicyItem = tuple[PolicyGradientItem | None, DistillationItem | None]
"""One of the model's own replies, with the evaluative signal, the directive signal or both."""


@dataclass(frozen=True)
class Batch:
    items: Sequence[Prepared | AnchorItem | OnPolicyItem] = ()
    replayed: Sequence[Prepared] = ()
    """Older supervised samples, against forgetting."""
