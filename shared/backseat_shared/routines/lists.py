"""Turns steps that were done alike for several values into steps that repeat for a list, and unrolls them again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from backseat_shared.routines.align import Alignment
from backseat_shared.routines.match import QUOTES, template_of
from backseat_shared.routines.routine import Routine, Step, Values
from backseat_shared.routines.templates import slot, slots_in, substitute

_SEPARATOR = re.compile(r"\W?\s*[,;]?\s+(?:(\w{1,4}|&)\s+)?\W?")


@dataclass(frozen=True)
class Planned:
    """One step of one run."""

    number: int
    """The step's number in the routine, from 1."""
    step: Step
    item: Values
    """The item of its list that it is done for."""


def unroll(routine: Routine, values: Values) -> list[Planned]:
    plan = []
    for name, run in groupby(enumerate(routine.steps, start=1), key=lambda pair: pair[1].repeats):
        steps, items = [*run], [{name: item} for item in values[name].split("\n")] if name else [{}]
        plan += [Planned(number, step, item) for item in items for number, step in steps]
    return plan


def _renamed(part: Step, names: Sequence[str], name: str) -> Step:
    return substitute(part, dict.fromkeys(names, lambda spelling: slot(name, spelling)))


def _shape(step: Step, names: Sequence[str]) -> object:
    step = _renamed(step, names, "item")
    own = step.element
    call = step.call.model_dump(exclude={"target", "start_target", "end_target", "point_2d"})
    return call, own and (own.role, own.label, own.row and own.row.cell)


def _uses(step: Step) -> set[str]:
    return slots_in([step.call, step.element and (step.element.label, step.element.row)])


def _find_repetition(steps: Sequence[Step], names: Sequence[str]) -> tuple[int, int, int] | None:
    """Returns where the repeated steps begin, how many there are in a round, and where they end."""
    firsts = sorted(next((at for at, step in enumerate(steps) if name in _uses(step)), -1) for name in names)
    period = firsts[1] - firsts[0]
    if firsts[0] < 0 or not period or firsts != [*range(firsts[0], firsts[-1] + 1, period)]:
        return None
    shapes = [_shape(step, names) for step in steps]
    for may_end_early in (False, True):  # the way back to the list is often left out after the last item
        for start in range(firsts[0], max(firsts[0] - period, -1), -1):
            end = start + period * len(names)
            alike = all(shapes[at] == shapes[at - period] for at in range(start + period, min(end, len(steps))))
            left_out = steps[len(steps) - period : end - period]
            is_whole = end <= len(steps) or (may_end_early and not any(each.writes for each in left_out))
            if alike and is_whole and not any({*names} & _uses(each) for each in steps[end:]):
                return start, period, end
    return None


def _collapse(routine: Routine, names: Sequence[str]) -> Routine | None:
    if (block := _find_repetition(routine.steps, names)) is None:
        return None
    (start, period, end), name = block, names[0]
    once = [
        step.model_copy(update={"repeats": name, "writes": any(e.writes for e in routine.steps[at:end:period])})
        for at, step in enumerate(routine.steps[start : start + period], start)
    ]
    steps = [_renamed(step, names, name) for step in (*routine.steps[:start], *once, *routine.steps[end:])]
    for at, step in enumerate(steps):
        merged = {field: [*dict.fromkeys(getattr(step.expects, field))] for field in ("shows", "hides")}
        steps[at] = step.model_copy(update={"expects": step.expects.model_copy(update=merged)})
    example = "\n".join(routine.examples[each] for each in names)
    kept = [each for each in routine.parameters if each.name not in names[1:]]
    parameters = [e.model_copy(update={"is_list": True, "example": example}) if e.name == name else e for e in kept]
    rest = substitute(routine, dict.fromkeys(names, lambda spelling: slot(name, spelling)))
    return rest.model_copy(update={"steps": steps, "parameters": parameters})


def with_lists(routine: Routine, aligned: Alignment) -> Routine:
    """Makes a list of each run of values that stand side by side in the sentence and had the same steps."""
    sentence, spans = aligned.sentence, aligned.spans
    names, first = [*spans], 0
    while first < len(names) - 1:
        gaps = [sentence[spans[a][1] : spans[b][0]] for a, b in zip(names[first:], names[first + 1 :], strict=False)]
        joined = next((at for at, gap in enumerate(gaps) if not _SEPARATOR.fullmatch(gap)), len(gaps))
        for count in range(joined + 1, 1, -1):
            items = names[first : first + count]
            if collapsed := _collapse(routine, items):
                start, end = spans[items[0]][0], spans[items[-1]][1]
                is_quoted = start > 0 and sentence[start - 1] in QUOTES
                spans = {name: span for name, span in spans.items() if name not in items}
                spans[items[0]] = start - is_quoted, end + is_quoted
                template = template_of(sentence, [(*span, name) for name, span in spans.items()])
                joiner = "".join(_SEPARATOR.findall(gaps[count - 2])[:1]) or routine.joiner
                routine = collapsed.model_copy(update={"sentence": template, "joiner": joiner})
                first += count - 1
                break
        first += 1
    return routine
