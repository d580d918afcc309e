"""No update is trusted: a candidate serves only if it learned, and forgot little."""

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
    per_token: bool = False
    """Free text is never likely as a whole, so its mark is the mean over its tokens."""


@dataclass(frozen=True)
class EvalScores:
    """The log-probability of each whole reply."""

    corrected: Sequence[float]
    shipped: Sequence[float]
    users: Sequence[float]
    finite: bool = True
    """All of the adapter's weights are."""
    per_token: bool = False


@dataclass(frozen=True)
class GateDecision:
    passed: bool
    reason: str


@torch.no_grad()
def score_eval_set(model: LocalModel, exam: EvalSet) -> EvalScores:
    mark = torch.mean if exam.per_token else torch.sum
    sets = [[mark(score(model, each)).item() for each in part] for part in (exam.corrected, exam.shipped, exam.users)]
    return EvalScores(
        sets[0], sets[1], sets[2], all(weight.isfinite().all() for weight in model.trainable()), exam.per_token
    )


def _chance(logprobs: Sequence[float]) -> float:
    return fmean(map(math.exp, logprobs))


def _has_fallen(old: Sequence[float], new: Sequence[float], per_token: bool) -> bool:
    """A token of free text may be less likely than the tolerance to begin with, so there it is a share."""
    return _chance(new) < _chance(old) - (TOLERANCE * _chance(old) if per_token else max(TOLERANCE, 0.5 / len(new)))


def decide(before: EvalScores, after: EvalScores, learned: str = "corrected") -> GateDecision:
    if not after.finite or any(map(math.isnan, [*after.corrected, *after.shipped, *after.users])):
        return GateDecision(False, "It ended in NaN.")
    sets = {
        learned: (before.corrected, after.corrected),
        "shipped": (before.shipped, after.shipped),
        "your other turns": (before.users, after.users),
    }
    told = ", ".join(f"{name} {_chance(old):.0%} to {_chance(new):.0%}" for name, (old, new) in sets.items() if new)
    if any(new and _has_fallen(old, new, after.per_token) for old, new in [*sets.values()][1:]):
        return GateDecision(False, f"It forgot too much: {told}.")
    if after.corrected and fmean(after.corrected) <= fmean(before.corrected) and _chance(after.corrected) < LEARNED:
        return GateDecision(False, f"It did not learn: {told}.")
    return GateDecision(True, f"Right replies: {told}." if told else "Nothing to compare.")
