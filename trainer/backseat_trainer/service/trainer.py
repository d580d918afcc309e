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
from backseat_shared.store.adapters import (
    STARTER,
    KnowsTheForgotten,
    Published,
    adapter_named,
    count_forgotten,
    pinned,
    publish,
    refuse,
)
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Group, GroupState
from backseat_trainer import grpo, routine_update
from backseat_trainer.data.examples import Example
from backseat_trainer.engine.fit import _scale_back
from backseat_trainer.engine.gate import EvalScores, EvalSet, GateDecision, decide, score_eval_set
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner
from backseat_trainer.online.train import replay_stream, run_update
from backseat_trainer.service.schedule import Schedule

log = logging.getLogger(__name__)

CAUTION = 0.5
"""The strength of the second try at an update that the gate refused."""
BEST_IN_EXAM = 6


@dataclass(frozen=True)
class PlannedUpdate:
    used: Sequence[str]
    """The ids of the turns, or of the practice batch, that the new adapter's lineage will list."""
    exam: EvalSet
    carry_out: Callable[[float], list[float]]
    """Trains the adapter in place at the given learning-rate scale, and returns the losses."""
    is_practice: bool = False
    learned: str = ""
    """What the gate's verdict calls the exam's `corrected`, if not the usual."""


class Trainer:
    """Runs one agent's updates. It keeps no state that matters: a turn is new if the lineage does not list it."""

    def __init__(
        self,
        model: LocalModel,
        store: Store,
        prompt_tokens: int,
        screenshots: int = 1,
        method: Method | None = None,
        pause: Callable[[], None] | None = None,
        agent: str = BROWSER_AGENT,
        augment: Augment = "auto",
        set_aside: set[str] | None = None,
    ) -> None:
        """`pause` is called before each sample. By default it waits while the agent needs the processor.

        Turns that can teach nothing are added to `set_aside`, and not looked at again.
        """
        self._pause = pause or store.activity.give_way
        self._model, self._store, self._screenshots = model, store, screenshots
        self._prompt_tokens, self._method, self._agent = prompt_tokens, method or Method(), agent
        self._augment = augment
        self._set_aside = set[str]() if set_aside is None else set_aside
        self._forgotten: int | None = None
        self._log_name = "Trainer" if agent == BROWSER_AGENT else f"Trainer of {agent}"

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._model, self._prompt_tokens, self._method, self._pause, self._augment)

    def schedule(self) -> Schedule:
        revision = self._model.revision_for(self._agent)
        return Schedule(self._store, self._model.name, revision, self._screenshots, self._set_aside, self._agent)

    agenda = schedule  # deprecated

    def update(self) -> bool:
        """Runs one online update on the oldest few new turns, due or not. Returns False if there was nothing to do."""
        schedule = self._begin_update()
        return schedule.has_work and self._run_unless_erased(schedule, self._update)

    def _begin_update(self) -> Schedule:
        """Reads the schedule. If the user has erased data, it drops the planner, whose cached samples may hold it."""
        with self._store.lock():
            forgotten = count_forgotten(self._store)
        if forgotten != self._forgotten:
            vars(self).pop("_planner", None)
        self._forgotten = forgotten
        return self.schedule()

    def _run_unless_erased(self, schedule: Schedule, work: Callable[[Schedule], bool]) -> bool:
        """Runs `work`, and drops its update if the user erases a turn or an adapter that it builds on meanwhile."""
        try:
            return work(schedule)
        except (NoResultFound, BackseatError) as error:
            base = schedule.ancestry.base
            revision = self._model.revision_for(self._agent)
            is_gone = base and adapter_named(self._store, revision, base.version, self._agent) is None
            if not is_gone and not isinstance(error, NoResultFound | KnowsTheForgotten):
                raise
        finally:
            self._model.frozen_prefills.clear()
            give_back_memory()
        log.info("Trainer: dropped an update, because some of what it was built on has been deleted.")
        return True

    def _plan(self, schedule: Schedule, rng: Random) -> PlannedUpdate:
        planner = self._planner
        recent = schedule.ancestry.recent
        plan, eval_set, used = planner.plan(schedule.experience, schedule.new, schedule.older, recent, rng)

        def train(caution: float) -> list[float]:
            return run_update(self._model, planner.prepare, replace(plan, caution=caution), rng, self._pause)

        return PlannedUpdate(used, eval_set, train)

    def _update(self, schedule: Schedule) -> bool:
        tries = max((schedule.ancestry.refusals[each.id] for each in schedule.new), default=0)

        def plan() -> PlannedUpdate:
            update = self._plan(schedule, Random(f"{[each.id for each in schedule.new]}{tries}"))
            self._set_aside.update({each.id for each in schedule.new} - {*update.used})
            if turns := sum(each.id in update.used for each in schedule.new):
                log.info("%s: learning from %d new %s.", self._log_name, turns, "turn" if turns == 1 else "turns")
            return update

        self._run(schedule, plan, CAUTION**tries)
        return True

    def practise(self, practice: Store) -> bool:
        """Runs one GRPO update on the oldest batch of groups in that store. Returns False if there is none."""
        if not (batches := practice.groups.batches()):
            return False
        return self._run_unless_erased(self._begin_update(), partial(self._practise, practice, batches[0]))

    def _practise(self, practice: Store, batch: Sequence[Group], schedule: Schedule) -> bool:
        lineage, name = schedule.ancestry, batch[0].batch or ""
        if lineage.must_replace:
            return self.update()
        if name in lineage.learned:  # published just before a stop
            practice.groups.settle(batch, GroupState.TRAINED)
            return True
        rules = self._store.sites.rules()
        fresh = [
            group
            for group in batch
            if (group.base_revision == self._model.revision and group.adapter in lineage.recent)
            and all(rules.allow("train", each.sites) for each in practice.episodes(group.episode_ids))
        ]
        practice.groups.settle([group for group in batch if group not in fresh], GroupState.STALE)
        plan = self._plan_routines if any(each.reference for each in fresh) else self._plan_grpo
        if state := self._run(schedule, partial(plan, schedule, practice, fresh, name)):
            practice.groups.settle(fresh, state)
        return True

    def _plan_grpo(self, schedule: Schedule, practice: Store, groups: Sequence[Group], name: str) -> PlannedUpdate:
        model, rng = self._model, Random(name)
        if not (items := grpo.policy_gradient_items(model, practice, groups, self._pause)):
            return PlannedUpdate([], EvalSet([], [], []), lambda caution: [])
        plan, eval_set = self._planner.plan_replay(schedule.experience, schedule.older, rng)
        replay = replay_stream(plan, [sample.context.task for sample in plan.rehearsal], rng)
        best = [each.prepared for each in items if each.advantages_C[0] > 0][:BEST_IN_EXAM]

        def train(_caution: float) -> list[float]:
            return grpo.train(model, self._planner.prepare, items, replay, rng, self._pause)

        return PlannedUpdate([name], replace(eval_set, corrected=best), train, is_practice=True)

    def _plan_routines(self, schedule: Schedule, practice: Store, groups: Sequence[Group], name: str) -> PlannedUpdate:
        model, rng, method = self._model, Random(name), self._method
        around, eval_set = self._planner.plan_replay(schedule.experience, schedule.older, rng)
        older = [own for each in around.older if (own := each.target if isinstance(each, Example) else each)]
        rules, learned = self._store.sites.rules(), {*schedule.ancestry.learned}
        earlier = [
            each for each in practice.groups.waiting(GroupState.TRAINED) if each.targets and each.batch in learned
        ]
        earlier = [each for each in earlier if rules.allow("train", each.subject.split()[:1])]
        sizes = self._prompt_tokens, self._screenshots
        planner = routine_update.RoutinePlanner(
            model, self._planner.prepare, *sizes, method, self._planner.anchors, self._pause, self._planner.page_anchors
        )
        older += self._planner.rehearsed(routine_update.REHEARSED, rng)
        plan = planner.plan(practice, groups, earlier, older, rng)
        plan = replace(plan, interfered=self._planner._interfered(rng)) if plan.states else plan

        def train(_caution: float) -> list[float]:
            return routine_update.train(model, plan, method, rng, self._pause, self._planner.whiteners)

        exam = replace(eval_set, corrected=plan.unseen)
        return PlannedUpdate([name] if plan.states else [], exam, train, is_practice=True, learned="a new task")

    def _starters_scores(self, base: Published | None, exam: EvalSet, before: EvalScores) -> Sequence[float]:
        """Returns the starter's scores on the shipped set, for an adapter that descends from it."""
        if not base or not base.lineage.starter or exam.per_token:
            return ()
        if base.version == STARTER:
            self._planner.starter.scores = before.shipped
        return self._planner.starter.score(exam.shipped)

    def _train_and_gate(
        self, base: Published | None, update: PlannedUpdate, caution: float
    ) -> tuple[list[float], GateDecision]:
        """Practice is not planned a second time, so if it fails the gate, half of its change is tried instead."""
        model, parent = self._model, self._model.weights()
        before = score_eval_set(model, update.exam)
        starters = self._starters_scores(base, update.exam, before)
        losses = update.carry_out(caution)
        learned = update.learned or ("best tries" if update.is_practice else "corrected")
        decision = decide(before, score_eval_set(model, update.exam), learned, starters)
        if update.is_practice and not decision.passed:
            _scale_back(model, parent, CAUTION)
            halved = decide(before, score_eval_set(model, update.exam), learned, starters)
            decision = GateDecision(True, f"At half its strength. {halved.reason}") if halved.passed else decision
        return losses, decision

    def _run(self, schedule: Schedule, plan: Callable[[], PlannedUpdate], caution: float = 1.0) -> GroupState | None:
        """Plans, scores, trains, gates and publishes one update of any kind.

        Returns what became of its data, or None if that is to be planned again.
        """
        model, base, started = self._model, schedule.ancestry.base, time.monotonic()
        model.use(model.read_adapter(base.folder if base else None))
        update, losses = plan(), list[float]()
        trained_on = [*dict.fromkeys([*schedule.ancestry.learned, *update.used])]
        lineage = model.lineage(base.version if base else None, trained_on, self._agent)
        lineage.starter = base.lineage.starter if base else None
        if update.used:
            losses, decision = self._train_and_gate(base, update, caution)
            reason = ("Practice. " if update.is_practice else "") + decision.reason
            if not decision.passed:
                log.warning("%s: refused an update. %s", self._log_name, reason)
                refuse(self._store, lineage, reason, losses, self._agent)
                return GroupState.REFUSED
        elif schedule.ancestry.must_replace:
            reason = f"The same as {base.version if base else 'no adapter'}, without what was withdrawn since."
        else:
            return GroupState.STALE
        if self._is_overtaken(schedule):
            return None
        files = model.adapter_files()
        version = publish(self._store, files, lineage, reason, losses, self._agent, self._forgotten).version
        pin, seconds = pinned(self._store, self._agent), time.monotonic() - started
        waits = pin and adapter_named(self._store, lineage.base_revision, pin, self._agent)
        fate = f"waits, because {pin} is pinned" if waits else "serves from the next task on"
        log.info("%s: learned in %.0f s. %s Adapter %s %s.", self._log_name, seconds, reason, version, fate)
        return GroupState.TRAINED

    def _is_overtaken(self, schedule: Schedule) -> bool:
        """Tells whether an adapter has been published or rolled back meanwhile, or a lesson discarded."""
        now = self.schedule()
        has_new_adapter = now.ancestry.newest_version != schedule.ancestry.newest_version
        return has_new_adapter or now.experience.withdrawn != schedule.experience.withdrawn
