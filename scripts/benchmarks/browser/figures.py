"""Turns the visits of both tools into figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from scripts.benchmarks.browser.pages import CLICKS_PER_PAGE
from scripts.benchmarks.browser.visit import Visit
from scripts.benchmarks.figure import Figure, at_least, at_most

TARGET_RATIO = 0.333


@dataclass(frozen=True)
class Pair:
    """Both tools' visits to one page, with the same clicks to make."""

    kind: str
    ours: Visit
    theirs: Visit


def _times(label: str, pairs: Sequence[Pair], *, judged: bool) -> list[Figure]:
    """Compares step times over the clicks that both made, so that neither gains by missing a slow page's elements."""
    steps = [
        (p.ours.seconds[key], p.theirs.seconds[key]) for p in pairs for key in p.ours.seconds.keys() & p.theirs.seconds
    ]
    if not steps:
        name = f"{label}: steps timed"
        return [Figure(name, 0, "> 0", False) if judged else Figure(name, 0)]
    ours, theirs = (median(column) for column in zip(*steps, strict=True))
    return [
        Figure(f"{label}: median ms of {len(steps)} steps, browser-use", round(1000 * theirs)),
        Figure(f"{label}: median ms of {len(steps)} steps, Backseat", round(1000 * ours)),
        at_most(f"{label}: ratio of the medians", ours / theirs, TARGET_RATIO if judged else None, digits=3),
    ]


def _counts(name: str, count: str, pairs: Sequence[Pair], *, judged: bool) -> list[Figure]:
    ours, theirs = sum(getattr(p.ours, count) for p in pairs), sum(getattr(p.theirs, count) for p in pairs)
    return [Figure(f"{name}, browser-use", theirs), at_least(f"{name}, Backseat", ours, theirs if judged else None)]


def _summary(label: str, pairs: Sequence[Pair], *, judged: bool) -> list[Figure]:
    needed, clicks = sum(pair.ours.needed for pair in pairs), CLICKS_PER_PAGE * len(pairs)
    return [
        *_times(label, pairs, judged=judged),
        *_counts(f"{label}: needed elements found of {needed}", "found", pairs, judged=judged),
        *_counts(f"{label}: clicks landed of {clicks}", "landed", pairs, judged=judged),
        *_counts(f"{label}: effects seen at once of {clicks}", "settled", pairs, judged=judged),
    ]


def figures_of(pairs: Sequence[Pair]) -> list[Figure]:
    figures = []
    for kind in dict.fromkeys(pair.kind for pair in pairs):
        figures += _summary(kind, [pair for pair in pairs if pair.kind == kind], judged=False)
    return figures + _summary("all pages", pairs, judged=True)
