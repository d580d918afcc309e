"""Applies lessons to a proposal. It may swap the proposal's press for another, and never adds one."""

from collections.abc import Sequence

from backseat_shared.lessons.advice import Advice
from backseat_shared.lessons.applicability import is_preference
from backseat_shared.lessons.grounding import moved, picked_by
from backseat_shared.lessons.rows import is_row
from backseat_shared.lessons.similarity import same_sort_of_address
from backseat_shared.lessons.steps import (
    are_rivals,
    first_press,
    inserted,
    is_about,
    is_box,
    is_enter,
    is_filling,
    is_press,
    sending_index,
)
from backseat_shared.lessons.tokens import contains
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.text.terms import terms_of


def _is_from_task(call: Call, advice: Advice, context: Context, by_routine: bool) -> bool:
    """Tells whether the proposal's call carries a value that the task gives, which outranks the lesson."""
    value, lesson = call.message if call.name == "write" else picked_by(call), advice.lesson
    if by_routine:  # it may have respelled the value, so one word is enough
        return contains(context.task, value) or bool(terms_of(value) & terms_of(context.task))
    if call.name != "write" or not is_preference(lesson):
        return False
    said = "\n".join([context.task, *(step.remark or "" for step in context.history if step.remark != lesson.remark)])
    typed = (e for e in lesson.proposed if e.name == "write" and are_rivals(e, lesson.call or call, lesson.page))
    was_overruled = any(contains(lesson.task, each.message) for each in typed)
    return contains(said, value) and not was_overruled


def _with_filling(
    calls: list[Call], advice: Advice, later: Sequence[Call], context: Context, by_routine: bool
) -> list[Call]:
    """Replaces the calls that conflict with the lesson's, or else inserts it before `later` ones and the submit."""
    page, call = context.observation, advice.call
    assert call is not None
    send = sending_index(calls, call, page)
    end = len(calls) if send is None else send
    rivals = [index for index in range(end) if are_rivals(call, calls[index], page)]
    if any(calls[index] != call and _is_from_task(calls[index], advice, context, by_routine) for index in rivals):
        return calls
    if rivals:
        kept = next((calls[index] for index in rivals if calls[index] == call), call)
        is_needed = not (advice.is_done and is_box(call, page))
        first, *others = rivals
        rest = [each for index, each in enumerate(calls) if index > first and index not in others]
        return [*calls[:first], *([kept] if is_needed else []), *rest]
    is_unknown = any(is_filling(each, page) and not element_named(target_of(each), page) for each in calls[:end])
    if send is None or advice.is_done or (is_unknown and call.name != "click"):
        return calls  # a write to a point or to the focus may be for this very field
    return inserted(calls, call, next((index for index in range(send) if calls[index] in later), send))


def _in_order(calls: list[Call], taught: Sequence[Call], page: Observation) -> list[Call]:
    """Reorders the lessons' calls among the places that they hold before the first press."""
    end = first_press(calls, page)
    if end is not None and is_enter(calls[end]):
        end = max(end - 1, 0)  # the field that Enter is pressed in stays last
    places = [index for index, call in enumerate(calls[:end]) if call in taught]
    moves = dict(zip(places, sorted((calls[index] for index in places), key=taught.index), strict=True))
    return [moves.get(index, call) for index, call in enumerate(calls)]


def _without_skipped(calls: list[Call], advice: Advice, context: Context, by_routine: bool) -> list[Call]:
    """Drops what the user left out when they went on from here, unless this task asks for it."""
    page, lesson, end = context.observation, advice.lesson, first_press(calls, context.observation)

    def is_skipped(call: Call, old: Call) -> bool:
        now = moved(old, lesson.page, page)
        if now is None or not are_rivals(now, call, page) or any(are_rivals(call, e, page) for e in advice.taught_with):
            return False
        if by_routine and _is_from_task(call, advice, context, by_routine):
            return False
        if is_about(context.task, call, page) and not is_about(lesson.task, old, lesson.page):
            return False
        if call.name == "write" and old.name == "write":
            return call.message == old.message or contains(lesson.task, old.message)
        return call == now

    end = len(calls) if end is None else end
    kept = [call for call in calls[:end] if not any(is_skipped(call, old) for old in lesson.proposed)]
    return [*kept, *calls[end:]]


def _is_filled_in(advice: Advice, calls: Sequence[Call], done: Sequence[Call], page: Observation) -> bool:
    """Tells whether all that the user filled in before their press will be filled in now."""
    return all(any(are_rivals(each, call, page) for call in [*calls, *done]) for each in advice.taught_with)


def _takes_place_of(advice: Advice, press: Call, page: Observation) -> bool:
    call, lesson = advice.call, advice.lesson
    assert call is not None
    if press in [moved(each, lesson.page, page) for each in lesson.proposed]:
        return True
    mine, theirs = (element_named(target_of(each), page) for each in (call, press))
    if mine is None or theirs is None or mine.role != theirs.role:
        return False
    if mine.form is not None or theirs.form is not None:
        return mine.form == theirs.form
    is_same_list = is_row(call, page) and is_row(press, page)
    # Menus are on every page, so a link or a loose button counts only at an address like its own.
    return is_same_list or same_sort_of_address(lesson.page, page)


def amended(
    calls: Sequence[Call], advice: Sequence[Advice], context: Context, *, by_routine: bool = False
) -> list[Call]:
    """Returns the proposal as the lessons would have it. Calls that stay are the same objects.

    A routine's presses and the order of its calls are never changed.
    """
    page, result = context.observation, [*calls]
    fillings = [(each, each.call) for each in advice if each.call and is_filling(each.call, page)]
    presses = [(each, each.call) for each in advice if each.call and is_press(each.call, page)]
    done = [call for each, call in fillings if each.is_done]
    done += [call for step in context.history for call in step.performed()]

    index = first_press(result, page)
    if index is not None and presses:
        proposed = result[index]
        # If the proposal has a press that the user made, one that they made before it on that page comes first.
        turn = next((each.lesson.turn_id for each, call in presses if call == proposed), None)
        each, call = next((pair for pair in presses if pair[0].lesson.turn_id == turn), presses[0])
        is_ready = _is_filled_in(each, [*result[:index], *(call for _, call in fillings)], done, page)
        if call != proposed and is_ready and not by_routine and (turn or _takes_place_of(each, proposed, page)):
            result = [*result[:index], call]
        if result[index] == call:
            result = _without_skipped(result, each, context, by_routine)

    for number, (each, _) in enumerate(fillings):
        result = _with_filling(result, each, [call for _, call in fillings[number + 1 :]], context, by_routine)
    if not by_routine:
        result = _in_order(result, [call for _, call in fillings], page)
    return result or [*calls]
