"""The trainer: finds what the newest adapter has not learned, trains on it, and publishes what passes the gate."""

import logging
import time
from dataclasses import replace
from random import Random

from backseat_shared.model.load import LocalModel
from backseat_shared.store.adapters import pinned, publish, refuse
from backseat_shared.store.store import Store
from backseat_trainer.agenda import Agenda
from backseat_trainer.gate import marks_of, verdict_on
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.planning import Planner
from backseat_trainer.update import carry_out

log = logging.getLogger(__name__)

CAUTION = 0.5
"""Of the learning rate, at the second try."""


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
        lineage = model.lineage(base.version if base else None, [*ancestry.learned, *used])
        lineage.starter = base.lineage.starter if base else None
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

        # A warm start may have been published meanwhile, or an adapter rolled back, or a lesson discarded.
        now = self.agenda()
        if (now.ancestry.newest_version, now.experience.withdrawn) == (
            ancestry.newest_version,
            agenda.experience.withdrawn,
        ):
            version = publish(self._store, model.adapter_files(), lineage, reason).version
            pin = pinned(self._store)
            fate = f"waits, because {pin} is pinned" if pin else "serves from the next task on"
            log.info("Trainer: learned in %.0f s. %s Adapter %s %s.", time.monotonic() - started, reason, version, fate)
        return True
