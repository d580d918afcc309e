"""Augments one correction into the samples for one gradient step, as far as `BACKSEAT_AUGMENT` allows."""

from collections.abc import Sequence
from random import Random

from backseat_shared.lessons.grounding import peers_of
from backseat_shared.settings import Augment
from backseat_trainer.augment.counterexamples import counter_examples
from backseat_trainer.augment.generic import as_other_tasks, once_done, state_a_rival, vary
from backseat_trainer.augment.minimal_pairs import cue_words, minimal_pairs
from backseat_trainer.augment.perturb import (
    after_the_choice,
    paraphrase,
    relabel_buttons,
    shuffle_checkboxes,
    shuffle_options,
    swap_copied_values,
    swap_opening,
)
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Sample

REWORDED_SHARE, PICKED_SHARE = 0.6, 0.3
TASKS_PER_PAGE = 2
"""For a routine's step. The second costs about a third of a sample."""


def augment_correction(
    example: Example, augment: Augment, lap: int, rotation: int, tasks: Sequence[str], rng: Random
) -> list[Sample]:
    """Returns one step's samples: the target, varied unless `lap` is 0, and perhaps a counter-example.

    `rotation` picks the counter-example. `tasks` are other tasks, from which words are borrowed.
    """
    target = example.target
    assert target is not None
    if augment == "off" or (augment == "generic" and not lap):
        return [target]
    if augment == "generic":
        varied = as_other_tasks(example, TASKS_PER_PAGE, rng) if example.routine else [vary(example, tasks, rng)]
        return [*varied, *(state_a_rival if rotation % 2 else once_done)(varied[0], example, rng)]

    if lap:
        target = paraphrase(target, rng)
        if rng.random() < REWORDED_SHARE:
            target = swap_opening(target, tasks, rng, keep=cue_words(example.lessons))
    counters = counter_examples(target, example.taught, example.proposed, rng)
    paired = [other for _, other in minimal_pairs(target, example, rng) if other.calls != target.calls]
    counters += paired * max(len(counters), 1)  # so that each comes as often as all the others together
    samples = [target, counters[rotation % len(counters)]] if counters else [target]
    if not lap:
        return samples
    samples = [shuffle_checkboxes(sample, rng) for sample in samples]
    if any(peers_of(call, target.context.observation) for call in example.taught):
        samples = [relabel_buttons(shuffle_options(sample, rng), rng) for sample in samples]
        if rng.random() < PICKED_SHARE:
            samples += after_the_choice(rng.choice(samples))
    return [swap_copied_values(sample, tasks, rng) for sample in samples]
