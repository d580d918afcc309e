"""Chooses the samples that ship with the starter: those that updates replay, and those that the gate scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from backseat_shared.model.load import LocalModel
from backseat_shared.protocol.calls import Done
from backseat_shared.settings import Settings
from backseat_trainer.data.replay import (
    HELD_OUT_FILE,
    HELD_OUT_SIZE,
    REHEARSAL_FILE,
    REHEARSAL_SIZE,
    interleave_by_shape,
    pack_rehearsal,
)
from backseat_trainer.data.samples import Sample
from scripts.starter.tasks.mix import HeldOut, Mix
from scripts.starter.tasks.steps import fills_of
from scripts.starter.validation import follow

MOST_ELEMENTS, MOST_STEPS = 30, 1
"""A user's trainer replays these samples in every update, so they are small."""
DRAWN_GROUPS = 900


def skill_of(sample: Sample) -> str:
    if any(step.remark for step in sample.context.history):
        return "remark"
    if isinstance(last := sample.calls[-1], Done):
        return "answer" if last.response else "ending"
    return "form" if fills_of(sample) else "step"


def _is_small(sample: Sample) -> bool:
    pages = [step.observation for step in sample.context.history if step.observation]
    return len(pages) <= MOST_STEPS and all(
        len(e.elements) <= MOST_ELEMENTS for e in [sample.context.observation, *pages]
    )


def _by_skill(model: LocalModel, samples: Iterable[Sample]) -> Iterator[Sample]:
    """Yields samples that the model gets right, the skills by turns.

    A skill that is not replayed is forgotten, and the gate cannot see the loss of one that it does not score.
    """

    def is_right(sample: Sample) -> bool:
        return follow(model, [HeldOut("", sample)], Settings().prompt_tokens)[0].is_right

    skills = defaultdict[str, list[Sample]](list)
    for sample in filter(_is_small, samples):
        skills[skill_of(sample)].append(sample)
    skills["form"] = interleave_by_shape(skills["form"])
    return filter(None, chain.from_iterable(zip_longest(*(filter(is_right, each) for each in skills.values()))))


def shipped_samples(model: LocalModel, mix: Mix) -> dict[str, bytes]:
    """Returns both files. No sample is from a saved page, whose text is not ours to ship."""
    groups = (each for each in islice(mix.groups(seed=1), DRAWN_GROUPS) if each.source in ("generated", "miniwob"))
    rehearsal = _by_skill(model, (each for group in groups for each in group.samples[:3]))
    return {
        REHEARSAL_FILE: pack_rehearsal([*islice(rehearsal, REHEARSAL_SIZE)]),
        HELD_OUT_FILE: pack_rehearsal([*islice(_by_skill(model, mix.generated_held_out()), HELD_OUT_SIZE)]),
    }
