"""Aims a turn of a routine at another of the page's rows.

Tasks that differ only in the row that they name show that the name decides, and not the row's place or look.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.routines.grounding import Grounded, ground
from backseat_shared.routines.lists import _uses
from backseat_shared.routines.made_up import made_up
from backseat_shared.routines.offered import _is_whole, offered_for
from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Routine, Step, Values
from backseat_shared.routines.templates import slots_in

_TRIES = 3


def _call_of(step: Step, values: Values, page: Page) -> Call | None:
    found = ground(step, values, page, may_be_renamed=False)
    return found.call if isinstance(found, Grounded) else None


@dataclass(frozen=True)
class Pick:
    """The calls of one turn that use a row's name."""

    name: str
    page: Page
    steps: dict[int, Step]
    """By the place of their calls in the turn."""
    others: list[str]
    """The rows that the page offers. A turn that searches has none, and takes any name."""

    def another(self, values: Values, calls: Sequence[Call], rng: Random) -> tuple[str, list[Call]]:
        """Returns another row and the turn for it, or the same ones if it finds none that the steps fit."""
        rows = rng.sample(self.others, min(len(self.others), _TRIES)) or [made_up(values[self.name], False, rng)]
        for row in rows:
            aimed = {at: _call_of(step, {**values, self.name: row}, self.page) for at, step in self.steps.items()}
            if all(aimed.values()):
                return row, [aimed.get(at) or each for at, each in enumerate(calls)]
        return values[self.name], [*calls]


def pick_of(routine: Routine, name: str, values: Values, calls: Sequence[Call], page: Page) -> Pick | None:
    """Returns None unless this turn is the first to use the row. After that, the steps so far would contradict it."""
    using = [each for each in routine.steps if name in _uses(each)]
    if slots_in([(each.call, each.element) for each in using]) - values.keys():  # it is read off a page as it runs
        return None
    places = {(each.name, target_of(each)): at for at, each in enumerate(calls) if target_of(each)}
    steps: dict[int, Step] = {}
    for step in using:
        if (call := _call_of(step, values, page)) is None or (at := places.pop((call.name, target_of(call)), -1)) < 0:
            break
        steps[at] = step
    if not steps:
        return None
    return Pick(name, page, steps, [*filter(_is_whole, dict.fromkeys(offered_for(name, using[0], values, page)))])
