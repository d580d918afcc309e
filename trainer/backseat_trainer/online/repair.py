"""The end of an update: the shipped turns and earlier corrections that it has broken are trained back.

Taught to fill in one field and send, the model begins to send any form after one field. Taught a second habit, it
forgets when the first gives way. A few samples of random replay seldom say otherwise. The mark to reach is fixed, so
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
"""So many of the rehearsal samples are checked, of those with at least so many calls."""
ROUNDS, STEPS, PER_STEP = 3, 6, 2
SOUND = 0.5
"""A reply is broken if one of its tokens is less likely than this."""


@torch.no_grad()
def find_broken(model: LocalModel, samples: Sequence[Prepared], pause: Callable[[], None]) -> list[Prepared]:
    """The worst first."""
    marks = []
    for each in samples:
        pause()
        marks.append((score(model, each).min().exp().item(), each))
    return [each for mark, each in sorted(marks, key=lambda pair: pair[0]) if mark < SOUND]


def repair(
    optimiser: Optimiser,
    model: LocalModel,
    prepare: Preparer,
    rehearsal: Sequence[Sample],
    new: Iterator[Sequence[Prepared | OnPolicyItem]],
    pause: Callable[[], None],
    earlier: Sequence[Sample] = (),
) -> None:
    """Each step also takes a batch of what is `new`, which is not to be lost again."""
    watched = []
    for sample in [*[each for each in rehearsal if len(each.calls) >= LONG_REPLY][:WATCHED], *earlier]:
        pause()
        watched += prepare.usable([sample])

    def batches(left: Sequence[Prepared]) -> Iterator[Batch]:
        for _ in range(ROUNDS):
            left = find_broken(model, left, pause)
            worst = cycle(left)
            for _ in range(STEPS if left else 0):
                yield Batch(next(new, ()), [*islice(worst, min(PER_STEP, len(left)))])

    fit(optimiser, batches(watched), constant(LEARNING_RATE))
