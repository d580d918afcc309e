"""One online update: the new samples, set among counter-examples and older data."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_trainer.optimiser import Optimiser
from backseat_trainer.samples import Preparer, Sample
from backseat_trainer.variations import overruled, relabelled, reordered

LEARNING_RATE = 2e-3
UPDATED = "mlp"
"""The attention weights, which find and copy names, stay as the warm start left them. A preference holds better so."""
STEPS = 20
STEPS_PER_EXTRA_SAMPLE = 4
REPLAYED = 4


def _counter_examples(sample: Sample, rng: Random) -> Iterator[Sample]:
    while examples := overruled(sample, rng):
        yield from examples


def train_on(
    model: LocalModel,
    prepare: Preparer,
    new: Sequence[Sample],
    older: Sequence[Sample],
    rehearsal: Sequence[Sample],
    rng: Random,
) -> None:
    """Changes the adapter in place. A step takes a new sample, a counter-example and, by turns, an old one."""
    new, older = [*map(prepare.completed, new)], [*map(prepare.completed, older)]
    replay = cycle([*older, *rng.sample(rehearsal, min(REPLAYED, len(rehearsal)))])
    against = [_counter_examples(sample, rng) for sample in new]
    optimiser, steps = Optimiser(model, UPDATED), STEPS + STEPS_PER_EXTRA_SAMPLE * (len(new) - 1)
    for step in range(steps):
        batch = [new[step % len(new)], *islice(against[step % len(new)], 1)]
        if step >= len(new):  # the first time round, each is seen as it was
            batch = [relabelled(reordered(sample, rng), rng) for sample in batch]
        batch += islice(replay, step % 2)
        optimiser.step([*map(prepare, batch)], LEARNING_RATE * min(1, 2 * (1 - step / steps)))
