"""Measures hint following, and compares the training methods on equal data, on observations that are taken once."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from random import Random

from backseat_backend.cli.console import say
from backseat_backend.envs.exercise import Demonstrator
from backseat_backend.wording import describe
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import greedy_calls
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.protocol.calls import Call, Done
from backseat_shared.settings import Augment, Settings
from backseat_trainer.engine.gate import decide, score_eval_set
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner
from backseat_trainer.online.train import run_update
from scripts.benchmarks.corrections.bench import Bench
from scripts.benchmarks.corrections.preferences import EXEMPT, TRIALS, Case, Preference, preferences
from scripts.benchmarks.corrections.user import is_right, supervise
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.playing import starter_weights

HINTED_TRIALS = 4
METHODS = {
    "evaluative only": Method(directive=0, shown=0),
    "directive only": Method(evaluative=0, shown=0),
    "shown actions only": Method(evaluative=0, directive=0),
    "hybrid": Method(),
    "hybrid, no hint selection": Method(selects_hints=False),
    "hybrid, no clipping": Method(difference_clip=math.inf),
}
IN_WORDS = {"which option": False, "which button": True, "what to type": True, "extra step": False}
"""The preferences on which the methods are compared. True means taught by a remark, and False by a correction."""
WATCHED = 3
_AUGMENTATIONS: list[tuple[str, Method | None, Augment]] = [
    ("no update", None, "off"),
    ("generic", Method(), "generic"),
    ("rules", Method(), "rules"),
]

Seen = list[tuple[Case, Context]]


async def observed(bench: Bench, cases: Sequence[Case]) -> Seen:
    """Opens each case, and returns it with the context that a policy is given on its first turn."""
    contexts: list[Context] = []

    async def note(context: Context) -> list[Call]:
        contexts.append(context)
        return [Done()]

    for case in cases:
        await bench.open(case)
        await bench.unattended(case.task, lambda: False, policy=Demonstrator(lambda page: [], steer=note))
    return [*zip(cases, contexts, strict=True)]


def answers_right(model: LocalModel, case: Case, context: Context) -> bool:
    """Returns whether the greedy reply does the whole task in one turn."""
    calls, _ = greedy_calls(model, encode(model, context, Settings().prompt_tokens))
    lines = [*map(describe, calls)]
    right = is_right(lines, case.steps, case.harmless) and describe(case.steps[-1]) in lines
    if not right:
        say(f"  wrong: {case.task} {[hint.line for hint in context.hints]} -> {lines}")
    return right


async def hints(bench: Bench, seed: int) -> list[Figure]:
    async def measure() -> dict[str, list[bool]]:
        cases = [case for each in preferences(seed) for case in each.trials(seed)[EXEMPT : EXEMPT + HINTED_TRIALS]]
        bench.model.use(starter_weights(bench.model))
        found: dict[str, list[bool]] = {"no hint": [], "a call": [], "words": []}
        for number, (case, context) in enumerate(await observed(bench, cases)):
            given = [[], [Hint(call=case.steps[0])], [Hint(case.remarks[number % len(case.remarks)])]]
            for rights, each in zip(found.values(), given, strict=True):
                rights.append(answers_right(bench.model, case, replace(context, hints=each)))
        return found

    found = await bench.once("hints", measure)
    return [Figure(f"the starter, given {form}: right of {len(each)}", sum(each)) for form, each in found.items()]


def _after_an_update(bench: Bench, seen: Seen, seed: int, method: Method | None, augment: Augment) -> dict[str, object]:
    """Makes one update from the starter on all that has been taught, unless there is no method, and scores it."""
    model, verdict, began = bench.model, None, time.process_time()
    model.use(starter_weights(model))
    if method:
        planner, agenda = (
            Planner(model, Settings().prompt_tokens, method, lambda: None, augment),
            bench.trainer.agenda(),
        )
        new = [each for each in agenda.experience.entries if not each.is_held_out]
        plan, exam, _ = planner.plan(agenda.experience, new, [], agenda.ancestry.recent, Random(seed))
        before = score_eval_set(model, exam)
        run_update(model, planner.prepare, plan, Random(seed))
        verdict = decide(before, score_eval_set(model, exam)).reason
    seconds = round(time.process_time() - began)
    return {"rights": [answers_right(model, *each) for each in seen], "gate": verdict, "seconds": seconds}


async def augmentations(label: str, draw: Callable[[int], list[Preference]], bench: Bench, seed: int) -> list[Figure]:
    """Compares `rules` with `generic`. The user watches three tasks of each preference, with no training between."""
    for each, number in product(chosen := draw(seed), range(WATCHED)):
        await bench.once(f"{each.name} {number}", partial(supervise, bench, each.teaching(seed, number), False, 1))
    bench.draw_signals()
    seen, figures = await observed(bench, [case for each in chosen for case in each.trials(seed)]), []
    for name, method, augment in _AUGMENTATIONS:

        async def measure(method: Method | None = method, augment: Augment = augment) -> dict[str, object]:
            return _after_an_update(bench, seen, seed, method, augment)

        rights = (await bench.once(name, measure))["rights"]
        exempt = [right for number, right in enumerate(rights) if number % TRIALS < EXEMPT]
        figures.append(Figure(f"{label}, {name}: right of {len(rights)}", sum(rights)))
        figures.append(Figure(f"{label}, {name}: right of {len(exempt)} where it must not apply", sum(exempt)))
    return figures


async def methods(bench: Bench, seed: int) -> list[Figure]:
    """Makes one update from the starter with each method, on the same turns and with the same random numbers."""
    chosen = [each for each in preferences(seed) if each.name in IN_WORDS]
    for each in chosen:
        await bench.once(each.name, partial(supervise, bench, each.teaching(seed, 0), IN_WORDS[each.name]))
    bench.draw_signals()
    seen: Seen = []

    async def measure(method: Method | None) -> dict[str, object]:
        seen[:] = seen or await observed(bench, [case for each in chosen for case in each.trials(seed)])
        return _after_an_update(bench, seen, seed, method, Settings().augment)

    figures = []
    for name, method in {"no update": None, **METHODS}.items():
        rights = (await bench.once(name, partial(measure, method)))["rights"]
        figures.append(Figure(f"{name}: right of {len(rights)}", sum(rights)))
    return figures
