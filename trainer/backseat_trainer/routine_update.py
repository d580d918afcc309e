"""The update from a batch of routine practice, in which the routine is both reward and teacher.

    L = w_evaluative * L_GRPO + w_directive * L_directive + w_shown * L_shown + w_kl * KL(starter || new)

The routine's step is the supervised target on its own states and on those that the model reached (DAgger), and the hint
of the directive term where the model did something else. It also shares out the blame: a turn that did the routine's
step is never punished for its episode, and another only from its first token that differs. Drills teach
the same steps under other tasks.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice, repeat
from math import log
from random import Random

from sqlalchemy.exc import NoResultFound

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared
from backseat_shared.prompt.hints import Hint
from backseat_shared.store.store import Store
from backseat_shared.tables import Group, Turn
from backseat_trainer import grpo
from backseat_trainer.augment.redesign import redesigned
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import AnchorItem, Batch, OnPolicyItem, PolicyGradientItem
from backseat_trainer.engine.fit import fit, hold_then_decay
from backseat_trainer.engine.mining import KNOWN, Miner
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.engine.whitening import Whiteners
from backseat_trainer.objectives.credit import first_difference
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online._page_anchors import Anchors, PageAnchors, no_page_anchors
from backseat_trainer.online.browser_turns import BrowserTurns

LEARNING_RATE = 1e-3
"""At a quarter of this it learned half as much of a form, and at 2.5 times this no more."""
DRAWS_PER_CALL, MOST_DRAWS = 4, 48
"""After one pass, an update draws so often for each call of the routine, and mostly what it still gets wrong."""
TASKS_PER_DRAW, _NEAR_MISSES_PER_DRAW = 3, 2
DRILL_WEIGHT = 4
"""For each of a drill's calls, against a state's 1. A drill has new tasks at each draw, and a state has not."""
REHEARSED = 24
EARLIER_GROUPS, EARLIER_STATES = 40, 4
"""An update replays so many states, drawn from so many of the newest groups that were learned before."""
MOST_ANCHORS, STEPS_PER_ANCHOR = 12, 2
IN_EXAM = 5

Item = Prepared | OnPolicyItem


@dataclass(frozen=True)
class _State:
    """A state with the routine's step for it, and each turn that was made there."""

    sample: Sample
    turns: list[Turn]


def _states_of(store: Store, group: Group, screenshots: int) -> list[_State]:
    """Returns the group's states, the routine's own first. Its tries begin alike, so most are reached several times."""
    states: dict[str, _State] = {}
    for turn_id, calls in group.targets.items():
        with contextlib.suppress(NoResultFound):  # pruned since
            turn, context = store.turn_in_context(turn_id, screenshots)
            key = repr([[each.calls for each in context.history], context.observation.url, calls])
            states.setdefault(key, _State(Sample(context, calls), [])).turns.append(turn)
    return [*states.values()]


def _is_known(state: _State) -> bool:
    """Tells whether every try did the routine's step there, and was so sure of it that mining would take no step."""
    tries = [each for each in state.turns if each.token_ids]
    return bool(tries) and all(e.calls == state.sample.calls and sum(e.logprobs) >= log(KNOWN) for e in tries)


def _reworded(state: _State, group: Group) -> Iterator[list[Sample]]:
    """Yields the state under its other tasks, a few at a time. Each lot has near misses, if there are any."""
    own = (each for each in group.rewordings if each.turn_id == state.turns[0].id)
    samples = [Sample(replace(state.sample.context, task=each.task), each.calls) for each in own]
    misses, others = ([e for e in samples if (e.calls[0].name == "give_up") == kind] for kind in (True, False))
    missing = cycle(misses)
    for start in range(0, len(others), TASKS_PER_DRAW):
        yield [*others[start : start + TASKS_PER_DRAW], *islice(missing, min(len(misses), _NEAR_MISSES_PER_DRAW))]


def _with_blame_shared(item: PolicyGradientItem, right: Prepared | None) -> PolicyGradientItem | None:
    if right is None or item.advantages_C[0] > 0:
        return item
    start = first_difference(item.prepared.chosen_C.tolist(), right.chosen_C.tolist())
    advantages_C = item.advantages_C.clone()
    advantages_C[:start] = 0
    return replace(item, advantages_C=advantages_C) if advantages_C.any() else None


@dataclass(frozen=True)
class Drill:
    """One step of the routine under other tasks, on the pages of all the batch's runs."""

    calls: int
    lots: Iterator[list[Prepared]]
    """Without end. A lot shares one page, and is prepared when it is drawn."""
    anchors: Anchors = field(default_factory=lambda: repeat(()))
    """They are on one of those pages. A lot that takes a step has the next of them beside it."""


@dataclass(frozen=True)
class RoutinePlan:
    states: Sequence[Sequence[Item]]
    """The items of each state. They go through the model together, and share its prompt."""
    older: Sequence[Prepared]
    anchors: Sequence[AnchorItem]
    unseen: Sequence[Prepared]
    """The routine's steps in the batch's check, on which nothing trains. The gate scores these."""
    drills: Sequence[Drill] = ()
    interfered: Sequence[Prepared] = ()
    """Rehearsal samples that earlier updates have harmed."""


@dataclass(frozen=True)
class RoutinePlanner:
    """Plans such updates. The adapter in use must be the one that the update begins from."""

    model: LocalModel
    prepare: Preparer
    prompt_tokens: int
    screenshots: int
    method: Method
    anchors: Callable[[int, Random], list[AnchorItem]]
    pause: Callable[[], None]
    page_anchors: PageAnchors = no_page_anchors

    def _prepared(self, state: _State) -> Prepared | None:
        self.pause()
        return next(iter(self.prepare.usable([state.sample])), None)

    def _directed(self, state: _State, rng: Random) -> Iterator[OnPolicyItem]:
        """Distils on each different wrong reply. The teacher reads the routine's calls as lessons, if they help it."""
        hints, turns = [Hint(call=each) for each in state.sample.calls], BrowserTurns(self.model, self.prompt_tokens)
        wrong = {repr(e.token_ids): e for e in state.turns if e.token_ids and e.calls != state.sample.calls}
        is_helped = False
        with contextlib.suppress(OutsideGrammar):
            is_helped = bool(wrong) and turns.helps(hints, state.sample)
        for turn in wrong.values() if is_helped else ():
            self.pause()
            with contextlib.suppress(OutsideGrammar):
                yield None, turns.directed_by(turn, state.sample.context, [hints], self.method, rng)

    def _items_of(self, store: Store, group: Group, rng: Random) -> Iterator[list[Item]]:
        """Prepares one state at a time, while the frozen layers' output for its page is in the cache."""
        method, states = self.method, _states_of(store, group, self.screenshots)
        is_graded = method.evaluative and len(group.rewards) > 1
        graded = {own[0].id: own for own in grpo.distinct_turns(store, [group])} if is_graded else {}
        for state in states:
            own = [graded.pop(each.id) for each in state.turns if each.id in graded]
            if _is_known(state):
                continue
            right = self._prepared(state) if method.shown or own else None
            items: list[Item] = [right] if right and method.shown else []
            tries = grpo._items_of(self.model, store, own, self.pause)
            items += [(each, None) for item in tries if (each := _with_blame_shared(item, right))]
            yield [*items, *(self._directed(state, rng) if method.directive else ())]
        for item in grpo._items_of(self.model, store, graded.values(), self.pause):
            yield [(item, None)]

    def _drills(self, store: Store, groups: Sequence[Group], rng: Random) -> Iterator[Drill]:
        steps: dict[tuple[str, int], list[list[Sample]]] = {}
        for group in groups if self.method.shown else ():
            for at, state in enumerate(_states_of(store, group, self.screenshots)):
                steps.setdefault((group.subject, at), []).extend(_reworded(state, group))
        for lots in filter(None, steps.values()):
            rng.shuffle(lots)  # a drill may get few draws, which would otherwise all be on the first run's page
            prepared = (self.prepare.usable(redesigned(each, rng)) for each in cycle(lots))
            calls = min(len(each.calls) for each in lots[0][:TASKS_PER_DRAW])
            yield Drill(calls, prepared, self.page_anchors(lots[0][0].context, rng))

    def _earlier(self, store: Store, groups: Sequence[Group], rng: Random) -> list[Prepared]:
        chosen = rng.sample(groups[-EARLIER_GROUPS:], min(len(groups), EARLIER_STATES)) if self.method.shown else []
        states = [rng.choice(own) for each in chosen if (own := _states_of(store, each, self.screenshots))]
        return [*filter(None, map(self._prepared, states))]

    def plan(
        self,
        store: Store,
        groups: Sequence[Group],
        earlier: Sequence[Group],
        older: Sequence[Sample],
        rng: Random,
    ) -> RoutinePlan:
        """`earlier` are groups that the adapter has learned, and `older` the user's and shipped turns to replay."""
        states = [own for each in groups if not each.is_check for own in self._items_of(store, each, rng) if own]
        if not states:
            return RoutinePlan([], [], [], [])
        checked = [own for each in groups if each.is_check for own in _states_of(store, each, self.screenshots)]
        unseen = [*islice(filter(None, map(self._prepared, checked)), IN_EXAM)]
        states += [[each] for each in self._earlier(store, earlier, rng)]
        anchors, drills = self.anchors(min(len(states), MOST_ANCHORS), rng), [*self._drills(store, groups, rng)]
        return RoutinePlan(states, self.prepare.usable(older), anchors, unseen, drills)


def train(
    model: LocalModel,
    plan: RoutinePlan,
    method: Method,
    rng: Random,
    pause: Callable[[], None],
    whiteners: Whiteners | None = None,
) -> list[float]:
    """Runs the update on the adapter in place, and returns the losses.

    Each step replays an older sample and an interfered one, and every other step takes an anchor on a rehearsal sample.
    """
    anchors, older = cycle(plan.anchors), cycle(rng.sample(plan.older, len(plan.older)))
    sources = [*(repeat(each) for each in plan.states), *(each.lots for each in plan.drills)]
    on_page = [*(repeat(()) for _ in plan.states), *(each.anchors for each in plan.drills)]
    miner = Miner(model, [1.0] * len(plan.states) + [DRILL_WEIGHT * each.calls for each in plan.drills], rng)
    again = DRAWS_PER_CALL * sum(each.calls for each in plan.drills) or len(plan.states)
    draws = len(sources) + min(again, MOST_DRAWS)

    def left_to_learn(index: int) -> Sequence[Item | AnchorItem]:
        pause()
        state: list[Item] = [*next(sources[index])]
        if not (targets := [each for each in state if isinstance(each, Prepared)]):
            return state
        lot = miner.lot(index, targets, on_page[index])
        return [*lot, *(each for each in state if not isinstance(each, Prepared))] if lot else []

    def batches() -> Iterator[Batch]:
        is_anchored, interfered = cycle(each == 0 for each in range(STEPS_PER_ANCHOR)), cycle(plan.interfered)
        for items in miner.steps(map(left_to_learn, miner.draws()), draws):
            if items:
                yield Batch([*items, *islice(anchors, next(is_anchored))], [*islice(older, 1), *islice(interfered, 1)])
            else:
                yield Batch()

    optimiser = Optimiser(model, method=method, pause=pause, whiteners=whiteners)
    return fit(optimiser, batches(), hold_then_decay(LEARNING_RATE * miner.rate_scale, draws))
