"""Puts what the user did during a run into the routine."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from backseat_shared.routines.compile import NotARoutine, steps_of
from backseat_shared.routines.moves import Move
from backseat_shared.routines.routine import MAX_STEPS, Routine, Step, Values
from backseat_shared.routines.templates import slots_in


@dataclass(frozen=True)
class Repair:
    moves: Sequence[Move]
    values: Values
    before: int
    """The number of the step that they come before."""
    replaces: Collection[int] = ()


def _inputs(steps: Sequence[Step]) -> set[str]:
    named = [(step.call, step.element and (step.element.label, step.element.row)) for step in steps]
    return slots_in(named) | {f"reads {name}" for step in steps for name in step.reads}


def repaired(routine: Routine, repairs: Sequence[Repair]) -> Routine | None:
    """Returns the repaired routine, or None if none results. Using another value than the task's is no repair."""
    places = {number: [step] for number, step in enumerate(routine.steps, start=1)}
    places[len(routine.steps) + 1] = []
    first_values: dict[int, Values] = {}
    for repair in repairs:
        if first_values.setdefault(repair.before, repair.values) != repair.values:
            continue  # the same place again, for a list's next item
        try:
            steps = steps_of(repair.moves, repair.values)
        except NotARoutine:
            return None
        old = [routine.steps[number - 1] for number in repair.replaces]
        if not _inputs(old) <= _inputs(steps):
            continue
        repeats = routine.steps[repair.before - 1].repeats if repair.before <= len(routine.steps) else None
        steps = [step.model_copy(update={"repeats": repeats}) for step in steps]
        if steps and any(step.writes for step in old) and not any(step.writes for step in steps):
            steps[-1] = steps[-1].model_copy(update={"writes": True})
        for number in repair.replaces:
            places[number] = [step for step in places[number] if step is not routine.steps[number - 1]]
        own = [step for step in places[repair.before] if any(step is each for each in routine.steps)]
        places[repair.before] = [*places[repair.before][: len(places[repair.before]) - len(own)], *steps, *own]
    steps = [step for each in places.values() for step in each]
    return None if steps == routine.steps or len(steps) > MAX_STEPS else routine.model_copy(update={"steps": steps})
