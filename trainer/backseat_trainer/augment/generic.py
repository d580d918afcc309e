"""Variations that hold in any language, and for any kind of preference. No word of ours goes into a task."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

from backseat_shared.lessons.conflicts import is_set
from backseat_shared.lessons.grounding import peers_of, picked_by, spoken
from backseat_shared.lessons.steps import is_filling
from backseat_shared.lessons.tokens import contains
from backseat_shared.protocol.calls import Call, Click, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.routines.made_up import any_text_like, made_up
from backseat_shared.routines.patterns import MIN_TELLING
from backseat_shared.routines.restating import Restater, respelled
from backseat_shared.routines.routine import Routine
from backseat_shared.text.mentions import mentions, quotations
from backseat_shared.text.swapping import swapped
from backseat_trainer.augment.minimal_pairs import cue_words
from backseat_trainer.augment.perturb import (
    after_the_user,
    shuffle_checkboxes,
    shuffle_options,
    swap_copied_values,
    with_task,
    with_values,
)
from backseat_trainer.augment.redesign import redesigned
from backseat_trainer.data._showing import _texts_read_by
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Sample

NOISY_SHARE, DROPPED_SHARE, BORROWED_SHARE, DONE_SHARE = 0.6, 0.2, 0.5, 0.5
_STATING = ("{task} ({said})", "{task}, {said}", "{task}. {said}.", "{said}: {task}", '{task} - "{said}"')


def _value_of(call: Call) -> str:
    return call.message if call.name == "write" else spoken(picked_by(call))


def _other_values(routine: Routine, rng: Random) -> dict[str, str]:
    """Maps each value that was given or read to another. An option changes places with one, so the page keeps both."""
    swaps, fixed = dict[str, str](), respelled(routine)
    for parameter in (each for each in routine.parameters if each.name not in fixed):
        for old in (each for each in parameter.example.split("\n") if len(each) >= MIN_TELLING and each not in swaps):
            if parameter.kind != "option":
                swaps[old] = any_text_like(old, rng) if parameter.kind == "text" else made_up(old, False, rng)
            elif others := [each for each in parameter.choices if len(each) >= MIN_TELLING and each not in swaps]:
                swaps |= {old: (new := rng.choice(others)), new: old}
    return {each: made_up(each, False, rng) for each in _texts_read_by(routine) if len(each) >= MIN_TELLING} | swaps


def as_other_tasks(example: Example, count: int, rng: Random) -> list[Sample]:
    """Returns a routine's step for so many other tasks. They share one page, as it would be with other values."""
    sample, routine = example.target, example.routine
    assert sample and routine
    swaps = _other_values(routine, rng)
    swaps = {} if (varied := with_values(sample, swaps)) is sample else swaps
    varied = shuffle_options(shuffle_checkboxes(varied, rng), rng)
    values = {name: swapped(each, swaps) for name, each in routine.examples.items()}
    restater = Restater(routine, example.wordings, values, varied.context, varied.calls)
    tasks = (restater.restate(rng) for _ in range(count))
    return redesigned([replace(with_task(varied, task), calls=calls) for task, calls in tasks], rng)


def _with_noise(sample: Sample, kept: Collection[str], tasks: Sequence[str], rng: Random) -> Sample:
    """Drops words of the task and borrows an opening.

    It keeps the values and whatever names a part of the page, each with the word before it, which may be a negation.
    """
    task, page = sample.context.task, sample.context.observation
    made = [*sample.calls, *(call for step in sample.context.history for call in step.calls)]
    fixed = {*kept, *quotations(task), *map(_value_of, made), *(spoken(e.name) for e in mentions(task, page.elements))}
    spans = [found.span() for each in fixed if each for found in re.finditer(re.escape(each), task, re.IGNORECASE)]
    places = re.finditer(r"\S+", task)
    words = [(each[0], any(start < each.end() and each.start() < end for start, end in spans)) for each in places]
    pairs = pairwise([*words, ("", False)])
    left = [word for (word, is_fixed), (_, leads) in pairs if is_fixed or leads or rng.random() > DROPPED_SHARE]
    if tasks and len(words) > 1 and not words[0][1] and rng.random() < BORROWED_SHARE:
        left = [*rng.choice(tasks).split()[: rng.randint(1, 2)], *left[left[:1] == [words[0][0]] :]]
    noisy = " ".join(left)
    is_sound = noisy and "\n" not in task and mentions(noisy, page.elements) == mentions(task, page.elements)
    return with_task(sample, noisy) if is_sound else sample


def vary(example: Example, tasks: Sequence[str], rng: Random) -> Sample:
    """Returns the example's target with other values, orders and words. `tasks` are those to borrow words from."""
    sample, kept = example.target, cue_words(example.lessons)
    assert sample is not None
    if example.routine:
        return as_other_tasks(example, 1, rng)[0]
    sample = shuffle_options(shuffle_checkboxes(swap_copied_values(sample, tasks, rng), rng), rng)
    is_worded = any(step.remark for step in sample.context.history)
    return _with_noise(sample, kept, tasks, rng) if not is_worded and rng.random() < NOISY_SHARE else sample


def _rivals(call: Call, page: Observation, rng: Random) -> Iterator[tuple[Call, str]]:
    """Yields what could be done in the call's place, each with the words that would ask for it."""
    element, name = element_named(target_of(call), page), spoken(target_of(call) or "")
    if peers := peers_of(call, page):
        for option in (each for each in peers.offered if each != picked_by(call)):
            yield call.model_copy(update={"option" if call.name == "select" else "target": option}), spoken(option)
    elif call.name == "write" and call.message.strip() and not call.is_edit:
        text = made_up(call.message.strip(), False, rng)
        yield from ((call.model_copy(update={"message": text}), said) for said in (text, f"{name}: {text}"))
    elif element and element.role == "button" and element.form is not None:
        others = (each for each in page.elements if (each.role, each.form) == ("button", element.form))
        yield from ((Click(target=each.name), spoken(each.name)) for each in others if each is not element)


def _taught_in(sample: Sample, example: Example) -> list[Call]:
    """Returns the calls of a variation that stand where the user's own did. One for an added field comes first."""
    originals = example.target.calls if example.target else ()
    own = sample.calls[len(sample.calls) - len(originals) :]
    return [call for call, was in zip(own, originals, strict=True) if was in example.taught]


def state_a_rival(sample: Sample, example: Example, rng: Random) -> list[Sample]:
    """Returns the sample with a task that states something else for one of its habits, since a task outranks those.

    A habit is a call that the user taught, and that the task does not speak of.
    """
    task, page = sample.context.task, sample.context.observation
    habits = [call for call in _taught_in(sample, example) if not contains(task, _value_of(call))]
    if not (rivals := [(call, *rival) for call in habits for rival in _rivals(call, page, rng)]):
        return []
    old, new, said = rng.choice(rivals)
    said = said if new.name == "write" else rng.choice([said, said.lower()])
    ends_in_a_value = task.endswith(tuple(filter(None, map(_value_of, sample.calls))))
    task = task if ends_in_a_value else task.rstrip(". ")
    stated = with_task(sample, rng.choice(_STATING).format(task=task, said=said))
    return [replace(stated, calls=[new if call is old else call for call in sample.calls])]


def once_done(sample: Sample, example: Example, rng: Random) -> list[Sample]:
    """Now and then returns the turn after the user has set a field themselves, or the model would set it again."""
    page = sample.context.observation
    fills = [each for each in _taught_in(sample, example) if each != sample.calls[-1] and is_filling(each, page)]
    fills = [each for each in fills if not (is_set(each, page) or getattr(each, "is_edit", False))]
    return [after_the_user(sample, rng.choice(fills))] if fills and rng.random() < DONE_SHARE else []
