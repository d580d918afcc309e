"""From the new examples and the older ones to the plan of an update, and the exam that its result must pass."""

import contextlib
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from random import Random

from backseat_shared.lessons.similarity import pages_alike, same_kind
from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Augment
from backseat_shared.sites import site_of
from backseat_trainer.augment.counterexamples import with_lessons
from backseat_trainer.data.examples import Example, example_of
from backseat_trainer.data.index import Entry, TurnIndex
from backseat_trainer.data.replay import HELD_OUT_FILE, shipped_rehearsal
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import OnPolicyItem
from backseat_trainer.engine.gate import EvalSet
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.browser_turns import BrowserTurns
from backseat_trainer.online.train import Plan

log = logging.getLogger(__name__)

SIBLINGS, OLDER_PER_UPDATE, USERS_IN_EXAM, SHIPPED_IN_EXAM = 3, 6, 6, 16
LOOKED_AT = 20
"""Of the older turns, the newest so many are considered for an update, and as many others at random."""


def _are_siblings(one: Example, other: Example) -> bool:
    mine, theirs = one.context, other.context
    alike = site_of(mine.observation.url) == site_of(theirs.observation.url) and pages_alike(
        mine.observation, theirs.observation
    )
    return alike and same_kind(mine.task, mine.observation, theirs.task, theirs.observation)


def one_of_each_first(examples: Sequence[Example], corrections: Collection[str]) -> list[Example]:
    """One correction of each kind leads, so that a kind which took many cannot crowd the others out of replay."""
    leading: dict[str, Example] = {}
    for each in examples:
        if each.id in corrections and not any(_are_siblings(each, other) for other in leading.values()):
            leading[each.id] = each
    return [*leading.values(), *(each for each in examples if each.id not in leading)]


def _up_to_date(example: Example) -> Example:
    """As the user would have it now, by the lessons that came after it."""
    newer = [each for each in example.lessons if example.created_at and each.created_at > example.created_at]
    return replace(example, target=with_lessons(example.target, newer)) if example.target else example


def _is_outdated(example: Example) -> bool:
    return _up_to_date(example).target != example.target


class Planner:
    """The adapter in use must be the one that the update begins from."""

    def __init__(
        self,
        model: LocalModel,
        prompt_tokens: int,
        method: Method,
        pause: Callable[[], None],
        augment: Augment = "rules",
    ) -> None:
        self._augment = augment
        self._method, self._pause, self._turns = method, pause, BrowserTurns(model, prompt_tokens)
        self._rehearsal, self._shipped = shipped_rehearsal(), shipped_rehearsal(HELD_OUT_FILE)
        self.prepare = Preparer(model, prompt_tokens, kept=[*self._rehearsal, *self._shipped])
        self._finished: dict[str, Sample | None] = {}

    def _with_target(self, example: Example) -> Example:
        """Whole, and one that the model can give; or with none."""
        self._pause()
        if example.id not in self._finished:
            target = (self._turns.answered(example) if self._method.directive else example).target
            try:
                self._finished[example.id] = target and self.prepare.completed(target)
                if target:
                    self.prepare(target)
            except OutsideGrammar:
                log.warning("Trainer: skipped a step that this model cannot make, such as a click on a bare point.")
                self._finished[example.id] = None
        return replace(example, target=self._finished[example.id])

    def _own(self, example: Example, recent: Collection[str | None], rng: Random) -> list[OnPolicyItem]:
        attempt, graded, directed = example.attempt, None, None
        if attempt is None or attempt.turn.adapter not in recent:
            return []
        self._pause()
        with contextlib.suppress(OutsideGrammar):
            if self._method.evaluative and attempt.advantage:
                graded = self._turns.graded(attempt, example.target.calls if example.target else ())
        with contextlib.suppress(OutsideGrammar):
            if self._method.directive and example.hints:
                directed = self._turns.directed(attempt, example.hints, self._method, rng)
        return [(graded, directed)] if graded or directed else []

    def _ready(self, examples: Sequence[Example]) -> list[Example]:
        return [_up_to_date(each) for each in map(self._with_target, examples) if each.target]

    def _targets(self, examples: Sequence[Example]) -> list[Sample]:
        return [each.target for each in self._ready(examples) if each.target]

    def plan(
        self,
        experience: TurnIndex,
        new: Sequence[Entry],
        older: Sequence[Entry],
        recent: Collection[str | None],
        rng: Random,
    ) -> tuple[Plan, EvalSet, list[str]]:
        """`recent` are the adapters whose replies are on-policy. Also returns the ids of the turns that it uses."""
        corrections, allowed, own, used = [], [], [], []
        for entry in new:
            example = example_of(experience, entry.id)
            if _is_outdated(example) and not entry.is_correction:
                continue
            has_news = entry.is_correction or entry.is_example or bool(example.hints)
            ready = self._ready([example]) if has_news else []
            attempts = [] if _is_outdated(example) else self._own(ready[0] if ready else example, recent, rng)
            own += attempts
            corrections += [] if entry.is_example else ready
            allowed += ready if entry.is_example else []
            used += [entry.id] if ready or attempts else []
        if not used:
            return Plan(), EvalSet([], [], []), []
        plan, exam = self.plan_replay(experience, older, rng, corrections)
        corrected = self.prepare.usable(self._targets([*corrections, *allowed]))
        return replace(plan, allowed=self._targets(allowed), own=own), replace(exam, corrected=corrected), used

    def plan_replay(
        self, experience: TurnIndex, older: Sequence[Entry], rng: Random, corrections: Sequence[Example] = ()
    ) -> tuple[Plan, EvalSet]:
        """What an update replays, and what it must not forget."""
        older = [each for each in older if each.is_correction or each.is_example]
        some = [*rng.sample(older[:-LOOKED_AT], min(LOOKED_AT, len(older[:-LOOKED_AT]))), *older[-LOOKED_AT:]]
        earlier = {each: example_of(experience, each.id) for each in some}
        shown = [example for entry, example in earlier.items() if entry.is_correction]
        siblings = [each for each in shown if any(_are_siblings(each, other) for other in corrections)][-SIBLINGS:]
        left_out = {*experience.contradicted, *(each.id for each in siblings)}
        standing = [
            each
            for entry, each in earlier.items()
            if each.id not in left_out and (entry.is_correction or not _is_outdated(each))
        ]
        varied = {each.id for each in shown}
        standing = one_of_each_first(rng.sample(standing, len(standing)), varied)
        held_out = [
            example_of(experience, each.id)
            for each in [e for e in experience.entries if e.is_held_out][-USERS_IN_EXAM:]
        ]
        users = [*(each for each in held_out if not _is_outdated(each)), *standing[OLDER_PER_UPDATE:]][:USERS_IN_EXAM]

        focus = [*corrections, *self._ready(siblings)]
        replayed = [
            each if each.id in varied else each.target
            for each in self._ready(standing[:OLDER_PER_UPDATE])
            if each.target
        ]
        exam = EvalSet(
            [], self.prepare.usable(self._shipped[:SHIPPED_IN_EXAM]), self.prepare.usable(self._targets(users))
        )
        return Plan(focus, older=replayed, rehearsal=self._rehearsal, method=self._method, augment=self._augment), exam

    around = plan_replay  # deprecated
