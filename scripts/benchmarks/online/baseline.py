"""The baseline for practice: supervised training on the showing and its augmentations, with no other page."""

import time
from collections.abc import Iterator
from itertools import cycle, islice, takewhile
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_trainer import routine_update
from backseat_trainer.augment.generic import as_other_tasks
from backseat_trainer.data.examples import example_of
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.engine.batch import AnchorItem, Batch
from backseat_trainer.engine.fit import fit
from backseat_trainer.engine.mining import Miner
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner

_STEPS_PER_UPDATE = 24
"""About as many as one of practice's updates takes. Interference is measured anew after so many."""


def train_on_the_showing(model: LocalModel, store: Store, seconds: float, rng: Random) -> None:
    """Trains the adapter in use for so much processor time.

    It has practice's wordings, drills, mining, batches, replay, KL term and optimiser, but not its near misses.
    """
    planner, index = Planner(model, Settings().prompt_tokens, Method(), lambda: None), TurnIndex(store, model.name)
    examples = [example_of(index, each) for each in store.shown_turn_ids()]
    examples, began = [each for each in examples if each.target], time.process_time()

    def left() -> float:
        return 1 - (time.process_time() - began) / seconds

    on_page = [planner.page_anchors(each.context, rng) for each in examples]

    def lot(index: int) -> list[Prepared | AnchorItem]:
        tasks = as_other_tasks(examples[index], routine_update.TASKS_PER_DRAW, rng)
        return miner.lot(index, planner.prepare.usable(tasks), on_page[index])

    def batches() -> Iterator[Batch]:
        lots = map(lot, takewhile(lambda _: left() > 0, miner.draws()))
        for step, items in enumerate(filter(None, miner.steps(lots))):
            if step % _STEPS_PER_UPDATE == 0:
                interfered = cycle(planner._interfered(rng))
            anchors = planner.anchors(step % routine_update.STEPS_PER_ANCHOR == 0, rng)
            replayed = [*planner.prepare.usable(planner.rehearsed(1, rng)), *islice(interfered, 1)]
            yield Batch([*items, *anchors], replayed)

    miner = Miner(model, [len(each.target.calls) for each in examples if each.target], rng)
    rate = routine_update.LEARNING_RATE * miner.rate_scale
    fit(Optimiser(model, whiteners=planner.whiteners), batches(), lambda _: rate * min(1, max(2 * left(), 0)))
