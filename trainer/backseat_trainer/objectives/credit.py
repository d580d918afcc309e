"""From a turn's reward and its episode's outcome to the advantage of each of its tokens."""

from collections.abc import Hashable, Sequence

PRIOR, MEMORY = 0.5, 0.2
"""The running mean begins between failure and success, and each episode moves it this share of the way."""


def outcome_advantages(outcomes: Sequence[tuple[Hashable, float]]) -> list[float]:
    """Each outcome, less the running mean of the earlier ones of its kind. A real episode has no group."""
    means: dict[Hashable, float] = {}
    found = []
    for kind, outcome in outcomes:
        mean = means.get(kind, PRIOR)
        found.append(outcome - mean)
        means[kind] = mean + MEMORY * (outcome - mean)
    return found


def advantage(reward: float | None, surprise: float | None, objected: bool) -> float:
    """A turn that the user objected to never gains from the success that their correction brought about."""
    credit = surprise or 0.0
    return (reward or 0.0) + (min(credit, 0.0) if objected else credit)


def first_difference(tokens: Sequence[int], right: Sequence[int]) -> int:
    """Where blame begins: up to here the reply was what the user went on to do."""
    pairs = enumerate(zip(tokens, right, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(tokens), len(right)))
