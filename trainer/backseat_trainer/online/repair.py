"""The last phase of an update: retrains the shipped samples and earlier corrections that the update has broken.

Taught to fill in one field and send, the model begins to send any form after one field. Taught a second habit, it
forgets when the first gives way. A few samples of random replay seldom say otherwise. The threshold is fixed, so
losses on the watched samples cannot add up over updates. Those on other pages can.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, score
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import Batch, OnPolicyItem
from backseat_trainer.engine.fit import constant, fit
from backseat_trainer.engine.optimiser import Optimiser

LEARNING_RATE = 4e-4
WATCHED, LONG_REPLY = 32, 3
"""`WATCHED` shipped replay samples are checked, of those whose reply has at least `LONG_REPLY` calls."""
ROUNDS, STEPS, PER_STEP = 3, 6, 2
SOUND = 0.5
"""A reply is broken if one of its tokens is less likely than this."""


@torch.no_grad()
def find_broken(model: LocalModel, samples: Sequence[Prepared], pause: Callable[[], None]) -> list[Prepared]:
    """Returns the samples whose reply has a token less likely than `SOUND`, the worst first."""
    scored = []
    for each in samples:
        pause()
        scored.append((score(model, each).min().exp().item(), each))
    return [each for probability, each in sorted(scored, key=lambda pair: pair[0]) if probability < SOUND]


def repair(
    optimiser: Optimiser,
    model: LocalModel,
    prepare: Preparer,
    rehearsal: Sequence[Sample],
    new: Iterator[Sequence[Prepared | OnPolicyItem]],
    pause: Callable[[], None],
    earlier: Sequence[Sample] = (),
) -> None:
    """Trains on the broken samples for a few rounds. Each step also takes a batch of `new`, so that it is not lost."""
    watched = []
    for sample in [*[each for each in rehearsal if len(each.calls) >= LONG_REPLY][:WATCHED], *earlier]:
        pause()
        watched += prepare.usable([sample])

    def batches(left: Sequence[Prepared]) -> Iterator[Batch]:
        for _ in range(ROUNDS):
            left = find_broken(model, left, pause)
            if not left:
                return
            worst = cycle(left)
            for _ in range(STEPS):
                yield Batch(next(new, ()), [*islice(worst, min(PER_STEP, len(left)))])

    fit(optimiser, batches(watched), constant(LEARNING_RATE))
