"""Speculative decoding by prompt lookup: guesses tokens for one pass to check. Replies mostly copy the prompt."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from backseat_shared.model.constraint import FREE_TEXT_TOKENS, Constraint

MOST_GUESSED = 40
LOOKED_BACK = 8
"""The longest n-gram that is looked up in the prompt."""
_LEAST_CHANCE = 0.2
"""A draft ends where it is less likely than this to be right so far. On a CPU, longer ones cost more than they save."""
_STOCK_CHANCE = 0.85


def _likeliest(source_S: torch.Tensor, allowed_V: torch.Tensor) -> tuple[int, float]:
    """Returns the allowed token that last followed the source's ending, with a rough chance that it is right.

    Where few are allowed, any in the source will do.
    """
    is_alike_S = allowed_V[source_S]
    run_S = is_alike_S.long() - 1
    for back, token in enumerate(source_S[-LOOKED_BACK:].flip(0), 1):
        is_alike_S[:back] = False
        is_alike_S[back:] &= source_S[:-back] == token
        run_S += is_alike_S
    longest = int(run_S.max())
    is_possible = longest >= (allowed_V.sum() > FREE_TEXT_TOKENS)
    return int(source_S[run_S == longest][-1]), 1 - 1 / (longest + 1.2) if is_possible else 0.0


def guess(constraint: Constraint, source: Sequence[int], end: int, stock: Sequence[int] = ()) -> list[int]:
    """Drafts the next tokens. A wrong guess costs time, and changes no reply.

    `source` ends with the reply so far. `stock` is a phrase that replies use so often that it outranks the prompt.
    """
    constraint, guessed, chance, following = constraint.fork(), list[int](), 1.0, dict(pairwise(stock))
    while len(guessed) < MOST_GUESSED:
        so_far = [*source, *guessed]
        if (token := constraint.forced()) is None:
            token, own = following.get(so_far[-1]), _STOCK_CHANCE
            if token is None or not constraint.allowed()[token]:
                token, own = _likeliest(torch.tensor(so_far), constraint.allowed())
            chance *= own
        if token == end or chance < _LEAST_CHANCE:
            break
        constraint.take(token)
        guessed.append(token)
    return guessed
