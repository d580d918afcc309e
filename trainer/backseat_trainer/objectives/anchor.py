"""The KL term that holds the adapter to the starter, where no other term speaks.

    L = mean over t of KL(starter || new)

The starter's distribution is kept as its K likeliest tokens, and the rest as one. That gives a lower bound of the whole
divergence, which is 0 for the starter itself.
"""

from dataclasses import dataclass

import torch

TOP_K = 8
_LEAST_REST = 1e-6


@dataclass(frozen=True)
class Anchor:
    tokens_CK: torch.Tensor
    logprobs_CK: torch.Tensor
    """-inf where the grammar allows fewer than K tokens."""


@torch.no_grad()
def anchor_of(starter_CV: torch.Tensor, k: int = TOP_K) -> Anchor:
    logprobs_CK, tokens_CK = starter_CV.topk(k)
    return Anchor(tokens_CK, logprobs_CK)


def anchor_loss(logprobs_CV: torch.Tensor, anchor: Anchor) -> torch.Tensor:
    allowed_CK = anchor.logprobs_CK.isfinite()
    old_CK, new_CK = (
        anchor.logprobs_CK.where(allowed_CK, 0),
        logprobs_CV.gather(-1, anchor.tokens_CK).where(allowed_CK, 0),
    )
    old_C, new_C = ((1 - (each.exp() * allowed_CK).sum(-1)).clamp(min=_LEAST_REST) for each in (old_CK, new_CK))
    return ((old_CK.exp() * (old_CK - new_CK)).sum(-1) + old_C * (old_C / new_C).log()).mean()
