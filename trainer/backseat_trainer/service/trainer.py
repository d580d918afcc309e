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
from backseat_shared.settings import Augment
from backseat_shared.store.adapters import KnowsTheForgotten, adapter_named, count_forgotten, pinned, publish, refuse
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Group, GroupState
from backseat_trainer import grpo
from backseat_trainer.engine.gate import EvalSet, decide, score_eval_set
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner
from backseat_trainer.online.train import replay_stream, run_update
from backseat_trainer.service.schedule import Schedule

log = logging.getLogger(__name__)

CAUTION = 0.5
"""Of the learning rate, at the second try."""
BEST_IN_EXAM = 6


@dataclass(frozen=True)
class PlannedUpdate:
    used: Sequence[str]
    """What its lineage is to list."""
    exam: EvalSet
    carry_out: Callable[[float], list[float]]
    """At a share of the learning rate. It changes the adapter in place, and returns its losses."""
    is_practice: bool = False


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
        augment: Augment = "rules",
    ) -> None:
        """`pause` comes before each sample. By default it gives way to the agent."""
        self._pause = pause or store.activity.give_way
        self._model, self._store, self._screenshots = model, store, screenshots
        self._prompt_tokens, self._method, self._agent = prompt_tokens, method or Method(), agent
        self._augment = augment
        self._set_aside: set[str] = set()
        self._forgotten: int | None = None
        self._voice = "Trainer" if agent == BROWSER_AGENT else f"Trainer of {agent}"

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._model, self._prompt_tokens, self._method, self._pause, self._augment)

    def agenda(self) -> Schedule:
        return Schedule(
            self._store, self._model.name, self._model.revision, self._screenshots, self._set_aside, self._agent
        )

    def update(self) -> bool:
        """Learns from the oldest few new turns, without waiting for more. False if there was nothing to do."""
        agenda = self._fresh_agenda()
        return agenda.has_work and self._despite_erasure(agenda, self._update)

    def _fresh_agenda(self) -> Schedule:
        """Begins an update. After a forgetting, the planner's samples may hold words that their turns have lost."""
        with self._store.lock():
            forgotten = count_forgotten(self._store)
        if forgotten != self._forgotten:
            vars(self).pop("_planner", None)
        self._forgotten = forgotten
        return self.agenda()

    def _despite_erasure(self, agenda: Schedule, work: Callable[[Schedule], bool]) -> bool:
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

    def _plan(self, agenda: Schedule, rng: Random) -> PlannedUpdate:
        planner = self._planner
        plan, exam, used = planner.plan(agenda.experience, agenda.new, agenda.older, agenda.ancestry.recent, rng)

        def at(caution: float) -> list[float]:
            return run_update(self._model, planner.prepare, replace(plan, caution=caution), rng, self._pause)

        return PlannedUpdate(used, exam, at)

    def _update(self, agenda: Schedule) -> bool:
        tries = max((agenda.ancestry.refusals[each.id] for each in agenda.new), default=0)

        def plan() -> PlannedUpdate:
            update = self._plan(agenda, Random(f"{[each.id for each in agenda.new]}{tries}"))
            self._set_aside.update({each.id for each in agenda.new} - {*update.used})
            if turns := sum(each.id in update.used for each in agenda.new):
                log.info("%s: learning from %d new %s.", self._voice, turns, "turn" if turns == 1 else "turns")
            return update

        self._run(agenda, plan, CAUTION**tries)
        return True

    def practise(self, practice: Store) -> bool:
        """Learns from the oldest batch of groups in that store. False if there is none."""
        if not (batches := practice.groups.batches()):
            return False
        return self._despite_erasure(self._fresh_agenda(), partial(self._practise, practice, batches[0]))

    def _practise(self, practice: Store, batch: Sequence[Group], agenda: Schedule) -> bool:
        ancestry, name = agenda.ancestry, batch[0].batch or ""
        if ancestry.must_replace:
            return self.update()
        if name in ancestry.learned:  # published just before a stop
            practice.groups.settle(batch, GroupState.TRAINED)
            return True
        rules = self._store.sites.rules()
        fresh = [
            group
            for group in batch
            if (group.base_revision == self._model.revision and group.adapter in ancestry.recent)
            and all(rules.allow("train", each.sites) for each in practice.episodes([*group.rewards]))
        ]
        practice.groups.settle([group for group in batch if group not in fresh], GroupState.STALE)
        if state := self._run(agenda, partial(self._plan_grpo, agenda, practice, fresh, name)):
            practice.groups.settle(fresh, state)
        return True

    def _plan_grpo(self, agenda: Schedule, practice: Store, groups: Sequence[Group], name: str) -> PlannedUpdate:
        model, rng = self._model, Random(name)
        if not (items := grpo.policy_gradient_items(model, practice, groups, self._pause)):
            return PlannedUpdate([], EvalSet([], [], []), lambda caution: [])
        plan, exam = self._planner.plan_replay(agenda.experience, agenda.older, rng)
        replay = replay_stream(plan, [sample.context.task for sample in plan.rehearsal], rng)
        best = [each.prepared for each in items if each.advantages_C[0] > 0][:BEST_IN_EXAM]

        def train(_caution: float) -> list[float]:
            return grpo.train(model, self._planner.prepare, items, replay, rng, self._pause)

        return PlannedUpdate([name], replace(exam, corrected=best), train, is_practice=True)

    def _run(self, agenda: Schedule, plan: Callable[[], PlannedUpdate], caution: float = 1.0) -> GroupState | None:
        """Plans, scores, trains, gates and publishes one update of any kind.

        Returns what became of its data, or None if that is to be planned again.
        """
        model, base, started = self._model, agenda.ancestry.base, time.monotonic()
        model.use(model.read_adapter(base.folder if base else None))
        update, losses = plan(), list[float]()
        trained_on = [*dict.fromkeys([*agenda.ancestry.learned, *update.used])]
        lineage = model.lineage(base.version if base else None, trained_on, self._agent)
        lineage.starter = base.lineage.starter if base else None
        if update.used:
            before = score_eval_set(model, update.exam)
            losses = update.carry_out(caution)
            learned, prefix = ("best tries", "Practice. ") if update.is_practice else ("corrected", "")
            decision = decide(before, score_eval_set(model, update.exam), learned)
            reason = prefix + decision.reason
            if not decision.passed:
                log.warning("%s: refused an update. %s", self._voice, reason)
                refuse(self._store, lineage, reason, losses, self._agent)
                return GroupState.REFUSED
        elif agenda.ancestry.must_replace:
            reason = f"The same as {base.version if base else 'no adapter'}, without what was withdrawn since."
        else:
            return GroupState.STALE
        if self._is_overtaken(agenda):
            return None
        files = model.adapter_files()
        version = publish(self._store, files, lineage, reason, losses, self._agent, self._forgotten).version
        pin, seconds = pinned(self._store, self._agent), time.monotonic() - started
        fate = f"waits, because {pin} is pinned" if pin else "serves from the next task on"
        log.info("%s: learned in %.0f s. %s Adapter %s %s.", self._voice, seconds, reason, version, fate)
        return GroupState.TRAINED

    def _is_overtaken(self, agenda: Schedule) -> bool:
        """Tells whether an adapter has been published or rolled back meanwhile, or a lesson discarded."""
        then, now = ((each.ancestry.newest_version, each.experience.withdrawn) for each in (agenda, self.agenda()))
        return then != now
