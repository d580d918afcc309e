"""Success rates of an evaluation, with their confidence intervals."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from backseat_backend.rollout.results import Cause, Result

Z_95 = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Returns the 95% Wilson interval. Unlike rate ± 1.96 standard errors, it is not empty at 0 of 5 or 5 of 5."""
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    centre, scale = successes + Z_95**2 / 2, trials + Z_95**2
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


@dataclass(frozen=True)
class Rate:
    successes: int
    scored: int
    success_rate: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, successes: int, scored: int) -> "Rate":
        if not scored:
            return cls(0, 0, None, None)
        low, high = wilson(successes, scored)
        return cls(successes, scored, round(successes / scored, 4), (round(low, 4), round(high, 4)))


@dataclass(frozen=True)
class Summary:
    rate: Rate
    strict: Rate
    """The rate with left-out tasks counted as failures, as some published figures count them."""
    failures: dict[Cause, int]
    left_out: dict[Cause, int]
    groups: dict[str, Rate]


def _rate(results: Sequence[Result]) -> Rate:
    verdicts = [result.success for result in results if result.success is not None]
    return Rate.of(sum(verdicts), len(verdicts))


def _count_causes(results: Sequence[Result], success: bool | None) -> dict[Cause, int]:
    return dict(Counter(result.cause for result in results if result.cause and result.success is success).most_common())


def summarise(results: Sequence[Result]) -> Summary:
    groups = defaultdict(list)
    for result in results:
        groups[result.group].append(result)
    rate = _rate(results)
    by_group = {name: _rate(members) for name, members in sorted(groups.items()) if name}
    strict = Rate.of(rate.successes, len(results))
    return Summary(rate, strict, _count_causes(results, False), _count_causes(results, None), by_group)
