"""Finds the lessons that hold for a task on a page, each with its call in the terms of both."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from backseat_shared.lessons.alignment import Alignment, align
from backseat_shared.lessons.applicability import call_of, has_cue, is_left_open, role_of
from backseat_shared.lessons.conflicts import is_set, reconcile
from backseat_shared.lessons.copying import retyped
from backseat_shared.lessons.grounding import moved, picked_by
from backseat_shared.lessons.recall import MAX_RECALLED, without_rivals
from backseat_shared.lessons.rows import is_named, is_row, retargeted
from backseat_shared.lessons.similarity import pages_alike
from backseat_shared.lessons.steps import (
    are_rivals,
    is_about,
    is_already_so,
    is_box,
    is_filling,
    is_press,
    sending_index,
)
from backseat_shared.lessons.tokens import contains, tokens_of
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import Step, is_secret
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import ERRORS, REFUSALS, CallStatus
from backseat_shared.tables import Keep, Lesson
from backseat_shared.text.mentions import mentions

HELD_SAMPLE = 30
"""If so many characters of what a field held are still in the typed text, the user edited that record's text."""
SameJob = Callable[[str, Sequence[str]], Sequence[bool]]
"""Tells for each of some tasks whether it asks for the same deed as one task."""


@dataclass(frozen=True)
class Advice:
    lesson: Lesson
    call: Call | None
    """None for a remark that is only words."""
    words: str = ""
    """The lesson's remark, or "" if that holds a value of the old task."""
    is_done: bool = False
    """The page is as the call would leave it, and must stay so."""
    taught_with: Sequence[Call] = ()
    """The fields that the user filled in during the same turn, as calls for this page where those are known."""
    lacks_values: bool = False
    """Some of `taught_with` has no counterpart now, so a press would send the form without it."""


def hints_of(advice: Sequence[Advice]) -> list[Hint]:
    """Returns the prompt's hints for the advice that is still to be followed."""
    hints = []
    for each in advice:
        if not each.is_done and not each.lacks_values:
            source = each.lesson.episode_id
            hints += [Hint(each.words, source=source)] if each.words else []
            hints += [Hint(call=each.call, source=source)] if each.call else []
    return [*{hint.line: hint for hint in hints}.values()][:MAX_RECALLED]


def _sample_field_text(call: Call, page: Observation) -> str:
    field = element_named(target_of(call), page)
    return (field.value or "")[:HELD_SAMPLE] if field else ""


def _fresh_call(lesson: Lesson, taught: Call, alignment: Alignment, context: Context) -> Call | None:
    """Returns the lesson's call with this task's row and values. None if it cannot be made here."""
    then, now = (lesson.task, lesson.page), (context.task, context.observation)
    call = retargeted(taught, *then, *now, alignment.values)
    if call is None or call.name != "write":
        return call
    message = retyped(call.message, *then, *now, alignment.values)
    was, is_now = _sample_field_text(taught, lesson.page), _sample_field_text(call, context.observation)
    has_old_text = call.passage or (was != is_now and len(was) == HELD_SAMPLE and was in call.message)
    if message is None or has_old_text:
        return None
    return call.model_copy(update={"message": message})


def _was_turned_down(call: Call, history: Sequence[Step], page: Observation) -> bool:
    """Tells whether the call failed, or was in a proposal that the user rejected for no other step's fault."""
    for step, after in pairwise([*history, Step()]):
        for made, status in step.call_statuses():
            if made == call and status == CallStatus.OBJECTED:
                remark = after.remark or ""
                if is_about(remark, call, page) or not mentions(remark, page.elements):
                    return True
            elif made == call and status in ERRORS | REFUSALS:
                return True
    return False


def _advise(lesson: Lesson, taught: Call, call: Call, history: Sequence[Step], page: Observation) -> Advice | None:
    """Returns the lesson's advice, or None if the episode is past it, so that it is applied once at most."""
    here = [step for step in history if step.observation is None or pages_alike(step.observation, page)]
    made = [each for step in here for each in step.performed()]
    if _was_turned_down(call, history, page):
        return None
    if not is_filling(call, page):
        displaced = [moved(each, lesson.page, page) for each in lesson.proposed[-1:]]
        is_sent = any(target_of(each) == target_of(call) or each in displaced for each in made)
        button = element_named(target_of(call), page)
        if button and button.form is not None:
            is_sent |= sending_index(made, call, page) is not None
        return None if is_sent else Advice(lesson, call)
    is_done = is_set(call, page) != is_set(taught, lesson.page) if is_box(call, page) else is_already_so(call, page)
    touched = [index for index, each in enumerate(made) if are_rivals(call, each, page)]
    if touched and (not is_done or sending_index(made[touched[0] :], call, page) is not None):
        return None
    return Advice(lesson, call, is_done=is_done)


def _steps_since(lesson: Lesson, history: Sequence[Step], episode_id: str | None) -> Sequence[Step]:
    """Returns the steps that can outrank the lesson. A remark outranks all that came before it."""
    said = [index for index, step in enumerate(history) if step.remark and step.remark == lesson.remark]
    return history[said[-1] + 1 :] if said and lesson.episode_id == episode_id else history


def _is_outranked(lesson: Lesson, taught: Call, call: Call, context: Context, history: Sequence[Step]) -> bool:
    page, remarks = context.observation, "\n".join(step.remark for step in history if step.remark)
    if is_filling(call, page) and is_about(remarks, call, page):
        return True
    is_spoken_of = is_about(context.task, call, page) and not is_about(lesson.task, taught, lesson.page)
    if is_box(call, page) and is_spoken_of and not is_named(taught, lesson.task, lesson.page):
        return True
    is_from_task = is_row(call, page) or picked_by(call) != picked_by(moved(taught, lesson.page, page) or taught)
    if is_from_task and is_named(taught, lesson.task, lesson.page):
        return any(each.role == role_of(call, page) for each in mentions(remarks, page.elements))
    return not is_left_open(lesson, call, context.task, page, remarks)


class _Candidate(NamedTuple):
    lesson: Lesson
    call: Call | None
    alignment: Alignment


def _find_candidates(lessons: Sequence[Lesson], context: Context, episode_id: str | None) -> Iterator[_Candidate]:
    """Yields the lessons that could hold here, each with its call, whatever job they are about."""
    page = context.observation
    alignments: dict[str, Alignment] = {}  # by turn, whose lessons share their task and their page
    for lesson in lessons:
        taught, is_own = call_of(lesson), lesson.episode_id == episode_id
        if lesson.keep != Keep.ALWAYS and not (is_own and lesson.keep == Keep.ONCE):
            continue
        is_alike = pages_alike(lesson.page, page)
        if taught is not None and not is_alike:
            continue
        if lesson.turn_id not in alignments:
            episode = [each for each in lessons if each.episode_id == lesson.episode_id]
            alignments[lesson.turn_id] = align(lesson, episode, context.task, page)
        alignment = alignments[lesson.turn_id]
        if taught is not None:
            call = moved(taught, lesson.page, page) if is_own else _fresh_call(lesson, taught, alignment, context)
            if call is not None and not is_secret(call, page):
                yield _Candidate(lesson, call, alignment)
        elif remark := lesson.remark:
            has_control = bool(mentions(remark, lesson.page.elements))
            if mentions(remark, page.elements) if has_control else is_alike or alignment.is_same_job:
                yield _Candidate(lesson, None, alignment)


def _is_overruled(older: Lesson, lessons: Sequence[Lesson], same_job: SameJob) -> bool:
    """Checks the store's guess that the lesson which replaced it is about the same job."""
    newer = next((each for each in lessons if each.id == older.replaced_by), None)
    if newer is None:  # from a recording, which a routine's lessons leave out
        return True
    episode = [each for each in lessons if each.episode_id == older.episode_id]
    alignment = align(older, episode, newer.task, newer.page)
    return alignment.is_same_job or same_job(newer.task, [alignment.restated])[0]


def _words_of(lesson: Lesson, alignment: Alignment, task: str) -> str:
    """Returns the lesson's remark, or "" if that names a value of the old task which this one lacks."""
    values = [*alignment.values, *(each.text for each in tokens_of(lesson.task) if each.is_quoted or each.is_code)]
    remark = lesson.remark or ""
    return "" if any(contains(remark, old) and not contains(task, old) for old in values) else remark


def _filled_in_with(lesson: Lesson, lessons: Sequence[Lesson]) -> dict[str, Call]:
    """Returns what the user filled in during the lesson's turn, by the ids of those lessons."""
    mates = [each for each in lessons if each.turn_id == lesson.turn_id and each.keep == Keep.ALWAYS]
    return {each.id: each.call for each in mates if each.call and is_filling(each.call, each.page)}


def advice_for(
    lessons: Sequence[Lesson], context: Context, same_job: SameJob, episode_id: str | None = None
) -> list[Advice]:
    """Returns what the lessons ask for here: calls in the order that the user did them, then remarks, newest first.

    `lessons` are all those of the site, oldest first. Their `replaced_by` and `cues` are worked out again.
    `same_job` is asked only about lessons that could hold on this page, and whose wording leaves it open.
    """
    page, task = context.observation, context.task
    found = [*_find_candidates(lessons, context, episode_id)]
    fresh = {lesson.id: call for lesson, call, _ in found if call}
    unsure = [*dict.fromkeys(alignment.restated for _, _, alignment in found if not alignment.is_same_job)]
    alike = {other for other, is_same in zip(unsure, same_job(task, unsure) if unsure else (), strict=True) if is_same}
    found = [each for each in found if each.alignment.is_same_job or each.alignment.restated in alike]

    here = {None, *(lesson.id for lesson, _, _ in found)}
    found = [e for e in found if e.lesson.replaced_by in here or not _is_overruled(e.lesson, lessons, same_job)]
    reconcile([lesson for lesson, _, _ in found], of_one_job=True)
    found = [each for each in found if each.lesson.replaced_by is None and has_cue(each.lesson, task)]

    words = {lesson.id: _words_of(lesson, alignment, task) for lesson, _, alignment in found}
    open_ones = []
    for lesson, call, _ in found:
        taught, history = call_of(lesson), _steps_since(lesson, context.history, episode_id)
        if call and taught and not _is_outranked(lesson, taught, call, context, history):
            open_ones.append((lesson, call))
    advice = []
    for lesson, call in without_rivals(open_ones, page):
        history = _steps_since(lesson, context.history, episode_id)
        if standing := _advise(lesson, call_of(lesson) or call, call, history, page):
            mates = _filled_in_with(lesson, lessons) if is_press(call, page) else {}
            taught_with = [fresh.get(key) or moved(old, lesson.page, page) or old for key, old in mates.items()]
            lacks_values = not mates.keys() <= fresh.keys()
            advice.append(replace(standing, words=words[lesson.id], taught_with=taught_with, lacks_values=lacks_values))
    remarks = [Advice(each, None, words[each.id]) for each, call, _ in found if call is None and words[each.id]]
    return [*advice, *reversed(remarks)]
