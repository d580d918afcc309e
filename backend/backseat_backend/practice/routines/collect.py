"""Plays the groups of routine practice: a new task, the routine's own run of it, and the model's tries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from backseat_backend.chores import together
from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Respond
from backseat_backend.practice.collect import Practice
from backseat_backend.practice.routines.approving import MOST_FAILURES, CannotBePractised
from backseat_backend.practice.routines.ending import Ending
from backseat_backend.practice.routines.referee import REWARDS, Judged, Referee
from backseat_backend.practice.routines.reference import Reference, Referrer
from backseat_backend.practice.routines.teacher import Teacher
from backseat_backend.practice.routines.values import ValuePool
from backseat_backend.practice.task_sampler import PracticeTask, misses_in_a_row
from backseat_backend.rollout.episode import Missed
from backseat_backend.rollout.results import POLICYS_OWN, Cause
from backseat_backend.rollout.rollouts import BLAME, Rollout, guard_policy
from backseat_backend.rollout.worker import Assignment, Played
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.choosing.reply import NO_WAY
from backseat_shared.protocol.calls import Call, Done, GiveUp
from backseat_shared.routines.approval import Approval
from backseat_shared.routines.restating import Restater
from backseat_shared.routines.routine import Values
from backseat_shared.routines.sentences import word_task
from backseat_shared.store.adapters import adapter_named
from backseat_shared.store.groups import routine_source, routine_subject
from backseat_shared.store.routines import GONE, Current
from backseat_shared.store.store import Store, history_of
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Group, GroupState, Outcome, Rewording, Turn

NEAR_MISS_SHARE = 0.15
NEAR_MISS = "near miss"
_GIVING_UP: list[Call] = [GiveUp(reason=NO_WAY)]
REWORDINGS, NEAR_MISSES = 12, 8
"""For a state of the routine's run. They need no browser, and the trainer takes more of them where it goes wrong."""

Targets = Mapping[str, list[Call]]


@dataclass
class Practised:
    """A routine that is ready for practice."""

    routine: Current
    approval: Approval
    values: ValuePool
    ending: Ending | None

    @property
    def subject(self) -> PracticeTask:
        own = self.routine
        return PracticeTask(routine_subject(own.row.site, own.id), Task(routine_source(own.id), own.name, ""))

    @property
    def wordings(self) -> list[str]:
        return [*self.routine.templates, *(self.approval.paraphrases or ())]

    @property
    def near_misses(self) -> list[str]:
        return self.approval.near_misses if self.approval.seals_the_end(self.routine.body) else []

    def reword(self, store: Store, values: Values, targets: Targets, rng: Random) -> Iterator[Rewording]:
        """Yields the states of the routine's run under other tasks."""
        for turn_id, calls in targets.items():
            restater = Restater(self.routine.body, self.wordings, values, store.turn_in_context(turn_id, 0)[1], calls)
            tasks = dict(restater.restate(rng) for _ in range(REWORDINGS))
            yield from (Rewording(turn_id=turn_id, task=task, calls=own) for task, own in tasks.items())

    def miss_nearly(self, reference: Reference, rng: Random) -> Iterator[Rewording]:
        """Yields the state in which the routine writes under near misses."""
        writing = Teacher(reference, is_near_miss=True).gives_up_at or 0
        for turn in reference.turns[writing : writing + 1]:
            for wording in rng.sample(self.near_misses, min(len(self.near_misses), NEAR_MISSES)):
                task = word_task(self.routine.body, wording, reference.values, rng)
                yield Rewording(turn_id=turn.id, task=task, calls=_GIVING_UP)

    def ending_of(self, reference: Reference) -> Ending | None:
        is_staged = reference.goal.writes and not self.routine.body.answer
        return self.ending.with_values(reference.values) if self.ending and is_staged else None


async def draw_reference(referrer: Referrer, own: Practised, template: str, rng: Random) -> Reference:
    """Draws values until the routine finishes with them, and words the task by the template."""
    values, problem = own.values.draw(rng), ""
    for _ in range(MOST_FAILURES):
        sentence = word_task(own.routine.body, template, values, rng)
        reference = await referrer.run(own.routine, own.approval, values, sentence)
        own.values.note(reference.pages, values, reference.is_complete)
        if reference.is_complete:
            return reference
        values, problem = own.values.draw_again(values, rng), reference.problem
    raise CannotBePractised(f"It has failed {MOST_FAILURES} times in a row behind the fence. {problem}")


@dataclass(frozen=True)
class _Try:
    rollout: Rollout
    judged: Judged | None = None
    is_spoiled: bool = False
    """It failed though each step was the teacher's."""


@dataclass(kw_only=True)
class RoutinePractice(Practice):
    """Each batch is one routine's: a check, and then `recipe.batch` groups. The recipe's limits count from now."""

    routines: list[Practised]
    referrer: Referrer
    temperature: float
    """The sampler's, which a check takes away."""
    on_dropped: Callable[[Current, BackseatError], None] = lambda routine, error: None
    _dropped: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        super().__post_init__()
        recipe, spent = self.recipe, max((each.seconds for each in self._past), default=0.0)
        seconds = recipe.seconds and recipe.seconds + spent
        self.recipe = replace(recipe, groups=recipe.groups + len(self._past), seconds=seconds, batch=recipe.batch + 1)

    @property
    def _is_exhausted(self) -> bool:
        return len(self._dropped) == len(self.routines)

    def _save(self, own: Practised, played: Played, turns: Sequence[Turn], reward: float | None) -> Episode:
        """Stores an episode, unless its routine has been forgotten or its site switched off meanwhile."""
        store, users_store = self.rollouts.store, self._users_store
        columns = {"model": self.rollouts.model, "source": routine_source(own.routine.id), "profile": None}
        episode = Episode.model_validate({**(played.episode or {}), **columns, "routine": None, "reward": reward})
        episode.status, episode.error = EpisodeStatus.DONE, None
        with users_store.lock():
            if own.routine.version.id not in {each.version.id for each in users_store.routines.usable()}:
                raise BackseatError(GONE)
            if not users_store.sites.rules().allow("train", played.sites):
                raise BackseatError("It has seen a site on which learning is switched off.")
            for screenshot in filter(None, [*played.screenshots, own.ending.screenshot if own.ending else None]):
                store.screenshots.put(screenshot)
            store.save(episode)
            store.save(*turns)
        return episode

    def _save_reference(
        self, own: Practised, reference: Reference, ending: Ending | None, is_near_miss: bool
    ) -> tuple[str, dict[str, list[Call]]]:
        """Stores the routine's own run, and returns its id with the target for each of its states."""
        turns = [Turn.model_validate(each.model_dump()) for each in reference.turns]
        teacher = Teacher(reference, is_near_miss)
        targets: dict[str, list[Call]] = {}
        for at, turn in enumerate(turns[: None if teacher.gives_up_at is None else teacher.gives_up_at + 1]):
            made, history = reference.goal.made_before(turn), history_of(turns[:at])
            if turn.observation and (calls := teacher.advise(turn.observation, made, history).calls):
                targets[turn.id] = calls
        if ending and not is_near_miss and turns[-1].next_observation:
            columns = {"episode_id": turns[-1].episode_id, "actor": Actor.POLICY, "outcome": Outcome.UNATTENDED}
            turns.append(Turn.model_validate({**columns, "position": turns[-1].position + 1, "calls": [Done()]}))
            ending.stage_turn(*turns[-2:])
            targets[turns[-1].id] = [Done()]
        return self._save(own, reference.played, turns, None).id, targets

    async def _try(self, own: Practised, reference: Reference, referee: Referee) -> _Try:
        rules = [each.model_dump() for each in self._users_store.sites.rules().rows]
        limits = self.rollouts.limits
        limits = replace(limits, max_turns=max(limits.max_turns, 2 * len(reference.turns)))
        try:
            assignment = Assignment(reference.task, limits, rules, fenced=reference.offline())
            played = await self.rollouts.pool.play(assignment, referee.respond)
        except Missed as missed:
            return _Try(Rollout(reference.task, missed.cause, str(missed)))
        if played.fence is None or played.episode is None or played.cause not in (None, Cause.OBSTACLE, *POLICYS_OWN):
            return _Try(Rollout(reference.task, played.cause or Cause.BROWSER, played.detail))
        judged = referee.judge([*map(Turn.model_validate, played.turns)], played.fence.traffic)
        if not judged.is_deserved:
            detail = "the page took the routine's own steps differently"
            return _Try(Rollout(reference.task, Cause.SITE, detail), is_spoiled=True)
        episode = self._save(own, played, judged.turns, REWARDS[judged.verdict])
        cause = None if judged.verdict == "right" else Cause.WRONG
        return _Try(Rollout(reference.task, cause, judged.verdict, episode, judged.turns), judged)

    def _head_start(self, own: Practised, reference: Reference) -> int:
        """Gives one more of the routine's turns for each group in a row with no success, near misses aside."""
        usual = [each for each in self._past if not each.is_check and _GIVING_UP not in each.targets.values()]
        misses = misses_in_a_row(own.subject, usual)
        return min(misses, len(reference.turns) - 1)

    async def _play_tries(self, own: Practised, group: Group, rng: Random) -> list[Rollout]:
        # Evenly spaced, since a practice has few groups, and chance could give most of them to near misses.
        ordinal = group.number - group.number // self.recipe.batch
        is_due = int(ordinal * NEAR_MISS_SHARE) > int((ordinal - 1) * NEAR_MISS_SHARE)
        is_near_miss = bool(own.near_misses) and not group.is_check and is_due
        wordings = own.near_misses if is_near_miss else own.wordings
        reference = await draw_reference(self.referrer, own, rng.choice(wordings), rng)
        ending = own.ending_of(reference)
        group.reference, targets = self._save_reference(own, reference, ending, is_near_miss)
        if not is_near_miss and not group.is_check:
            reworded = own.reword(self.rollouts.store, reference.values, targets, rng)
            group.rewordings = [*reworded, *own.miss_nearly(reference, rng)]

        adapter = adapter_named(self._users_store, self.revision)
        group.adapter = adapter.version if adapter else None
        policy: Respond = guard_policy(await self.sampler(adapter, -self.temperature if group.is_check else 0.0), None)
        head_start = 0 if group.is_check or is_near_miss else self._head_start(own, reference)
        count = 1 if group.is_check else self.recipe.group_size
        referees = [Referee(reference, policy, ending, head_start, is_near_miss) for _ in range(count)]
        tries = await together([self._try(own, reference, each) for each in referees]) if referees else []

        scored = [(each.rollout.episode, each.judged) for each in tries if each.rollout.episode and each.judged]
        weight = self.recipe.step_weight
        group.rewards = {episode.id: REWARDS[judged.verdict] for episode, judged in scored}
        group.targets = targets | {turn: calls for _, judged in scored for turn, calls in judged.targets.items()}
        group.step_rewards = {turn: weight for _, judged in scored for turn in judged.advanced if weight}
        group.faults = [BLAME[each.rollout.cause] for each in tries if each.rollout.cause and not each.judged]
        # The routine's own states and drills teach, even if the page spoiled every try.
        group.state = GroupState.READY if scored or all(each.is_spoiled for each in tries) else GroupState.VOID
        kind = NEAR_MISS if is_near_miss else f"from turn {head_start + 1}" if head_start else ""
        return [replace(each.rollout, task=replace(reference.task, group=kind)) for each in tries]

    async def _play_group(self, number: int) -> None:
        left = [each for each in self.routines if each.routine.id not in self._dropped]
        own, is_check = left[number // self.recipe.batch % len(left)], number % self.recipe.batch == 0
        group = Group(run=self.name, number=number, subject=own.subject.name, base_revision=self.revision)
        group.is_check = is_check
        try:
            tried = await self._play_tries(own, group, Random(f"{self.name}/{number}"))
        except BackseatError as error:
            self._dropped.add(own.routine.id)
            self.on_dropped(own.routine, error)
            return
        self._finish_group(group, tried)
