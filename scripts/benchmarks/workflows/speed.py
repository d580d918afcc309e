"""Times a routine's step against the same calls given by a script."""

import re
import statistics
from dataclasses import replace
from random import Random

from backseat_backend.cli.console import say
from backseat_backend.envs.exercise import Demonstrator
from backseat_shared.protocol.calls import Call
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.workflows.session import Session, Showing
from scripts.benchmarks.workflows.workflow import Values, Workflow

_PAIRS = 9
_TARGET = 1.2


def _swap_values(call: Call, old: Values, new: Values) -> Call:
    swapped = {old[name]: new[name] for name in sorted(old, key=lambda name: -len(old[name]))}
    pattern = re.compile("|".join(map(re.escape, swapped)))
    texts = {field: text for field, text in call if field != "name" and isinstance(text, str)}
    update = {field: pattern.sub(lambda found: swapped[found[0]], text) for field, text in texts.items()}
    return call.model_copy(update=update)


def _playing(turns: list[list[Call]]) -> Demonstrator:
    return Demonstrator(lambda page: turns)


async def measure_speed(session: Session, workflow: Workflow, _showing: Showing, seed: int) -> list[Figure]:
    """Alternates the routine with a script of the turns that it has just made. A pair counts if both went right."""
    random, routine_seconds, bare_seconds = Random(f"{seed}/speed"), [], []
    for _ in range(_PAIRS):
        case = workflow.case(random)
        job = session.make_job(workflow, workflow.shown.format_map(case.values), is_attended=False)
        routine = await session.attempt(workflow, case, job)

        other = workflow.case(random)
        turns = [
            [_swap_values(call, case.values, other.values) for call in turn.calls] for turn in routine.transcript.turns
        ]
        job = replace(job, task=workflow.shown.format_map(other.values), routines=False, lessons=False, vet_done=False)
        bare = await session.attempt(workflow, other, job, policy=_playing(turns))
        for name, each in (("routine", routine), ("script", bare)):
            say(f"{name}: {each.verdict}, {each.seconds:.2f} s. {each.error}")
        if routine.verdict.is_right and bare.verdict.is_right and not routine.model_turns:
            steps = sum(call.name != "done" for calls in turns for call in calls)
            routine_seconds.append(routine.seconds / steps)
            bare_seconds.append(bare.seconds / steps)

    title, pairs = f"speed in {session.application.name}", len(bare_seconds)
    counted = Figure(
        f"{title}: pairs in which both went right, of {_PAIRS}", pairs, "more than half", pairs > _PAIRS / 2
    )
    if not pairs:
        return [counted]
    with_routine, without = statistics.median(routine_seconds), statistics.median(bare_seconds)
    ratio, name = with_routine / without, f"{title}: a routine's step over a bare step ({pairs} pairs)"
    return [
        counted,
        Figure(f"{title}: seconds for a routine's step (median of {pairs} runs)", round(with_routine, 3)),
        Figure(f"{title}: seconds for a bare step (median of {pairs} runs)", round(without, 3)),
        Figure(name, round(ratio, 2), f"at most {_TARGET}", ratio <= _TARGET),
    ]
