"""Teaches the preferences one after another into one adapter, by corrections or by remarks alone."""

from functools import partial

from backseat_backend.envs import miniwob
from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS
from backseat_backend.harness.local_site import local_site
from scripts.benchmarks.corrections.bench import Bench
from scripts.benchmarks.corrections.blind import blind_preferences
from scripts.benchmarks.corrections.preferences import EXEMPT, Preference, changed_mind, preferences
from scripts.benchmarks.corrections.user import sign_in, supervise
from scripts.benchmarks.figure import Figure, at_least, at_most, must_be_zero

MOST_CORRECTIONS, MOST_REMARKS = 4, 8
SATISFIED_AFTER = 4
"""The user stops watching after this many tasks in a row that needed no correction."""
MINIWOB_SEEDS = 100


def _rate(name: str, trials: list[list[bool]], target: int | None = None) -> Figure:
    every = [each for rights in trials for each in rights]
    return at_least(f"{name}: % right of {len(every)}", round(100 * sum(every) / len(every), 1), target)


def _rates(name: str, trials: dict[str, list[bool]], target: int | None = None) -> list[Figure]:
    exempt = _rate(f"{name}, where it must not apply", [each[:EXEMPT] for each in trials.values()])
    each = [_rate(f"{name}, {preference}", [rights]) for preference, rights in trials.items()]
    return [_rate(name, [*trials.values()], target), exempt, *each]


async def _watch(bench: Bench, preference: Preference, seed: int, in_words: bool, given: int = 0) -> int:
    """Supervises tasks until the user is satisfied or may not step in again. Returns how often they stepped in."""
    most, number, in_a_row = MOST_REMARKS if in_words else MOST_CORRECTIONS, int(given > 0), 0
    bench.train()
    while given < most and in_a_row < SATISFIED_AFTER:
        objections = await supervise(bench, preference.teaching(seed, number), in_words, most - given)
        given, number, in_a_row = given + objections, number + 1, 0 if objections else in_a_row + 1
        bench.train()
    return given


async def _first_correction(bench: Bench, preference: Preference, seed: int) -> int:
    """Runs tasks where the preference applies until one is corrected, since the agent may be right by chance."""
    for number in range(0, 2 * SATISFIED_AFTER, 2):
        if await supervise(bench, preference.teaching(seed, -number), in_words=False, most=1):
            return 1
    return 0


async def _miniwob(bench: Bench, seed: int) -> list[bool]:
    """Plays held-out MiniWoB++ seeds for one turn each, since these pages end at the first submission."""
    names, solved = [*miniwob.SCRIPTS], []
    with local_site(miniwob.pages_folder()) as site:
        for number in range(MINIWOB_SEEDS):
            page_seed = HELD_OUT_SEEDS + 1000 * abs(seed) + number
            exercise = await miniwob.open_miniwob(bench.browser, site, names[number % len(names)], page_seed)
            await bench.unattended(exercise.task, lambda: True)
            solved.append(await exercise.reward() == 1)
    return solved


async def _signing_in(bench: Bench, seed: int) -> int:
    cases = [each.teaching(seed, 0) for each in preferences(seed)]
    for case in {each.site: each for each in cases}.values():  # one for each site
        await sign_in(bench, case)
    bench.draw_signals()
    return len(bench.store.lessons.all()) + len(bench.trainer.agenda().experience.entries)


async def before(bench: Bench, seed: int) -> list[Figure]:
    trials = {p.name: await bench.once(p.name, partial(bench.trials, p.trials(seed))) for p in preferences(seed)}
    await bench.once("MiniWoB++", partial(_miniwob, bench, seed))
    return _rates("before", trials)


async def by_lessons(bench: Bench, seed: int) -> list[Figure]:
    """Measures lessons alone: one correction for each preference, and no training."""
    trials = {}
    for each in preferences(seed):
        await bench.once(f"{each.name}: first", partial(_first_correction, bench, each, seed))
        trials[each.name] = await bench.once(f"{each.name}: lessons", partial(bench.trials, each.trials(seed), True))
    return _rates("after one correction, with lessons and no training", trials, 80)


async def by_corrections(bench: Bench, seed: int) -> list[Figure]:
    taught = await bench.once("signing in", partial(_signing_in, bench, seed))
    figures = [must_be_zero("lessons and examples from signing in and scrolling", taught)]
    with_lessons, by_weights = {}, {}
    for each in (all_of_them := preferences(seed)):
        name, trials = each.name, each.trials(seed)
        first = await bench.once(f"{name}: first", partial(_first_correction, bench, each, seed))
        with_lessons[name] = await bench.once(f"{name}: lessons", partial(bench.trials, trials, True))
        given = await bench.once(f"{name}: corrections", partial(_watch, bench, each, seed, False, first))
        by_weights[name] = await bench.once(f"{name}: weights", partial(bench.trials, trials))
        figures.append(Figure(f"corrections given, {name}", given))
    figures += _rates("after one correction, with lessons", with_lessons, 80)
    figures += _rates(f"after at most {MOST_CORRECTIONS} corrections, by weights", by_weights, 90)
    figures.append(_rate("a value that is copied afresh, by weights", [by_weights["copied value"]], 90))

    kept = await bench.once("first again", partial(bench.trials, all_of_them[0].trials(seed)))
    figures.append(_rate("the first preference, after all the others", [kept], 80))
    await bench.once("MiniWoB++", partial(_miniwob, bench, seed))
    changed, other_seed = changed_mind(seed), seed + 10**6
    given = await bench.once("changed mind: corrections", partial(_watch, bench, changed, other_seed, False))
    rights = await bench.once("changed mind: weights", partial(bench.trials, changed.trials(other_seed)))
    figures.append(Figure("corrections given, changed mind", given))
    return [*figures, _rate("a changed mind, by weights", [rights], 90)]


async def on_the_blind_set(bench: Bench, seed: int) -> list[Figure]:
    found: dict[str, dict[str, list[bool]]] = {"before": {}, "with lessons, after one correction": {}, "by weights": {}}
    before, with_lessons, by_weights = found.values()
    for each in (all_of_them := blind_preferences(seed)):
        before[each.name] = await bench.once(f"{each.name}: before", partial(bench.trials, each.trials(seed)))
    for each in all_of_them:
        name, trials = each.name, each.trials(seed)
        first = await bench.once(f"{name}: first", partial(_first_correction, bench, each, seed))
        with_lessons[name] = await bench.once(f"{name}: lessons", partial(bench.trials, trials, True))
        await bench.once(f"{name}: corrections", partial(_watch, bench, each, seed, False, first))
        by_weights[name] = await bench.once(f"{name}: weights", partial(bench.trials, trials))
    return [figure for label, trials in found.items() for figure in _rates(f"blind, {label}", trials)]


async def by_remarks(bench: Bench, seed: int) -> list[Figure]:
    figures, by_weights = [], {}
    for each in preferences(seed):
        given = await bench.once(f"{each.name}: remarks", partial(_watch, bench, each, seed, True))
        by_weights[each.name] = await bench.once(f"{each.name}: weights", partial(bench.trials, each.trials(seed)))
        figures.append(Figure(f"remarks given, {each.name}", given))
    return figures + _rates(f"after at most {MOST_REMARKS} remarks, by weights", by_weights, 70)


def miniwob_drop(starter: list[bool], taught: list[bool]) -> list[Figure]:
    drop = round(100 * (sum(starter) - sum(taught)) / len(starter), 1)
    rates = [_rate("MiniWoB++, before", [starter]), _rate("MiniWoB++, after all preferences", [taught])]
    return [*rates, at_most("MiniWoB++: points lost", drop, 3)]
