"""Speculative decoding by prompt lookup: guesses tokens for one pass to check. Replies mostly copy the prompt."""

from collections.abc import Sequence

import torch

from backseat_shared.model.constraint import FREE_TEXT_TOKENS, Constraint

MOST_GUESSED = 10
LOOKED_BACK = 3
"""The longest n-gram that is looked up in the prompt."""


def _likeliest(source_S: torch.Tensor, allowed_V: torch.Tensor) -> int | None:
    """Returns the allowed token that last followed the source's ending. Where few are allowed, any in it will do."""
    run_S, is_alike_S = torch.zeros_like(source_S), allowed_V[source_S]
    run_S += is_alike_S if allowed_V.sum() <= FREE_TEXT_TOKENS else 0
    for back in range(1, LOOKED_BACK + 1):
        is_alike_S = is_alike_S & (source_S.roll(back) == source_S[-back])
        run_S += is_alike_S
    return int(source_S[run_S == run_S.max()][-1]) if run_S.any() else None


def guess(constraint: Constraint, source: Sequence[int], end: int) -> list[int]:
    """Drafts the next tokens. `source` ends with the reply so far. A wrong guess costs time, and changes no reply."""
    constraint, guessed = constraint.fork(), list[int]()
    while len(guessed) < MOST_GUESSED:
        token = constraint.forced()
        if token is None:
            token = _likeliest(torch.tensor([*source, *guessed]), constraint.allowed())
        if token is None or token == end:
            break
        constraint.take(token)
        guessed.append(token)
    return guessed
