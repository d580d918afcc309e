"""One online update: the new samples, set among counter-examples and older data."""

from collections.abc import Sequence
from itertools import cycle
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_trainer.optimiser import Optimiser
from backseat_trainer.samples import Preparer, Sample
from backseat_trainer.variations import overruled, reordered

LEARNING_RATE = 3e-4
STEPS = 12
STEPS_PER_EXTRA_SAMPLE = 4
ORDERS = 4
"""In how many orders a new choice's options are shown."""
REPLAYED = 4


def train_on(
    model: LocalModel,
    prepare: Preparer,
    new: Sequence[Sample],
    older: Sequence[Sample],
    rehearsal: Sequence[Sample],
    rng: Random,
) -> None:
    """Changes the adapter in place. Each step takes one sample from each of three streams, if it has any."""
    new, older = [*map(prepare.completed, new)], [*map(prepare.completed, older)]
    orders = [new, *([reordered(sample, rng) for sample in new] for _ in range(ORDERS - 1))]
    against = [each for sample in new for each in overruled(sample, rng)]
    replay = [*older, *rng.sample(rehearsal, min(REPLAYED, len(rehearsal)))]
    taught = [sample for order in orders for sample in order]
    streams = [cycle(stream) for stream in (taught, rng.sample(against, len(against)), replay) if stream]
    optimiser = Optimiser(model)
    for _ in range(STEPS + STEPS_PER_EXTRA_SAMPLE * (len(new) - 1)):
        optimiser.step([prepare(next(stream)) for stream in streams], LEARNING_RATE)
