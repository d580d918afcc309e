"""The practice loop: draws tasks, plays GRPO groups of rollouts, and hands batches of them to the trainer."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import count
from math import ceil
from random import Random

from backseat_backend.chores import together
from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Respond
from backseat_backend.practice.task_sampler import PracticeTask, misses_in_a_row, weights_of
from backseat_backend.rollout.rollouts import BLAME, Rollout, Rollouts
from backseat_shared.errors import BackseatError
from backseat_shared.store.adapters import adapter_named
from backseat_shared.tables import Group, GroupState

POLL_SECONDS = 0.25
BATCHES_AHEAD = 2
"""Collecting waits while the trainer has so many batches. A group is then never more than two updates old."""
TRIES = 3
"""The most rollouts for one place in a group. One is retried if the browser, the sampler or the judge broke."""
HOPELESS_GROUPS = 3
MOST_HEAT = 2.5
BROKEN = ("browser", "sampler", "judge")

SamplerFactory = Callable[..., Awaitable[Respond]]
"""Makes a policy from an adapter and, optionally, an amount to add to its temperature."""


@dataclass(frozen=True)
class Recipe:
    groups: int = 200
    """The number of groups to play, counting those from before a resume."""
    seconds: float | None = None
    group_size: int = 5
    batch: int = 4
    """The groups in an update."""
    adaptive: bool = True
    step_weight: float = 0.0
    seed: int = 0
    heat: float = 0.0
    """Added to the temperature for each of a task's groups in a row in which no episode succeeded."""


FOR_ROUTINES = Recipe(group_size=3, batch=3, step_weight=0.5)


def run_name(subjects: Sequence[PracticeTask], revision: str, seed: int) -> str:
    return hashlib.sha256(repr([[each.name for each in subjects], revision, seed]).encode()).hexdigest()[:16]


@dataclass
class Practice:
    subjects: Sequence[PracticeTask]
    rollouts: Rollouts
    sampler: SamplerFactory
    revision: str
    recipe: Recipe
    on_group: Callable[[Group, Sequence[Rollout]], None] = lambda group, rollouts: None
    check_trainer: Callable[[], None] = lambda: None
    """Raises if there is no trainer to wait for."""

    def __post_init__(self) -> None:
        self.name = run_name(self.subjects, self.revision, self.recipe.seed)
        self._groups, self._users_store = self.rollouts.store.groups, self.rollouts.scoring.users_store
        self._past = [*self._groups.of(self.name)]
        self._unscored: list[Rollout] = []
        """The last rollout of each group in the current streak of groups that had nothing to score."""

    async def run(self) -> None:
        """Plays the remaining groups, and returns when the last has been trained on."""
        played, self._began = {each.number for each in self._past}, time.monotonic()
        numbers = (each for each in count() if each not in played)
        self._spent_before = max((each.seconds for each in self._past), default=0.0)
        to_draw = iter(range(self.recipe.groups - len(played)))

        async def collect() -> None:
            for _ in to_draw:
                await self._wait_until(self._may_collect)
                if self._is_exhausted or (self.recipe.seconds and self._seconds >= self.recipe.seconds):
                    return
                await self._play_group(next(numbers))

        await together([collect() for _ in range(ceil(self.rollouts.pool.size / max(self.recipe.group_size, 2)))])
        await self._wait_until(self._may_collect)
        self._hand_over(1)
        await self._wait_until(lambda: not self._groups.batches())

    @property
    def _seconds(self) -> float:
        return self._spent_before + time.monotonic() - self._began

    @property
    def _is_exhausted(self) -> bool:
        """Tells whether nothing is left that could be drawn."""
        return False

    def _may_collect(self) -> bool:
        return len(self._groups.batches()) < BATCHES_AHEAD and not self._users_store.activity.is_busy()

    async def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self.check_trainer()
            await asyncio.sleep(POLL_SECONDS)

    def _hand_over(self, least: int) -> None:
        if len(ready := self._groups.waiting(GroupState.READY)) >= least:
            self._groups.hand_over(ready)

    async def _fill_place(self, task: Task, respond: Respond) -> list[Rollout]:
        tried = [await self.rollouts.play(task, respond)]
        while len(tried) < TRIES and (cause := tried[-1].cause) and BLAME[cause] in BROKEN:
            tried.append(await self.rollouts.play(task, respond))
        return tried

    async def _play_group(self, number: int) -> None:
        recipe, rng = self.recipe, Random(f"{self.name}/{number}")
        weights = weights_of(self.subjects, self._past) if recipe.adaptive else None
        (subject,) = rng.choices(self.subjects, weights)
        task, adapter = subject.draw(rng), adapter_named(self._users_store, self.revision)
        heat = min(recipe.heat * misses_in_a_row(subject, self._past), MOST_HEAT)
        respond = await (self.sampler(adapter, heat) if heat else self.sampler(adapter))
        places = await together([self._fill_place(task, respond) for _ in range(recipe.group_size)])
        tried = [each for place in places for each in place]
        scored = [(each, each.episode, each.reward) for each in tried if each.episode and each.reward is not None]
        steps = [each.step_rewards() for each, _, _ in scored] if recipe.step_weight else []
        group = Group(
            run=self.name,
            number=number,
            subject=subject.name,
            base_revision=self.revision,
            adapter=adapter.version if adapter else None,
            rewards={episode.id: reward for _, episode, reward in scored},
            step_rewards={turn: recipe.step_weight * value for each in steps for turn, value in each.items()},
            faults=[BLAME[each.cause] for each in tried if each.cause and each.reward is None],
        )
        has_signal = len({*group.rewards.values()}) > 1 or group.step_rewards
        group.state = GroupState.READY if has_signal else GroupState.FLAT
        if len(scored) < 2:
            group.state = GroupState.VOID
        self._finish_group(group, tried)

    def _finish_group(self, group: Group, tried: Sequence[Rollout]) -> None:
        group.seconds = self._seconds
        self._unscored = [] if group.rewards or group.state == GroupState.READY else [*self._unscored, *tried[-1:]]
        self._give_up_if_hopeless()
        self.rollouts.store.save(group)
        self._past.append(group)
        self._hand_over(self.recipe.batch)
        self.on_group(group, tried)

    def _give_up_if_hopeless(self) -> None:
        """Raises after a streak of unscored groups: a short one if our own parts broke, longer if sites refused."""
        broken = [each for each in self._unscored if each.cause and BLAME[each.cause] in BROKEN]
        if len(broken) >= HOPELESS_GROUPS or len(self._unscored) >= HOPELESS_GROUPS * min(len(self.subjects), 10):
            raise BackseatError(
                f"Stopped, as {len(self._unscored)} groups in a row had no episode that could be scored. "
                f"The last: {self._unscored[-1].detail} Put it right, and run it again."
            )
