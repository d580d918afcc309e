"""One online update: the new samples, set among counter-examples and older data."""

from collections.abc import Sequence
from itertools import cycle, islice
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.compact import format_reply
from backseat_trainer.optimiser import Optimiser
from backseat_trainer.samples import Preparer, Sample
from backseat_trainer.variations import overruled, relabelled, reordered, reworded

LEARNING_RATE = 2e-3
UPDATED = "mlp"
"""The attention weights, which find and copy names, stay as the warm start left them. A preference holds better so."""
STEPS = 20
STEPS_PER_EXTRA_SAMPLE = 4
REPLAYED = 4
REWORDED_SHARE = 0.6


def _counter_example(sample: Sample, turn: int, rng: Random) -> list[Sample]:
    """One or none. The other options are named by turns."""
    examples = sorted(overruled(sample, rng), key=lambda each: format_reply(each.calls))
    return [examples[turn % len(examples)]] if examples else []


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
    tasks, first_turn = [sample.context.task for sample in rehearsal], rng.randrange(1000)
    optimiser, steps = Optimiser(model, UPDATED), STEPS + STEPS_PER_EXTRA_SAMPLE * (len(new) - 1)
    for step in range(steps):
        lap, index = divmod(step, len(new))  # on the first lap, each is seen as it was
        shown = reworded(new[index], tasks, rng) if lap and rng.random() < REWORDED_SHARE else new[index]
        batch = [shown, *_counter_example(shown, first_turn + lap, rng)]
        if lap:
            batch = [relabelled(reordered(sample, rng), rng) for sample in batch]
        batch += islice(replay, step % 2)
        optimiser.step([*map(prepare, batch)], LEARNING_RATE * min(1, 2 * (1 - step / steps)))
