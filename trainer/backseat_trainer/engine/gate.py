"""The gate on each update: a candidate adapter serves only if it learned its targets and forgot little."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, score

TOLERANCE = 0.15
"""How far the mean probability of a set's right replies may fall. A set of under four may lose half a reply."""
LEARNED = 0.9
"""A reply that is this likely need not get any likelier."""


@dataclass(frozen=True)
class EvalSet:
    corrected: Sequence[Prepared]
    shipped: Sequence[Prepared]
    users: Sequence[Prepared]
    """The user's other turns. These and the `shipped` held-out samples measure forgetting."""
    per_token: bool = False
    """Whether a reply is scored by its mean over tokens, because free text is never likely as a whole."""
    varied: Sequence[Prepared] = ()
    """Variations of the `corrected`, on which nothing trains."""


@dataclass(frozen=True)
class EvalScores:
    """The log-probability of each reply of an eval set: the sum over its tokens, or with `per_token` the mean."""

    corrected: Sequence[float]
    shipped: Sequence[float]
    users: Sequence[float]
    finite: bool = True
    """Whether all of the adapter's weights are finite."""
    per_token: bool = False
    varied: Sequence[float] = ()


@dataclass(frozen=True)
class GateDecision:
    passed: bool
    reason: str


@torch.no_grad()
def score_eval_set(model: LocalModel, exam: EvalSet) -> EvalScores:
    reduce = torch.mean if exam.per_token else torch.sum
    parts = (exam.corrected, exam.shipped, exam.users, exam.varied)
    corrected, shipped, users, varied = ([reduce(score(model, each)).item() for each in part] for part in parts)
    finite = all(weight.isfinite().all() for weight in model.trainable())
    return EvalScores(corrected, shipped, users, finite, exam.per_token, varied)


def _mean_prob(logprobs: Sequence[float]) -> float:
    return fmean(map(math.exp, logprobs))


def _has_fallen(old: Sequence[float], new: Sequence[float], per_token: bool) -> bool:
    """Tells whether a set fell by more than the tolerance. That is relative for free text, which may start below it."""
    tolerance = TOLERANCE * _mean_prob(old) if per_token else max(TOLERANCE, 0.5 / len(new))
    return _mean_prob(new) < _mean_prob(old) - tolerance


def decide(
    before: EvalScores, after: EvalScores, learned: str = "corrected", starter: Sequence[float] = ()
) -> GateDecision:
    """`starter` are its scores on the shipped set. An adapter that is too far below them may fall no further."""
    if not after.finite or any(map(math.isnan, [*after.corrected, *after.shipped, *after.users])):
        return GateDecision(False, "It ended in NaN.")
    retained = {"shipped": (before.shipped, after.shipped), "your other turns": (before.users, after.users)}
    gained = {learned: (before.corrected, after.corrected), "new variations": (before.varied, after.varied)}
    sets = gained | retained
    changes = [f"{name} {_mean_prob(old):.0%} to {_mean_prob(new):.0%}" for name, (old, new) in sets.items() if new]
    summary = ", ".join(changes)
    if any(new and _has_fallen(old, new, after.per_token) for old, new in retained.values()):
        return GateDecision(False, f"It forgot too much: {summary}.")
    if (
        starter
        and _has_fallen(starter, after.shipped, False)
        and _mean_prob(after.shipped) < _mean_prob(before.shipped)
    ):
        return GateDecision(False, f"It is too far below the starter's {_mean_prob(starter):.0%}: {summary}.")
    if any(new and fmean(new) <= fmean(old) and _mean_prob(new) < LEARNED for old, new in gained.values()):
        return GateDecision(False, f"It did not learn: {summary}.")
    return GateDecision(True, f"Right replies: {summary}." if summary else "Nothing to compare.")
