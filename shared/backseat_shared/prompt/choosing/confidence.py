"""How likely the pages model's reply is to be right: Platt scaling of the reply's own probability."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from backseat_shared.protocol.calls import Call

CALIBRATION_FILE = "calibration.json"
_LEAST_DOUBT = 1e-4

Kind = Literal["step", "fill", "answer", "ending"]


def kind_of(calls: Sequence[Call]) -> Kind:
    if any(call.name in ("write", "select") for call in calls) or len(calls) > 1:
        return "fill"
    if (call := calls[0]).name == "done" and call.response:
        return "answer"
    return "ending" if call.name in ("done", "give_up", "ask_user") else "step"


def log_odds(logprob: float) -> float:
    return logprob - math.log(max(-math.expm1(logprob), _LEAST_DOUBT))


class Calibration(BaseModel):
    slope: float
    intercepts: dict[Kind, float]
    threshold: float
    """The confidence from which the model counts as sure."""

    def confidence(self, calls: Sequence[Call], logprob: float) -> float:
        """Returns the chance that a greedy reply is right, from its whole log-probability under the grammar."""
        if not calls:
            return 0.0
        return (1 + math.tanh((self.slope * log_odds(logprob) + self.intercepts[kind_of(calls)]) / 2)) / 2
