"""Credit assignment without groups: turns a step's reward and its episode's outcome into an advantage."""

from collections.abc import Hashable, Sequence

PRIOR, MEMORY = 0.5, 0.2
"""The baseline (a running mean) starts at `PRIOR`, and each outcome moves it the share `MEMORY` of the way."""


def outcome_advantages(outcomes: Sequence[tuple[Hashable, float]]) -> list[float]:
    """Returns each outcome less the running mean of earlier ones of its kind, since a real episode has no group."""
    means: dict[Hashable, float] = {}
    found = []
    for kind, outcome in outcomes:
        mean = means.get(kind, PRIOR)
        found.append(outcome - mean)
        means[kind] = mean + MEMORY * (outcome - mean)
    return found


def advantage(reward: float | None, surprise: float | None, objected: bool) -> float:
    """Adds the outcome advantage, `surprise`, to the reward. A turn the user objected to gains nothing from success."""
    credit = surprise or 0.0
    return (reward or 0.0) + (min(credit, 0.0) if objected else credit)


def first_difference(tokens: Sequence[int], right: Sequence[int]) -> int:
    """Returns the index of the first token that differs from the right reply, which is where blame begins."""
    pairs = enumerate(zip(tokens, right, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(tokens), len(right)))
