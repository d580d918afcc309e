"""Restates a shown turn as its routine would take it, which is also what practice teaches.

A recording has detours, widens a replaced passage, and ends a question with no answer but a selection. It begins a new
turn whenever the page's controls change, where a routine proposes a form's fields and the press after them at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from backseat_shared.lessons.grounding import same_slot
from backseat_shared.prompt.choosing.names import is_box
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Done, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.routines.locate import _renamed
from backseat_shared.routines.moves import Done as Recorded
from backseat_shared.routines.moves import Move, moves_in, without_detours
from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Routine
from backseat_shared.routines.text_edits import as_edit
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


def _joined(shown: Sequence[Call], page: Observation, later: Iterable[Turn]) -> list[Call]:
    """Lets a turn that only sets fields go on with the user's next steps, up to the first that sets none."""
    calls = [*shown]
    for call in _possible_on(page, later):
        is_open = len(calls) < MAX_CALLS_PER_TURN and all(_sets_a_field(each, page) for each in calls)
        if not is_open or any(same_slot(call, each, page) for each in calls):
            break
        calls.append(call)
    return calls


def _restated(call: Call, task: str, page: Page, routine: Routine) -> Call:
    if call.name == "done" and routine.answer and not call.response:
        return Done(response=routine.answer.example)
    edit = as_edit(Move(call, page, page), task)
    return edit.call if edit else call


def _without_detours(turns: Sequence[Turn], task: str) -> list[Turn]:
    """Leaves out each turn all of whose moves the routine has left out, because they led nowhere or were done over."""
    done = [Recorded(e.calls, e.feedback, e.observation, e.next_observation, statuses=e.statuses) for e in turns]
    moves = moves_in(done, {})
    dropped = {id(each.call) for each in moves} - {id(each.call) for each in without_detours(moves, task)}
    return [each for each in turns if not (each.calls and dropped.issuperset(map(id, each.calls)))]


def _is_taken_in(turns: Sequence[Turn]) -> bool:
    """Tells whether the first of these turns goes on with all the others."""
    first, *rest = turns
    calls = _joined(first.calls, first.observation, rest) if first.observation else []
    return first.outcome == Outcome.SHOWN and len(calls) == sum(len(each.calls) for each in turns)


def _as_in_its_routine(shown: Sample, turn: Turn, turns: Sequence[Turn], routine: Routine) -> Sample | None:
    """Returns None for a turn that the routine does not have, unless it corrects a proposal.

    `turns` are those of its task that the user has not taken back.
    """
    task, page = shown.context.task, Page(shown.context.observation)
    kept = _without_detours(turns, task)
    so_far, later = [e for e in kept if e.position <= turn.position], [e for e in kept if e.position > turn.position]
    is_kept = any(each.id == turn.id for each in so_far)
    if not turn.corrects and (not is_kept or any(_is_taken_in(so_far[at:]) for at in range(len(so_far) - 1))):
        return None
    calls = _joined(shown.calls, shown.context.observation, later)
    return replace(shown, calls=[_restated(each, task, page, routine) for each in calls])


def _texts_read_by(routine: Routine) -> list[str]:
    """Returns what it read off pages when it was shown, to type it or as its answer."""
    places = [routine.answer, *(place for step in routine.steps for place in step.reads.values())]
    return [each.example for each in places if each and each.example]
