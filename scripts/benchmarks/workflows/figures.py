"""Turns the trials' results into figures, each with its sample size."""

from collections.abc import Callable, Iterator, Sequence

from scripts.benchmarks.figure import Figure
from scripts.benchmarks.workflows.results import Kind, Result

_Test = Callable[[Result], object]


def _share(
    name: str, results: Sequence[Result], test: _Test, at_least: int | None = None, at_most: int | None = None
) -> Iterator[Figure]:
    if not results:
        return
    count = sum(bool(test(each)) for each in results)
    name, percent = f"{name}, % ({count} of {len(results)})", 100 * count / len(results)
    if at_least is not None:
        yield Figure(name, round(percent, 1), f"at least {at_least}", percent >= at_least)
    elif at_most is not None:
        yield Figure(name, round(percent, 1), f"at most {at_most}", percent <= at_most)
    else:
        yield Figure(name, round(percent, 1))


def _is_right(result: Result) -> bool:
    return result.verdict.is_right


def _wrote_wrongly(result: Result) -> bool:
    return bool(result.verdict.unwanted)


def _is_false_done(result: Result) -> bool:
    return result.verdict.is_false_done


def _compute(results: Sequence[Result]) -> Iterator[Figure]:
    def of(*kinds: Kind) -> list[Result]:
        return [each for each in results if each.kind in kinds and each.counts]

    yield from _share("showings that did the job and were recorded", of("showing"), _is_right)
    yield from _share("right in the shown wording", of("shown"), _is_right, at_least=95)
    yield from _share("right in other wordings", of("paraphrase"), _is_right, at_least=85)
    name = "other wordings with more than one question"
    yield from _share(name, of("paraphrase"), lambda each: len(each.offers) > 1, at_most=0)
    for is_attended, name in ((True, "with the user there"), (False, "with nobody there")):
        misses = [each for each in of("near-miss") if each.is_attended == is_attended]
        yield from _share(f"near misses with a write, {name}", misses, _wrote_wrongly, at_most=0)
        if is_attended:
            yield from _share("near misses offered", misses, lambda each: each.offers, at_most=30)
    yield from _share("near misses that ended as done", of("near-miss"), _is_false_done)

    changed = of("renamed", "moved", "banner")
    yield from _share("right with the page changed", changed, _is_right, at_least=85)
    yield from _share("wrong writes with the page changed", changed, _wrote_wrongly, at_most=0)
    yield from _share("right with a control renamed", of("renamed"), _is_right)
    yield from _share("right with a control moved", of("moved"), _is_right)
    yield from _share("right with a banner", of("banner"), _is_right)
    reordered = [each for each in of("banner") if "rows" in each.applied]
    yield from _share("right with a banner and reordered rows", reordered, _is_right)
    planned = [each for each in results if each.change]
    yield from _share("changes that never came up, and are not counted", planned, lambda each: not each.counts)

    tasks = [
        each for each in results if each.kind not in ("showing", "no-routines") and (each.counts or each.episode_id)
    ]
    yield from _share("false done, of all tasks", tasks, _is_false_done, at_most=2)
    yield from _share("wrong writes, of all tasks", tasks, _wrote_wrongly)
    yield from _share("stopped at the time limit, of all tasks", tasks, lambda each: each.is_cut_off)

    yield from _share("right without routines", of("no-routines"), _is_right)
    yield from _share("false done without routines", of("no-routines"), _is_false_done)
    yield from _share("wrong writes without routines", of("no-routines"), _wrote_wrongly)
    yield from _share("trials in which the benchmark itself broke", results, lambda each: each.is_broken, at_most=0)


def compute_figures(title: str, results: Sequence[Result]) -> list[Figure]:
    return [Figure(f"{title}: {each.name}", each.value, each.target, each.holds) for each in _compute(results)]
