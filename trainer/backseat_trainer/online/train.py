"""OpenClaw-RL's online update (arXiv 2603.10165). `backseat train` runs it, as does `backseat up`.

    L = w_evaluative * L_evaluative + w_directive * L_directive + w_shown * L_shown + w_kl * KL

The first two terms are the paper's. We depart from it in four ways:
- An action that the user showed is a supervised target, trained among its augmentations.
- Each step replays one older sample.
- Under `generic`, a KL term holds the rest still. Otherwise `train_pairs.py` trains on minimal pairs if there are rules
  for them, and `repair.py` trains back what the update broke.
- The result serves only if it passes the gate.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, islice
from math import ceil
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared
from backseat_shared.settings import Augment
from backseat_trainer.augment.pipeline import augment_correction
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import AnchorItem, Batch, OnPolicyItem
from backseat_trainer.engine.fit import fit, hold_then_decay
from backseat_trainer.engine.mining import Miner
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.engine.whitening import Whiteners
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online._page_anchors import PageAnchors, no_page_anchors
from backseat_trainer.online.repair import repair
from backseat_trainer.online.train_pairs import train_pairs

LEARNING_RATE = 1.5e-3
UPDATED = "mlp"
"""The main steps train only the MLP weights. A preference holds better if attention, which copies names, is fixed."""
STEPS = 20
PAGES_MODEL_STEPS = 2
"""The pages model takes so many times the steps, on all weights. With the MLP's alone it did not learn a choice."""
STEPS_PER_EXTRA_SAMPLE = 4
REPLAYED = 60
CHECKED_VARIATIONS = 2
"""How many augmentations of each earlier correction `repair` checks at the end of an update."""
GENERIC_RATE, GENERIC_STEPS, STEPS_PER_EXTRA_CORRECTION = 1e-3, 24, 12
ALLOWED_STEPS, OWN_PER_STEP = 3, 4
GENTLE = 0.25
"""The learning-rate scale for an update with no supervised target in it."""


@dataclass(frozen=True)
class Plan:
    corrections: Sequence[Example] = ()
    """Examples that have a target, which is trained in many augmentations."""
    allowed: Sequence[Sample] = ()
    """Supervised targets that get a few steps each. Only `generic` varies them."""
    own: Sequence[OnPolicyItem] = ()
    older: Sequence[Sample | Example] = ()
    """The user's turns to replay. An `Example` is an earlier correction, and is augmented anew each time."""
    rehearsal: Sequence[Sample] = ()
    method: Method = field(default_factory=Method)
    caution: float = 1.0
    """The learning-rate scale."""
    augment: Augment = "rules"
    held: Sequence[AnchorItem] = ()
    """The parent's replies on the corrections' own pages and like ones, where no lesson applies."""
    anchors: Sequence[AnchorItem] = ()
    """The starter's replies on rehearsal samples. Only `generic` uses these, the `held` and the `whiteners`."""
    whiteners: Whiteners = field(default_factory=dict)
    page_anchors: PageAnchors = no_page_anchors
    """Only for the steps of a showing. A lone correction may be a habit, which is meant to hold under any task."""
    interfered: Sequence[Prepared] = ()
    """Rehearsal samples that earlier updates have harmed. Each step of a showing replays one more, from these."""


def replay_stream(plan: Plan, tasks: Sequence[str], rng: Random) -> Iterator[Sample]:
    """Yields older samples without end, the user's and the shipped ones by turns.

    Replayed as it was, a correction would be kept for its one page, and lost for others like it.
    """
    kinds: list[Sequence[Sample | Example]] = [
        rng.sample(plan.rehearsal, min(REPLAYED, len(plan.rehearsal))),
        rng.sample(plan.older, len(plan.older)),
    ]
    for each in chain.from_iterable(zip(*map(cycle, filter(None, kinds)), strict=False)):
        if isinstance(each, Example):
            yield rng.choice(augment_correction(each, plan.augment, 1, rng.randrange(1000), tasks, rng))
        else:
            yield each


def _run_generic_update(
    model: LocalModel, prepare: Preparer, plan: Plan, rng: Random, pause: Callable[[], None]
) -> list[float]:
    """A draw takes a variation of a target, and by turns the model's own replies and what is to stay as it is."""
    tasks, count = [sample.context.task for sample in plan.rehearsal], len(plan.corrections)
    focus, shares = list[Example](), list[float]()
    if plan.method.shown:
        focus = [*plan.corrections, *(Example("", each.context, each) for each in plan.allowed)]
        shares = [(GENERIC_STEPS + STEPS_PER_EXTRA_CORRECTION * (count - 1)) / count for _ in plan.corrections]
        shares += [ALLOWED_STEPS] * len(plan.allowed)
    own = [plan.own[start : start + OWN_PER_STEP] for start in range(0, len(plan.own), OWN_PER_STEP)]
    steps = max(round(sum(shares)), 2 * len(own))
    rate = GENERIC_RATE * plan.caution * (1 if focus else GENTLE)
    replay, laps, miner = replay_stream(plan, tasks, rng), Counter[int](), Miner(model, shares, rng)
    holding = cycle([*chain.from_iterable(zip(plan.anchors, cycle(plan.held)))] or [*plan.anchors, *plan.held])
    on_page = [(plan.page_anchors if each.routine else no_page_anchors)(each.context, rng) for each in focus]

    def lots() -> Iterator[list[Prepared | AnchorItem | OnPolicyItem]]:
        draws = miner.draws()
        for step in range(steps):
            pause()
            items: list[Prepared | AnchorItem | OnPolicyItem] = []
            for index in islice(draws, 1):
                lap, laps[index] = laps[index], laps[index] + 1
                varied = augment_correction(focus[index], "generic", lap, lap, tasks, rng)
                items += miner.lot(index, prepare.usable(varied), on_page[index])
            if step < 2 * len(own) and (step % 2 == 0 or not focus):
                items += own[step // 2 if focus else step % len(own)]
            yield items

    def batches() -> Iterator[Batch]:
        holds, interfered = cycle([0, 1]), cycle(plan.interfered)
        for items in miner.steps(lots(), steps):
            if items:
                replayed = [*prepare.usable([*islice(replay, 1)]), *islice(interfered, 1)]
                yield Batch([*items, *islice(holding, next(holds))], replayed)
            else:
                yield Batch()

    optimiser = Optimiser(model, method=plan.method, pause=pause, whiteners=plan.whiteners)
    return fit(optimiser, batches(), hold_then_decay(rate * miner.rate_scale, steps))


def run_update(
    model: LocalModel, prepare: Preparer, plan: Plan, rng: Random, pause: Callable[[], None] = lambda: None
) -> list[float]:
    """Runs a planned update on the adapter in place, and returns the losses of its main steps.

    A step takes a correction, a replayed sample, and by turns some of the rest.
    """
    if plan.augment == "generic":
        return _run_generic_update(model, prepare, plan, rng, pause)
    corrections = plan.corrections if plan.method.shown else ()
    others: list[Prepared | OnPolicyItem] = [*plan.own, *prepare.usable(plan.allowed if plan.method.shown else ())]
    if targets := len(plan.corrections) + len(plan.allowed):
        steps, rate = STEPS + STEPS_PER_EXTRA_SAMPLE * (targets - 1), LEARNING_RATE * plan.caution
    else:
        steps, rate = max(STEPS // 2, 1), LEARNING_RATE * plan.caution * GENTLE
    steps, updated = (steps * PAGES_MODEL_STEPS, "") if model.foundation else (steps, UPDATED)
    tasks, first_turn = [sample.context.task for sample in plan.rehearsal], rng.randrange(1000)
    replay, rest, trained = replay_stream(plan, tasks, rng), cycle(others), []

    def augmented(example: Example, lap: int, turn: int) -> list[Sample]:
        return augment_correction(example, plan.augment, lap, first_turn + turn, tasks, rng)

    def batches() -> Iterator[Batch]:
        for step in range(steps):
            pause()
            items: list[Prepared | OnPolicyItem] = []
            if corrections:
                lap, index = divmod(step, len(corrections))
                items += prepare.usable(augmented(corrections[index], lap, lap))
            if step % 2 == 0 or not corrections:
                items += islice(rest, ceil(2 * len(others) / steps))
            replayed = prepare.usable([*islice(replay, 1)])
            if items:
                trained.append(items)
            yield Batch(items, replayed if items else ())

    losses = fit(Optimiser(model, updated, plan.method, pause), batches(), hold_then_decay(rate, steps))
    if plan.augment == "rules":
        train_pairs(model, prepare, corrections, replay, tasks, rng, pause, plan.caution)
    older = [each for each in plan.older if isinstance(each, Example)]
    earlier = [sample for each in older for turn in range(CHECKED_VARIATIONS) for sample in augmented(each, 1, turn)]
    optimiser = Optimiser(model, updated, plan.method, pause)
    repair(optimiser, model, prepare, plan.rehearsal, cycle(trained[::-1]), pause, earlier)
    return losses


def train_on(
    model: LocalModel,
    prepare: Preparer,
    new: Sequence[Sample],
    older: Sequence[Sample],
    rehearsal: Sequence[Sample],
    rng: Random,
) -> None:
    """Runs an update on shown samples alone."""
    corrections = [Example("", each.context, each) for each in map(prepare.completed, new)]
    run_update(model, prepare, Plan(corrections, older=[*map(prepare.completed, older)], rehearsal=rehearsal), rng)
