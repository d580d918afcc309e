"""Minimal pairs for preferences that hang on a detail: a word of the task, a ticked box, an option back in stock."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from backseat_shared.lessons.applicability import asked_for, role_of
from backseat_shared.lessons.conflicts import is_set
from backseat_shared.lessons.grounding import in_stock, peers_of
from backseat_shared.lessons.similarity import meaning
from backseat_shared.protocol.calls import Call, Click, target_of
from backseat_shared.tables import Lesson
from backseat_shared.text.mentions import mentions
from backseat_trainer.augment.counterexamples import with_lessons
from backseat_trainer.augment.perturb import with_elements, with_task
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Sample


def cue_words(lessons: Sequence[Lesson]) -> list[str]:
    """Returns the words on which the lessons are conditional, in lower case but otherwise as the user wrote them."""
    words = (word for each in lessons for word in re.findall(r"\w+", each.task) if meaning(word) & {*each.cues})
    return [*dict.fromkeys(word.lower() for word in words)]


def _preset_checkbox(sample: Sample, call: Call) -> Iterator[Sample]:
    page = sample.context.observation
    if role_of(call, page) == "checkbox" and len(sample.calls) > 1 and not asked_for(call, page, sample.context.task):
        states = [] if is_set(call, page) else ["checked"]
        elements = [e.model_copy(update={"states": states}) if e.name == target_of(call) else e for e in page.elements]
        yield replace(with_elements(sample, elements), calls=[each for each in sample.calls if each != call])


def _restock_option(sample: Sample, call: Call) -> Iterator[Sample]:
    """Yields the sample with the sold-out option that the task asks for back in stock, and chosen."""
    page, peers = sample.context.observation, peers_of(call, sample.context.observation)
    named = [each.name for each in mentions(sample.context.task, page.elements)]
    sold_out = peers.gone if peers and call.name == "click" else ()
    for gone in (each for each in sold_out if each in named):
        back = {"name": in_stock(gone), "states": []}
        elements = [each.model_copy(update=back) if each.name == gone else each for each in page.elements]
        stocked = page.model_copy(update={"elements": elements, "text": page.text.replace(gone, in_stock(gone))})
        calls = [Click(target=in_stock(gone)) if each == call else each for each in sample.calls]
        yield Sample(replace(sample.context, observation=stocked), calls, sample.open_ended)


def _toggle_cue(sample: Sample, example: Example, rng: Random) -> Iterator[tuple[Sample, Sample]]:
    """Yields a pair of samples, one with the cue words at a random place in the task and one without them."""
    cues, words = cue_words(example.lessons), sample.context.task.split()
    plain = [word for word in words if not meaning(word) & meaning(" ".join(cues))]
    if cues and plain:
        usual = replace(sample, calls=[*example.proposed]) if plain != words and example.proposed else sample
        place = rng.randint(0, len(plain))
        cued = with_lessons(with_task(sample, " ".join([*plain[:place], *cues, *plain[place:]])), example.lessons)
        uncued = with_lessons(with_task(usual, " ".join(plain)), example.lessons)
        if cued.calls != uncued.calls:
            yield cued, uncued


def minimal_pairs(sample: Sample, example: Example, rng: Random) -> list[tuple[Sample, Sample]]:
    """Returns pairs that differ in one detail and in the right reply. `sample` is the example's target, or like it."""
    taught = [call for call in example.taught if call in sample.calls]
    others = [each for call in taught for each in (*_preset_checkbox(sample, call), *_restock_option(sample, call))]
    return [*((sample, each) for each in others), *_toggle_cue(sample, example, rng)]
