"""Plans an online update from the new and the older examples, and builds the eval set that its result must pass."""

import contextlib
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from platformdirs import user_cache_path

from backseat_shared.lessons.similarity import pages_alike, same_kind
from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared
from backseat_shared.settings import Augment
from backseat_shared.sites import site_of
from backseat_shared.store.adapters import starter
from backseat_trainer.augment.counterexamples import with_lessons
from backseat_trainer.augment.generic import vary
from backseat_trainer.data.examples import Example, example_of
from backseat_trainer.data.index import Entry, TurnIndex
from backseat_trainer.data.replay import HELD_OUT_FILE, shipped_rehearsal
from backseat_trainer.data.samples import Preparer, Sample, cached_tensors
from backseat_trainer.engine.batch import AnchorItem, OnPolicyItem
from backseat_trainer.engine.gate import EvalSet
from backseat_trainer.engine.starter import Starter
from backseat_trainer.engine.whitening import Whitener, Whiteners
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online._interference import Interference
from backseat_trainer.online._page_anchors import PageAnchors, anchors_on, no_page_anchors
from backseat_trainer.online.agreement import try_unacted
from backseat_trainer.online.browser_turns import BrowserTurns
from backseat_trainer.online.labelling import Labeller
from backseat_trainer.online.train import Plan

log = logging.getLogger(__name__)

SIBLINGS, OLDER_PER_UPDATE, USERS_IN_EXAM, SHIPPED_IN_EXAM = 3, 6, 6, 16
VARIED_IN_EXAM, ANCHORS = 6, 32
LOOKED_AT = 20
"""How many of the newest older turns are candidates for replay. As many again are drawn from the rest."""


def _are_siblings(one: Example, other: Example) -> bool:
    """Tells whether two examples are the same kind of task, on like pages of one site."""
    page, other_page = one.context.observation, other.context.observation
    alike = site_of(page.url) == site_of(other_page.url) and pages_alike(page, other_page)
    return alike and same_kind(one.context.task, page, other.context.task, other_page)


def one_of_each_first(examples: Sequence[Example], corrections: Collection[str]) -> list[Example]:
    """Moves one correction of each kind to the front, so that a kind with many cannot crowd the rest out of replay."""
    leading: dict[str, Example] = {}
    for each in examples:
        if each.id in corrections and not any(_are_siblings(each, other) for other in leading.values()):
            leading[each.id] = each
    return [*leading.values(), *(each for each in examples if each.id not in leading)]


def _apply_newer_lessons(example: Example) -> Example:
    """Rewrites an example's target to follow the lessons that came after it."""
    newer = [each for each in example.lessons if example.created_at and each.created_at > example.created_at]
    return replace(example, target=with_lessons(example.target, newer)) if example.target else example


def _is_outdated(example: Example) -> bool:
    return _apply_newer_lessons(example).target != example.target


def _shipped_folder(model: LocalModel, prompt_tokens: int) -> Path | None:
    """Returns where what is computed from the shipped samples is kept. Nothing of the user's goes there."""
    name = f"shipped-{model.revision}-{model.precision}-{prompt_tokens}"
    is_worth_it = model.foundation and model.device.type == "cpu"
    return user_cache_path("backseat", appauthor=False) / name if is_worth_it else None


class Planner:
    """Builds plans and eval sets. The adapter in use must be the one that the update begins from."""

    def __init__(
        self,
        model: LocalModel,
        prompt_tokens: int,
        method: Method,
        pause: Callable[[], None],
        augment: Augment = "auto",
    ) -> None:
        self._augment: Augment = ("generic" if model.foundation else "rules") if augment == "auto" else augment
        self._labeller = Labeller(model, prompt_tokens, pause)
        shipped = starter(model.revision)
        self.starter = Starter(model, shipped.folder if shipped else None)
        self._method, self._pause, self._turns = method, pause, BrowserTurns(model, prompt_tokens)
        self._rehearsal = shipped_rehearsal(revision=model.revision)
        self._shipped = shipped_rehearsal(HELD_OUT_FILE, model.revision)
        kept = [*self._rehearsal, *self._shipped]
        self._kept_folder, self._is_pages_model = _shipped_folder(model, prompt_tokens), bool(model.foundation)
        self.prepare = Preparer(model, prompt_tokens, kept=kept, kept_folder=self._kept_folder)
        on_pages = partial(anchors_on, self.starter, self.prepare, pause)
        self.page_anchors: PageAnchors = on_pages if method.kl and self._is_pages_model else no_page_anchors
        """Only the pages model has been tried with any."""
        watched = self._rehearsal if self._is_pages_model else ()
        self._interference = Interference(model, self.starter, self.prepare, watched, pause)
        self._resolved_targets: dict[str, Sample | None] = {}

    def _resolve_target(self, example: Example) -> Example:
        """Sets the example's complete target, from the teacher if need be, or None if the model cannot give it."""
        self._pause()
        key = repr([example.id, example.hints, example.target and example.target.calls])  # a discard changes these
        if key not in self._resolved_targets:
            target = (self._turns.answered(example) if self._method.directive else example).target
            target = None if self._turns._would_memorise(example) else target
            try:
                self._resolved_targets[key] = self.prepare.completed(target) if target else None
                if target:
                    self.prepare(target)
            except OutsideGrammar:
                log.warning("Trainer: skipped a step that this model cannot make, such as a click on a bare point.")
                self._resolved_targets[key] = None
        return replace(example, target=self._resolved_targets[key])

    def _on_policy_items(self, example: Example, recent: Collection[str | None], rng: Random) -> list[OnPolicyItem]:
        attempt, graded, directed = example.attempt, None, None
        if attempt is None or attempt.turn.adapter not in recent:
            return []
        self._pause()
        with contextlib.suppress(OutsideGrammar):
            if self._method.evaluative and attempt.advantage:
                graded = self._turns.graded(attempt, example.target.calls if example.target else ())
        with contextlib.suppress(OutsideGrammar):
            hints, right = example.hints if self._method.directive else (), example.target
            if hints := [each for each in hints if right is None or self._turns.helps([each], right)]:
                directed = self._turns.directed(attempt, hints, self._method, rng)
        return [(graded, directed)] if graded or directed else []

    def _with_current_targets(self, examples: Sequence[Example]) -> list[Example]:
        return [_apply_newer_lessons(each) for each in map(self._resolve_target, examples) if each.target]

    def _current_targets(self, examples: Sequence[Example]) -> list[Sample]:
        return [each.target for each in self._with_current_targets(examples) if each.target]

    @property
    def _anchored(self) -> range:
        return range(0, len(self._rehearsal), max(len(self._rehearsal) // ANCHORS, 1))

    @cached_property
    def whiteners(self) -> Whiteners:
        """They are of the starter's inputs on rehearsal samples. Only the pages model has been tried with any."""

        def measured() -> dict[str, Any]:
            samples = []
            for at in self._anchored:
                self._pause()
                samples += self.prepare.usable([self._rehearsal[at]])
            return {name: vars(each) for name, each in self.starter.whiteners(samples, self._pause).items()}

        if not self._is_pages_model:
            return {}
        kept = cached_tensors(self._kept_folder, f"whiteners-{len(self._anchored)}", measured)
        return {name: Whitener(**each) for name, each in kept.items()}

    def anchors(self, count: int, rng: Random) -> list[AnchorItem]:
        """Draws rehearsal samples for the KL term, from few enough that the starter's side is soon all known."""
        among = self._anchored if self._method.kl else range(0)
        chosen = rng.sample(among, min(count, len(among)))
        return self.starter.anchor({at: each for at in chosen for each in self.prepare.usable([self._rehearsal[at]])})

    def rehearsed(self, count: int, rng: Random) -> list[Sample]:
        """Draws rehearsal samples to replay."""
        return rng.sample(self._rehearsal, min(count, len(self._rehearsal)))

    def _interfered(self, rng: Random) -> list[Prepared]:
        """Returns the rehearsal samples that have suffered most, shuffled. Only the pages model has been tried so."""
        worst = self._interference.worst()
        return self.prepare.usable(rng.sample(worst, len(worst)))

    def _variations(self, examples: Sequence[Example], rng: Random) -> list[Prepared]:
        tasks, drawn = [each.context.task for each in self._rehearsal], islice(cycle(examples), VARIED_IN_EXAM)
        varied = [vary(each, tasks, rng) for each in drawn] if self._augment == "generic" else []
        return self.prepare.usable([each for each in varied if all(each != own.target for own in examples)])

    def plan(
        self,
        experience: TurnIndex,
        new: Sequence[Entry],
        older: Sequence[Entry],
        recent: Collection[str | None],
        rng: Random,
    ) -> tuple[Plan, EvalSet, list[str]]:
        """Returns the plan, its eval set and the ids of the turns used. Replies of `recent` adapters are on-policy."""
        corrections, allowed, own, used, known = [], [], [], [], []
        for entry in new:
            example = example_of(experience, entry.id)
            is_outdated = _is_outdated(example)
            if is_outdated and not entry.is_correction:
                continue
            has_news = entry.is_correction or entry.is_example or bool(example.hints)
            ready = self._with_current_targets([example]) if has_news else []
            example = ready[0] if ready else example
            attempts = [] if is_outdated else self._on_policy_items(example, recent, rng)
            if self._augment == "generic" and ready and example.target and not (attempts or example.target.open_ended):
                tried = try_unacted(self._turns, example.target, self._method, rng)
                if tried.is_known and entry.is_example:
                    known.append(entry.id)
                    continue
                attempts = tried.items
            own += attempts
            if entry.is_example:
                allowed += ready
            else:
                corrections += ready
            if ready or attempts:
                used.append(entry.id)
            elif example.routine and entry.is_correction:  # its calls may be in another turn's target
                known.append(entry.id)
        if not used:  # the lineage must still list what is known, or each start would sample it again
            return Plan(augment=self._augment), EvalSet([], [], []), known
        plan, eval_set = self.plan_replay(experience, older, rng, corrections)
        corrected = self.prepare.usable(self._current_targets([*corrections, *allowed]))
        plan = replace(plan, allowed=self._current_targets(allowed), own=own)
        if self._augment == "generic":
            labels = self._labeller.label(experience, corrections, [*used, *(each.id for each in older)], rng)
            plan = replace(plan, allowed=[*plan.allowed, *labels.targets], held=labels.held if self._method.kl else [])
            plan = replace(plan, anchors=self.anchors(ANCHORS // 4, rng), whiteners=self.whiteners)
            interfered = self._interfered(rng) if any(each.routine for each in corrections) else ()
            plan = replace(plan, page_anchors=self.page_anchors, interfered=interfered)
            used += labels.turn_ids
        exam = replace(eval_set, corrected=corrected, varied=self._variations(corrections, rng))
        return plan, exam, [*dict.fromkeys([*used, *known])]

    def plan_replay(
        self, experience: TurnIndex, older: Sequence[Entry], rng: Random, corrections: Sequence[Example] = ()
    ) -> tuple[Plan, EvalSet]:
        """Chooses what an update replays, and the eval set of what it must not forget."""
        older = [each for each in older if each.is_correction or each.is_example]
        oldest, newest = older[:-LOOKED_AT], older[-LOOKED_AT:]
        candidates = [*rng.sample(oldest, min(LOOKED_AT, len(oldest))), *newest]
        earlier = {each: example_of(experience, each.id) for each in candidates}
        shown = [example for entry, example in earlier.items() if entry.is_correction]
        siblings = [each for each in shown if any(_are_siblings(each, other) for other in corrections)][-SIBLINGS:]
        left_out = {*experience.contradicted, *(each.id for each in siblings)}
        shown_ids = {each.id for each in shown}
        kept = [each for each in earlier.values() if each.id not in left_out]
        standing = [each for each in kept if each.id in shown_ids or not _is_outdated(each)]
        standing = one_of_each_first(rng.sample(standing, len(standing)), shown_ids)
        held_out_ids = [each.id for each in experience.entries if each.is_held_out][-USERS_IN_EXAM:]
        held_out = [example_of(experience, each) for each in held_out_ids]
        users = [*(each for each in held_out if not _is_outdated(each)), *standing[OLDER_PER_UPDATE:]][:USERS_IN_EXAM]

        focus = [*corrections, *self._with_current_targets(siblings)]
        ready = self._with_current_targets(standing[:OLDER_PER_UPDATE])
        replayed = [each if each.id in shown_ids else each.target for each in ready if each.target]
        plan = Plan(focus, older=replayed, rehearsal=self._rehearsal, method=self._method, augment=self._augment)
        shipped = self.prepare.usable(self._shipped[:SHIPPED_IN_EXAM])
        return plan, EvalSet([], shipped, self.prepare.usable(self._current_targets(users)))

    around = plan_replay  # deprecated
