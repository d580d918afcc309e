"""Cuts a showing into the turns that its routine would take, or the showing and practice would teach different ones.

A recording begins a new turn whenever the page's controls change, as when typing brings up suggestions or renames a
button. A routine proposes a form's fields and the press after them at once.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from backseat_shared.lessons.grounding import same_slot
from backseat_shared.prompt.choosing.names import is_box
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.routines.locate import _renamed
from backseat_shared.tables import Outcome, Turn
from backseat_trainer.data.samples import Sample


def _sets_a_field(call: Call, page: Observation) -> bool:
    element = element_named(target_of(call), page)
    return element is not None and (call.name in ("write", "select") or (call.name == "click" and is_box(element)))


def _possible_on(page: Observation, later: Iterable[Turn]) -> Iterator[Call]:
    """Yields the user's next calls in this page's terms, until one needs a control that it does not have yet."""
    for turn in later:
        if turn.outcome != Outcome.SHOWN or turn.observation is None or turn.observation.url != page.url:
            return
        for call in turn.calls:
            used = element_named(target_of(call), turn.observation)
            if used and (own := element_named(used.name, page) or _renamed(used, turn.observation, page)):
                yield call.model_copy(update={"target": own.name})
            elif call.name == "press_keys":
                yield call
            else:
                return


def _as_in_its_routine(shown: Sample, later: Iterable[Turn]) -> Sample:
    """Lets a turn that only sets fields go on with the user's next steps, up to the first that sets none."""
    page, calls = shown.context.observation, [*shown.calls]
    for call in _possible_on(page, later):
        is_open = len(calls) < MAX_CALLS_PER_TURN and all(_sets_a_field(each, page) for each in calls)
        if not is_open or any(same_slot(call, each, page) for each in calls):
            break
        calls.append(call)
    return replace(shown, calls=calls)
