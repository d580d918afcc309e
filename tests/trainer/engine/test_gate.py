from dataclasses import replace
from math import log, nan

import pytest

from backseat_trainer.engine.gate import EvalScores, decide


def marks(corrected=0.5, shipped=0.9, users=0.9, finite=True):
    return EvalScores([log(corrected)], [log(shipped)] * 16, [log(users)] * 5, finite)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (marks(), marks(0.8, 0.82, 0.82), "Right replies: corrected 50% to 80%, shipped 90% to 82%"),
        (marks(0.99), marks(0.95), "Right replies"),
        (marks(), marks(0.4), "It did not learn"),
        (marks(), marks(0.99, shipped=0.7), "It forgot too much"),
        (marks(), marks(0.99, users=0.7), "It forgot too much"),
        (marks(), marks(0.99, shipped=nan), "It ended in NaN"),
        (marks(), marks(0.99, finite=False), "It ended in NaN"),
    ],
)
def test_a_candidate_passes_only_if_it_learned_and_forgot_little(before, after, reason):
    verdict = decide(before, after)
    assert verdict.reason.startswith(reason) and verdict.passed == reason.startswith("Right")


def test_small_losses_may_not_add_up_to_more_than_the_tolerance_below_the_starter():
    starter = marks().shipped
    assert decide(marks(shipped=0.82), marks(0.8, 0.76), starter=starter).passed
    assert "below the starter's 90%" in decide(marks(shipped=0.76), marks(0.8, 0.7), starter=starter).reason
    assert decide(marks(shipped=0.6), marks(0.8, 0.62), starter=starter).passed


def test_a_correction_that_was_only_learned_by_heart_is_refused():
    def varied(scores, chance):
        return replace(scores, varied=[log(chance)] * 6)

    assert "new variations 30% to 70%" in decide(varied(marks(), 0.3), varied(marks(0.99), 0.7)).reason
    assert decide(varied(marks(), 0.3), varied(marks(0.99), 0.2)).reason.startswith("It did not learn")
