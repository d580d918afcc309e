"""The trainer: finds what the newest adapter has not learned, trains on it, and publishes what passes the gate."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random

from sqlalchemy.exc import NoResultFound

from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.model.oom import give_back_memory
from backseat_shared.store.adapters import KnowsTheForgotten, adapter_named, count_forgotten, pinned, publish, refuse
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Group, GroupState, Lineage
from backseat_trainer import grpo
from backseat_trainer.engine.gate import Exam, marks_of, verdict_on
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner
from backseat_trainer.online.train import carry_out, replay_of
from backseat_trainer.service.lineage import Ancestry
from backseat_trainer.service.schedule import Agenda

log = logging.getLogger(__name__)

CAUTION = 0.5
"""Of the learning rate, at the second try."""
BEST_IN_EXAM = 6


@dataclass(frozen=True)
class Update:
    used: Sequence[str]
    """What its lineage is to list."""
    exam: Exam
    carry_out: Callable[[float], list[float]]
    """At a share of the learning rate. It changes the adapter in place, and returns its losses."""


class Trainer:
    """Keeps no state that matters: what is new is whatever the adapters' lineage does not list."""

    def __init__(
        self,
        model: LocalModel,
        store: Store,
        prompt_tokens: int,
        screenshots: int = 1,
        method: Method | None = None,
        pause: Callable[[], None] | None = None,
        agent: str = BROWSER_AGENT,
    ) -> None:
        """`pause` comes before each sample. By default it gives way to the agent."""
        self._pause = pause or store.activity.give_way
        self._model, self._store, self._screenshots = model, store, screenshots
        self._prompt_tokens, self._method, self._agent = prompt_tokens, method or Method(), agent
        self._set_aside: set[str] = set()
        self._forgotten: int | None = None
        self._voice = "Trainer" if agent == BROWSER_AGENT else f"Trainer of {agent}"

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._model, self._prompt_tokens, self._method, self._pause)

    def agenda(self) -> Agenda:
        return Agenda(
            self._store, self._model.name, self._model.revision, self._screenshots, self._set_aside, self._agent
        )

    def update(self) -> bool:
        """Learns from the oldest few new turns, without waiting for more. False if there was nothing to do."""
        agenda = self._fresh_agenda()
        return agenda.has_work and self._despite_erasure(agenda, self._update)

    def _fresh_agenda(self) -> Agenda:
        """Begins an update. After a forgetting, the planner's samples may hold words that their turns have lost."""
        with self._store.lock():
            forgotten = count_forgotten(self._store)
        if forgotten != self._forgotten:
            vars(self).pop("_planner", None)
        self._forgotten = forgotten
        return self.agenda()

    def _despite_erasure(self, agenda: Agenda, work: Callable[[Agenda], bool]) -> bool:
        """The user may forget a turn or an adapter at any moment. The next agenda is then without it."""
        try:
            return work(agenda)
        except (NoResultFound, BackseatError) as error:
            base = agenda.ancestry.base
            is_gone = base and adapter_named(self._store, self._model.revision, base.version, self._agent) is None
            if not is_gone and not isinstance(error, NoResultFound | KnowsTheForgotten):
                raise
        finally:
            self._model.frozen_prefills.clear()
            give_back_memory()
        log.info("Trainer: dropped an update, because some of what it was built on has been deleted.")
        return True

    def _plan(self, agenda: Agenda, rng: Random) -> Update:
        planner = self._planner
        plan, exam, used = planner.plan(agenda.experience, agenda.new, agenda.older, agenda.ancestry.recent, rng)

        def at(caution: float) -> list[float]:
            return carry_out(self._model, planner.prepare, replace(plan, caution=caution), rng, self._pause)

        return Update(used, exam, at)

    def _update(self, agenda: Agenda) -> bool:
        model, ancestry, started = self._model, agenda.ancestry, time.monotonic()
        base, new = ancestry.base, agenda.new
        tries = max((ancestry.refusals[each.id] for each in new), default=0)
        rng = Random(f"{[each.id for each in new]}{tries}")
        model.use(model.read_adapter(base.folder if base else None))
        update = self._plan(agenda, rng)
        used, exam = update.used, update.exam
        self._set_aside.update({each.id for each in new} - {*used})
        lineage, losses = self._lineage(ancestry, used), list[float]()
        reason = f"The same as {base.version if base else 'no adapter'}, without what was withdrawn since."
        if used:
            turns = sum(each.id in used for each in new)
            log.info("%s: learning from %d new %s.", self._voice, turns, "turn" if turns == 1 else "turns")
            before = marks_of(model, exam)
            losses = update.carry_out(CAUTION**tries)
            verdict = verdict_on(before, marks_of(model, exam))
            if not verdict.passed:
                log.warning("%s: refused an update. %s", self._voice, verdict.reason)
                refuse(self._store, lineage, verdict.reason, losses, self._agent)
                return True
            reason = verdict.reason
        elif not ancestry.must_replace:
            return True

        self._publish(agenda, lineage, reason, started, losses)
        return True

    def practise(self, practice: Store) -> bool:
        """Learns from the oldest batch of groups in that store. False if there is none."""
        if not (batches := practice.groups.batches()):
            return False
        return self._despite_erasure(self._fresh_agenda(), partial(self._practise, practice, batches[0]))

    def _practise(self, practice: Store, batch: Sequence[Group], agenda: Agenda) -> bool:
        model, ancestry, pause, started = self._model, agenda.ancestry, self._pause, time.monotonic()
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
        losses = grpo.train(model, self._planner.prepare, turns, replay_of(plan, tasks, rng), rng, pause)
        verdict = verdict_on(before, marks_of(model, exam), "best tries")
        lineage, reason = self._lineage(ancestry, [batch[0].batch or ""]), f"Practice. {verdict.reason}"
        if not verdict.passed:
            log.warning("Trainer: refused an update. %s", reason)
            refuse(self._store, lineage, reason, losses)
            practice.groups.settle(fresh, GroupState.REFUSED)
        elif self._publish(agenda, lineage, reason, started, losses):
            practice.groups.settle(fresh, GroupState.TRAINED)
        return True

    def _lineage(self, ancestry: Ancestry, new: Sequence[str]) -> Lineage:
        base = ancestry.base
        lineage = self._model.lineage(
            base.version if base else None, [*dict.fromkeys([*ancestry.learned, *new])], self._agent
        )
        lineage.starter = base.lineage.starter if base else None
        return lineage

    def _publish(self, agenda: Agenda, lineage: Lineage, reason: str, started: float, losses: Sequence[float]) -> bool:
        """Not if a warm start has been published meanwhile, or an adapter rolled back, or a lesson discarded."""
        now = self.agenda()
        states = [(each.ancestry.newest_version, each.experience.withdrawn) for each in (agenda, now)]
        if states[0] != states[1]:
            return False
        files = self._model.adapter_files()
        version = publish(self._store, files, lineage, reason, losses, self._agent, self._forgotten).version
        pin, seconds = pinned(self._store, self._agent), time.monotonic() - started
        fate = f"waits, because {pin} is pinned" if pin else "serves from the next task on"
        log.info("%s: learned in %.0f s. %s Adapter %s %s.", self._voice, seconds, reason, version, fate)
        return True
