"""Renames the controls that a routine uses, as a new release might, so that they are not known by one word alone."""

from collections.abc import Sequence
from random import Random

from backseat_shared.lessons.tokens import contains, words_in
from backseat_shared.protocol.calls import target_of
from backseat_shared.protocol.observation import Element, element_named
from backseat_shared.routines.made_up import some_words
from backseat_trainer.augment.perturb import with_values
from backseat_trainer.data.samples import Sample

REDESIGNED_SHARE, RENAMED_SHARE, REPLACED_SHARE = 0.3, 0.7, 0.7


def _renamed(control: Element, task: str, rng: Random) -> str:
    """Adds a word, or replaces one that the task lacks, if another stays. A button's words all say what it does."""
    words, new = (control.label or control.name).split(), some_words(1, rng)
    telling = {at for at, each in enumerate(words) if any(map(str.isalpha, each))}
    spare = [at for at, each in enumerate(words) if telling - {at} and not contains(task, each)]
    if spare and control.role != "button" and rng.random() < REPLACED_SHARE:
        words[rng.choice(spare)] = new
        return " ".join(words)
    return " ".join(rng.choice([[new, *words], [*words, new]]))


def redesigned(samples: Sequence[Sample], rng: Random) -> list[Sample]:
    """Now and then renames most controls of the steps, alike in all these tasks for one state."""
    if not samples or rng.random() >= REDESIGNED_SHARE:
        return [*samples]
    context, tasks = samples[0].context, " ".join(each.context.task for each in samples)
    steps = [(samples[0].calls, context.observation), *((each.calls, each.observation) for each in context.history)]
    controls = (element_named(target_of(call), page) for calls, page in steps if page for call in calls)
    labelled = {each.label or each.name: each for each in controls if each}
    chosen = [
        each for each in labelled if words_in(each) and not contains(tasks, each) and rng.random() < RENAMED_SHARE
    ]
    labels = {each: _renamed(labelled[each], tasks, rng) for each in chosen}
    return [with_values(each, labels) for each in samples]
