"""SFT augmentation that makes new pages from the parts of several demonstrations.

`swap_values.py` changes what a task names. What it leaves open would still be memorised, from a few dozen pages, and a
user's preference is nearly always about that part.
"""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from backseat_shared.lessons.grounding import spoken
from backseat_shared.protocol.observation import Element
from backseat_shared.text.mentions import words_of
from backseat_trainer.augment.perturb import (
    name_other_options,
    open_choice,
    relabel_buttons,
    swap_opening,
    with_task,
    with_values,
)
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.swap_values import ValueSwapper

RENAMED_ROLES = ("radio", "checkbox", "button", "textbox")
NAMED_SHARE = 0.3
"""The share of open choices that get a task which names an option."""


def _has_write(sample: Sample) -> bool:
    return any(call.name == "write" for call in sample.calls)


def _is_form(sample: Sample) -> bool:
    """Tells whether this is a first turn with several calls or a text box. Elsewhere a name may be the only cue."""
    elements = sample.context.observation.elements
    return not sample.context.history and (len(sample.calls) > 1 or any(each.role == "textbox" for each in elements))


def _renamable_controls(sample: Sample) -> list[Element]:
    """Returns the controls that are safe to rename: not named by the task, written to, or one of several buttons."""
    context = sample.context
    controls = [each for each in context.observation.elements if each.role in RENAMED_ROLES]
    written = {call.target for call in sample.calls if call.name == "write"}
    is_lone_button = sum(each.role == "button" for each in controls) == 1
    return [
        each
        for each in controls
        if (each.role != "button" or is_lone_button)
        and each.name not in written
        and len(each.name) > 5
        and not words_of(spoken(each.name)) & words_of(context.task)
    ]


class PageMixer:
    def __init__(self, samples: Sequence[Sample]) -> None:
        self._swap_values = ValueSwapper(samples)
        forms = [*filter(_is_form, samples)]
        names = defaultdict(set)
        for element in (element for each in forms if open_choice(each) for element in _renamable_controls(each)):
            names[element.role].add(element.name)
        self._names = {role: sorted(each) for role, each in names.items()}
        self._open_tasks = sorted({each.context.task for each in forms if open_choice(each) and not _has_write(each)})
        self._tasks = sorted({each.context.task for each in samples})

    def _rename_controls(self, sample: Sample, rng: Random) -> Sample:
        context, fresh = sample.context, dict[str, str]()
        taken = [spoken(each.name) for each in context.observation.elements]
        for element in _renamable_controls(sample):
            new = rng.choice(self._names.get(element.role, [element.name]))
            stands_alone = sum(spoken(element.name) in name for name in taken) == 1
            if stands_alone and spoken(new) not in taken and not words_of(spoken(new)) & words_of(context.task):
                fresh[element.name] = new
                taken.append(spoken(new))
        return with_values(sample, fresh)

    def _swap_task(self, sample: Sample, rng: Random) -> Sample:
        if self._open_tasks and not _has_write(sample):
            other = with_task(sample, rng.choice(self._open_tasks))
            other = swap_opening(other, self._tasks, rng) if rng.getrandbits(1) else other
            sample = other if open_choice(other) else sample
        return rng.choice(name_other_options(sample, rng) or [sample]) if rng.random() < NAMED_SHARE else sample

    def __call__(self, sample: Sample, rng: Random) -> Sample:
        if not _is_form(sample) or self._swap_values.needs_eyes(sample):
            return self._swap_values(sample, rng)
        varied = self._rename_controls(sample, rng) if rng.random() < 0.7 else sample
        if open_choice(varied) and open_choice(sample):
            varied = self._swap_task(varied, rng)
            varied = relabel_buttons(varied, rng) if rng.random() < 0.3 else varied
        return self._swap_values(varied, rng)
