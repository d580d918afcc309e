"""Anchors for the KL term on a page that is trained on, under tasks that are not the one taught.

The rehearsal samples are too small and too easy to show drift on real pages.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice, repeat
from random import Random

from backseat_shared.prompt.context import Context
from backseat_trainer.augment._unrelated import unrelated_tasks
from backseat_trainer.data.samples import Preparer
from backseat_trainer.engine.batch import AnchorItem
from backseat_trainer.engine.starter import Starter

_PER_PAGE, _PER_DRAW = 8, 2

Anchors = Iterator[Sequence[AnchorItem]]
"""A few at a time, without end."""
PageAnchors = Callable[[Context, Random], Anchors]


def no_page_anchors(_context: Context, _rng: Random) -> Anchors:
    return repeat(())


def anchors_on(
    starter: Starter, prepare: Preparer, pause: Callable[[], None], context: Context, rng: Random
) -> Anchors:
    """Computes nothing until the first is drawn, since a page that the model already knows takes no step."""
    prepared = []
    for each in unrelated_tasks(context, _PER_PAGE, rng):
        pause()
        prepared += prepare.usable([each])
    anchors = cycle(starter._anchor_together(prepared) if prepared else ())
    while True:
        yield [*islice(anchors, _PER_DRAW)]
