"""The trainer: finds what the newest adapter has not learned, trains on it, and publishes what passes the gate."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_shared.store.adapters import pinned, publish, refuse
from backseat_shared.store.store import Store
from backseat_shared.store.tables import GroupState, Lineage
from backseat_trainer import grpo
from backseat_trainer.agenda import Agenda
from backseat_trainer.ancestry import Ancestry
from backseat_trainer.gate import marks_of, verdict_on
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.planning import Planner
from backseat_trainer.update import carry_out, replay_of

log = logging.getLogger(__name__)

CAUTION = 0.5
"""Of the learning rate, at the second try."""
BEST_IN_EXAM = 6


class Trainer:
    """Keeps no state that matters: what is new is whatever the adapters' lineage does not list."""

    def __init__(
        self, model: LocalModel, store: Store, prompt_tokens: int, screenshots: int = 1, method: Method | None = None
    ) -> None:
        self._model, self._store, self._screenshots = model, store, screenshots
        self._planner = Planner(model, prompt_tokens, method or Method(), store.activity.give_way)
        self._set_aside: set[str] = set()

    def agenda(self) -> Agenda:
        return Agenda(self._store, self._model.name, self._model.revision, self._screenshots, self._set_aside)

    def update(self) -> bool:
        """Learns from the oldest few new turns, without waiting for more. False if there was nothing to do."""
        agenda = self.agenda()
        if not agenda.has_work:
            return False
        model, ancestry, started = self._model, agenda.ancestry, time.monotonic()
        base, new = ancestry.base, agenda.new
        tries = max((ancestry.refusals[each.id] for each in new), default=0)
        rng = Random(f"{[each.id for each in new]}{tries}")
        model.use(model.read_adapter(base.folder if base else None))
        plan, exam, used = self._planner.plan(agenda.experience, new, agenda.older, ancestry.recent, rng)
        self._set_aside.update({each.id for each in new} - {*used})
        lineage = self._lineage(ancestry, used)
        reason = f"The same as {base.version if base else 'no adapter'}, without what was withdrawn since."
        if used:
            log.info("Trainer: learning from %d new %s.", len(used), "turn" if len(used) == 1 else "turns")
            before = marks_of(model, exam)
            carry_out(
                model, self._planner.prepare, replace(plan, caution=CAUTION**tries), rng, self._store.activity.give_way
            )
            verdict = verdict_on(before, marks_of(model, exam))
            if not verdict.passed:
                log.warning("Trainer: refused an update. %s", verdict.reason)
                refuse(self._store, lineage, verdict.reason)
                return True
            reason = verdict.reason
        elif not ancestry.must_replace:
            return True

        self._publish(agenda, lineage, reason, started)
        return True

    def practise(self, practice: Store) -> bool:
        """Learns from the oldest batch of groups in that store. False if there is none."""
        if not (batches := practice.groups.batches()):
            return False
        agenda, started = self.agenda(), time.monotonic()
        model, ancestry, batch, pause = self._model, agenda.ancestry, batches[0], self._store.activity.give_way
        if ancestry.must_replace:
            return self.update()
        if batch[0].batch in ancestry.learned:  # published just before a stop
            practice.groups.settle(batch, GroupState.TRAINED)
            return True
        rules, base, rng = self._store.sites.rules(), ancestry.base, Random(batch[0].batch)
        fresh = [
            group
            for group in batch
            if (group.base_revision == model.revision and group.adapter in ancestry.recent)
            and all(rules.allow("train", each.sites) for each in practice.episodes([*group.rewards]))
        ]
        practice.groups.settle([group for group in batch if group not in fresh], GroupState.STALE)
        model.use(model.read_adapter(base.folder if base else None))
        if not (turns := grpo.graded_turns(model, practice, fresh, pause)):
            practice.groups.settle(fresh, GroupState.STALE)
            return True
        plan, exam = self._planner.around(agenda.experience, agenda.older, rng)
        best = [each.prepared for each in turns if each.advantages_C[0] > 0]
        exam = replace(exam, corrected=best[:BEST_IN_EXAM])
        before, tasks = marks_of(model, exam), [sample.context.task for sample in plan.rehearsal]
        grpo.train(model, self._planner.prepare, turns, replay_of(plan, tasks, rng), rng, pause)
        verdict = verdict_on(before, marks_of(model, exam), "best tries")
        lineage, reason = self._lineage(ancestry, [batch[0].batch or ""]), f"Practice. {verdict.reason}"
        if not verdict.passed:
            log.warning("Trainer: refused an update. %s", reason)
            refuse(self._store, lineage, reason)
            practice.groups.settle(fresh, GroupState.REFUSED)
        elif self._publish(agenda, lineage, reason, started):
            practice.groups.settle(fresh, GroupState.TRAINED)
        return True

    def _lineage(self, ancestry: Ancestry, new: Sequence[str]) -> Lineage:
        base = ancestry.base
        lineage = self._model.lineage(base.version if base else None, [*ancestry.learned, *new])
        lineage.starter = base.lineage.starter if base else None
        return lineage

    def _publish(self, agenda: Agenda, lineage: Lineage, reason: str, started: float) -> bool:
        """Not if a warm start has been published meanwhile, or an adapter rolled back, or a lesson discarded."""
        now = self.agenda()
        states = [(each.ancestry.newest_version, each.experience.withdrawn) for each in (agenda, now)]
        if states[0] != states[1]:
            return False
        version, pin = publish(self._store, self._model.adapter_files(), lineage, reason).version, pinned(self._store)
        fate = f"waits, because {pin} is pinned" if pin else "serves from the next task on"
        log.info("Trainer: learned in %.0f s. %s Adapter %s %s.", time.monotonic() - started, reason, version, fate)
        return True
