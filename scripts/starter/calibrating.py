"""Fits the model's confidence to its replies on pages that it was not trained on, and sets the threshold."""

from collections.abc import Sequence
from typing import get_args

import torch

from backseat_shared.prompt.choosing.confidence import Calibration, Kind, kind_of, log_odds
from scripts.starter.validation import Tried

PRECISION = 0.94
"""Of the sure turns here. The aim is 90%, and other sites will be less kind than those that set the threshold."""
SHRINKAGE = 0.5
"""The L2 penalty that holds a kind of reply with few turns near the others."""


def _threshold(confidences: Sequence[float], marks: Sequence[bool]) -> float:
    """Returns the lowest confidence above which `PRECISION` of the turns were right, or 1 if there is none."""
    least, right = 1.0, 0
    for count, (confidence, is_right) in enumerate(sorted(zip(confidences, marks, strict=True), reverse=True), 1):
        right += is_right
        least = confidence if right >= PRECISION * count else least
    return least


def calibrate(tried: Sequence[Tried]) -> Calibration:
    kinds, formed = get_args(Kind), [each for each in tried if each.calls]
    odds_N = torch.tensor([log_odds(each.logprob) for each in formed])
    kinds_N = torch.tensor([kinds.index(kind_of(each.calls)) for each in formed])
    marks = [each.is_right for each in formed]
    shared, own_K = torch.tensor([1.0, 0.0], requires_grad=True), torch.zeros(len(kinds), requires_grad=True)
    search = torch.optim.LBFGS([shared, own_K], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        search.zero_grad()
        logits_N = shared[0] * odds_N + shared[1] + own_K[kinds_N]
        fit = torch.nn.functional.binary_cross_entropy_with_logits(
            logits_N, torch.tensor(marks).float(), reduction="sum"
        )
        (total := fit + SHRINKAGE * own_K.square().sum()).backward()
        return total

    search.step(loss)
    intercepts = dict(zip(kinds, (shared[1] + own_K).tolist(), strict=True))
    fitted = Calibration(slope=shared[0].item(), intercepts=intercepts, threshold=1)
    confidences = [fitted.confidence(each.calls, each.logprob) for each in formed]
    return fitted.model_copy(update={"threshold": _threshold(confidences, marks)})
