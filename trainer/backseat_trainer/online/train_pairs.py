"""Trains on minimal pairs for a preference that hangs on a detail, until the model tells the two cases apart.

The ordinary steps leave such a pair at even odds. The model has to learn to look at the detail, which takes the
attention weights, both cases in every batch, and some fifty steps.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from random import Random
from statistics import fmean

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, score
from backseat_shared.protocol.calls import target_of
from backseat_trainer.augment.minimal_pairs import cue_words, minimal_pairs
from backseat_trainer.augment.perturb import (
    paraphrase,
    shuffle_checkboxes,
    shuffle_options,
    swap_opening,
    tick_unrelated_box,
)
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import Batch
from backseat_trainer.engine.fit import constant, fit
from backseat_trainer.engine.optimiser import Optimiser

LEARNING_RATE = 1e-3
PAIRS, ROUNDS, CHECKED = 16, 6, 4
TOLD_APART = 0.8
"""Training stops once the less likely reply of a pair has this probability, on average over the checked pairs."""


def _draw_pairs(examples: Sequence[Example], tasks: Sequence[str], rng: Random) -> Iterator[list[Sample]]:
    conditional = [each for each in examples if each.target and minimal_pairs(each.target, each, rng)]
    for number, example in enumerate(islice(cycle(conditional), PAIRS)):
        assert example.target is not None
        if pairs := minimal_pairs(paraphrase(example.target, rng), example, rng):
            pair, seed, cues = rng.choice(pairs), rng.random(), cue_words(example.lessons)
            varied = [swap_opening(each, tasks, Random(seed), cues) for each in pair] if number % 2 else pair
            used = {target_of(call) for each in pair for call in each.calls}
            varied = [tick_unrelated_box(each, used, Random(seed)) if rng.getrandbits(1) else each for each in varied]
            yield [shuffle_checkboxes(shuffle_options(each, Random(seed)), Random(seed)) for each in varied]


@torch.no_grad()
def _tells_apart(model: LocalModel, pairs: Sequence[Sequence[Prepared]]) -> bool:
    return fmean(min(score(model, each).sum().exp().item() for each in pair) for pair in pairs) >= TOLD_APART


def train_pairs(
    model: LocalModel,
    prepare: Preparer,
    examples: Sequence[Example],
    replay: Iterator[Sample],
    tasks: Sequence[str],
    rng: Random,
    pause: Callable[[], None],
    caution: float = 1.0,
) -> None:
    pairs = [*_draw_pairs(examples, tasks, rng)]

    def batches() -> Iterator[Batch]:
        for _ in range(ROUNDS):
            checked = [pair for pair in map(prepare.usable, pairs[:CHECKED]) if pair]
            if not checked or _tells_apart(model, checked):
                return
            for pair in pairs:
                pause()
                yield Batch(prepare.usable(pair), prepare.usable([*islice(replay, 1)]))

    fit(Optimiser(model, pause=pause), batches(), constant(LEARNING_RATE * caution))
