"""One online update: the corrections among their counter-examples, the model's own replies, and older data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, islice
from math import ceil
from random import Random

from backseat_shared.lessons.grounding import peers_of
from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared
from backseat_trainer.augment.counterexamples import counter_examples
from backseat_trainer.augment.minimal_pairs import cue_words, minimal_pairs
from backseat_trainer.augment.perturb import (
    after_the_choice,
    boxes_reordered,
    paraphrased,
    recopied,
    relabelled,
    reordered,
    reworded,
)
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.optimiser import Optimiser, Own
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.repair import mend
from backseat_trainer.online.train_pairs import drill

LEARNING_RATE = 1.5e-3
UPDATED = "mlp"
"""The attention weights, which find and copy names, stay as the warm start left them. A preference holds better so."""
STEPS = 20
STEPS_PER_EXTRA_SAMPLE = 4
REPLAYED = 60
CHECKED_VARIATIONS = 2
"""Of each earlier correction, at the end of an update."""
REWORDED_SHARE, PICKED_SHARE = 0.6, 0.3
GENTLE = 0.25
"""Of the learning rate, for an update with no correction in it."""


@dataclass(frozen=True)
class Plan:
    corrections: Sequence[Example] = ()
    """Each has a target, and is trained in many variations."""
    allowed: Sequence[Sample] = ()
    """Trained as they are."""
    own: Sequence[Own] = ()
    older: Sequence[Sample | Example] = ()
    """An example is an earlier correction, and is replayed in a new variation each time."""
    rehearsal: Sequence[Sample] = ()
    method: Method = field(default_factory=Method)
    caution: float = 1.0
    """Scales the learning rate."""


def _varied(example: Example, lap: int, turn: int, tasks: Sequence[str], rng: Random) -> list[Sample]:
    """The target, a counter-example, and at times the turn after the user's own pick. Lap 0 varies nothing."""
    shown, taught = example.target, example.taught
    assert shown is not None
    shown = paraphrased(shown, rng) if lap else shown
    if lap and rng.random() < REWORDED_SHARE:
        shown = reworded(shown, tasks, rng, keep=cue_words(example.lessons))
    against = counter_examples(shown, taught, example.proposed, rng)
    against += [other for _, other in minimal_pairs(shown, example, rng) if other.calls != shown.calls] * max(
        len(against), 1
    )
    batch = [shown, *([against[turn % len(against)]] if against else [])]
    batch = [boxes_reordered(sample, rng) for sample in batch] if lap else batch
    if lap and any(peers_of(call, shown.context.observation) for call in taught):
        batch = [relabelled(reordered(sample, rng), rng) for sample in batch]
        batch += after_the_choice(rng.choice(batch)) if rng.random() < PICKED_SHARE else []
    return [recopied(sample, tasks, rng) for sample in batch] if lap else batch


def replay_of(plan: Plan, tasks: Sequence[str], rng: Random) -> Iterator[Sample]:
    """The user's and the shipped ones by turns, without end.

    Replayed as it was, a correction would be kept for its one page, and lost for others like it.
    """
    kinds: list[Sequence[Sample | Example]] = [
        rng.sample(plan.rehearsal, min(REPLAYED, len(plan.rehearsal))),
        rng.sample(plan.older, len(plan.older)),
    ]
    for each in chain.from_iterable(zip(*map(cycle, filter(None, kinds)), strict=False)):
        yield rng.choice(_varied(each, 1, rng.randrange(1000), tasks, rng)) if isinstance(each, Example) else each


def carry_out(
    model: LocalModel, prepare: Preparer, plan: Plan, rng: Random, pause: Callable[[], None] = lambda: None
) -> list[float]:
    """Changes the adapter in place, and returns the losses of its main steps.

    A step takes a correction, a replayed sample, and by turns some of the rest.
    """
    corrections = plan.corrections if plan.method.shown else ()
    others: list[Prepared | Own] = [*plan.own, *prepare.usable(plan.allowed if plan.method.shown else ())]
    extra = len(plan.corrections) + len(plan.allowed) - 1
    steps = STEPS + STEPS_PER_EXTRA_SAMPLE * extra if plan.corrections or plan.allowed else max(STEPS // 2, 1)
    rate = LEARNING_RATE * plan.caution * (1 if plan.corrections or plan.allowed else GENTLE)
    tasks, first_turn = [sample.context.task for sample in plan.rehearsal], rng.randrange(1000)
    replay, rest = replay_of(plan, tasks, rng), cycle(others)
    optimiser = Optimiser(model, UPDATED, plan.method, pause)
    batches, losses = [], []
    for step in range(steps):
        pause()
        batch: list[Prepared | Own] = []
        if corrections:
            lap, index = divmod(step, len(corrections))
            batch += prepare.usable(_varied(corrections[index], lap, first_turn + lap, tasks, rng))
        if step % 2 == 0 or not corrections:
            batch += islice(rest, ceil(2 * len(others) / steps))
        replayed = prepare.usable([*islice(replay, 1)])
        if batch:
            losses.append(optimiser.step(batch, rate * min(1, 2 * (1 - step / steps)), replayed))
            batches.append(batch)
    drill(model, prepare, corrections, replay, tasks, rng, pause, plan.caution)
    earlier = [
        sample
        for each in plan.older
        if isinstance(each, Example)
        for turn in range(first_turn, first_turn + CHECKED_VARIATIONS)
        for sample in _varied(each, 1, turn, tasks, rng)
    ]
    optimiser = Optimiser(model, UPDATED, plan.method, pause)
    mend(optimiser, model, prepare, plan.rehearsal, cycle(batches[::-1]), pause, earlier)
    return losses


def train_on(
    model: LocalModel,
    prepare: Preparer,
    new: Sequence[Sample],
    older: Sequence[Sample],
    rehearsal: Sequence[Sample],
    rng: Random,
) -> None:
    """An update from shown samples alone."""
    corrections = [Example("", each.context, each) for each in map(prepare.completed, new)]
    carry_out(model, prepare, Plan(corrections, older=[*map(prepare.completed, older)], rehearsal=rehearsal), rng)
