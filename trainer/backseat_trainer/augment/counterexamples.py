"""Counter-examples: nearby cases in which a correction must not apply. Also applies the user's lessons to a sample."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from backseat_shared.lessons.applicability import PRESSED_ROLES, role_of
from backseat_shared.lessons.grounding import moved, peers_of, same_slot, spoken
from backseat_shared.lessons.recall import choices, is_settled
from backseat_shared.prompt.compact import format_reply
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.tables import Lesson
from backseat_trainer.augment.perturb import after_the_user, name_other_options, random_value_like, with_task
from backseat_trainer.augment.templates import GIVING, GIVING_A_NUMBER, NAMING, TEXTS
from backseat_trainer.data.samples import Sample

DONE_SHARE = 0.3
"""The share of counter-examples to a field or a checkbox in which the user has already set it."""


def with_lessons(sample: Sample, lessons: Sequence[Lesson]) -> Sample:
    """Rewrites a sample's reply to make the calls that these lessons ask for, in place of conflicting ones."""
    page, calls = sample.context.observation, [*sample.calls]
    for lesson, call in choices(lessons, sample.context):
        if lesson.call in lesson.proposed:  # the user left steps out
            skipped = [moved(each, lesson.page, page) for each in lesson.proposed if each != lesson.call]
            calls = [each for each in calls if each not in skipped] or calls
        elif call in calls or is_settled(lesson, call, sample.context):
            continue
        elif any(same_slot(call, each, page) for each in calls):
            calls = [call if same_slot(call, each, page) else each for each in calls]
        elif role_of(call, page) not in PRESSED_ROLES:
            calls = [call, *calls] if calls[0].name != "done" else calls
        elif lesson.proposed and role_of(calls[-1], page) in PRESSED_ROLES:
            calls[-1] = call
    return replace(sample, calls=calls)


def _swap_task_and_call(sample: Sample, task: str, old: Call, new: Call) -> Sample:
    return replace(with_task(sample, task), calls=[new if call == old else call for call in sample.calls])


def _counter_call(sample: Sample, call: Call, proposed: Sequence[Call], rng: Random) -> Iterator[Sample]:
    page, task = sample.context.observation, sample.context.task.rstrip(". ")
    role, name = role_of(call, page), spoken(target_of(call) or "")
    if (call.name == "write" or role == "checkbox") and call != sample.calls[-1] and rng.random() < DONE_SHARE:
        yield after_the_user(sample, call)
    elif call.name == "write" and call.message not in task:
        is_number = re.fullmatch(r"[\d.,]+", call.message)
        text = random_value_like(call.message, [], rng) if is_number else rng.choice(TEXTS)
        asked = rng.choice(GIVING_A_NUMBER if is_number else GIVING).format(task=task, text=text, name=name.lower())
        yield _swap_task_and_call(sample, asked, call, call.model_copy(update={"message": text}))
    elif role == "button" and proposed and role_of(proposed[-1], page) == "button" and proposed[-1] not in sample.calls:
        other = spoken(target_of(proposed[-1]) or "")
        asked = rng.choice(NAMING).format(task=task, name=rng.choice([other, other.lower(), f'"{other}"']))
        yield _swap_task_and_call(sample, asked, call, proposed[-1])


def counter_examples(sample: Sample, taught: Sequence[Call], proposed: Sequence[Call], rng: Random) -> list[Sample]:
    """Returns samples in which a `taught` call is not the right one, sorted so that steps can take them in turn."""
    found = [each for call in taught if call in sample.calls for each in _counter_call(sample, call, proposed, rng)]
    if any(peers_of(call, sample.context.observation) for call in taught):
        found += name_other_options(sample, rng)
    return sorted(found, key=lambda each: format_reply(each.calls))
