"""Plays a task in the pool, then scores and stores the episode, or names the fault that keeps it from counting."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.rollout.episode import Missed
from backseat_backend.rollout.pool import Pool
from backseat_backend.rollout.results import POLICYS_OWN, Cause
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.worker import Assignment, Limits, Played
from backseat_backend.signals.rules import signals_in
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Turn

BLAME = {
    **dict.fromkeys(POLICYS_OWN, "policy"),
    **dict.fromkeys((Cause.SITE, Cause.SITE_RULE), "site"),
    Cause.OBSTACLE: "block page",
    Cause.BROWSER: "browser",
    Cause.ENDPOINT: "sampler",
    **dict.fromkeys((Cause.JUDGE, Cause.CHECKER, Cause.UNSCORABLE), "judge"),
}


@dataclass(frozen=True)
class Rollout:
    task: Task
    cause: Cause | None
    detail: str = ""
    episode: Episode | None = None
    turns: Sequence[Turn] = field(default=(), repr=False)
    is_stored: bool = True
    """False if it saw a site with storing switched off."""

    @property
    def reward(self) -> float | None:
        """1 for success, -1 for malformed replies, 0 for the policy's other failures, None if it is not to blame."""
        if self.cause is None:
            return 1.0
        if self.cause == Cause.MALFORMED:
            return -1.0
        return 0.0 if self.cause in POLICYS_OWN else None

    def step_rewards(self) -> dict[str, float]:
        """Returns rule-based rewards by turn id. MiniWoB++'s last turn gets none: its page need not show the end."""
        sampled = [turn.id for turn in self.turns if turn.token_ids]
        judged = sampled[:-1] if self.task.miniwob else sampled
        signals = signals_in(self.episode, self.turns, []) if self.episode else []
        return {each.turn_id: each.value for each in signals if each.turn_id and each.turn_id in judged and each.value}


def refuse_early(scoring: Scoring, task: Task, remote: bool) -> None:
    scoring.refuse_early(task, remote)
    _refuse_untrainable(scoring, task, task.sites)


def _refuse_untrainable(scoring: Scoring, task: Task, sites: Sequence[str]) -> None:
    if not task.miniwob and not scoring.allowed("train", sites):
        raise Missed(Cause.SITE_RULE, "Training is off for its site.")


@dataclass(frozen=True)
class Rollouts:
    pool: Pool
    scoring: Scoring
    store: Store
    """Where the episodes are saved."""
    limits: Limits
    model: str
    remote: bool = False
    """Whether the sampler is on another server."""
    task_seconds: float | None = None
    """The time limit of an evaluation, whose sites need not allow training. None in practice."""

    async def play(self, task: Task, respond: Respond) -> Rollout:
        rules = self.scoring.users_store.sites.rules().rows
        # What may not be sent to the sampler is not seen.
        rule_rows = [row.model_dump() | {"blocked": row.blocked or (self.remote and not row.send)} for row in rules]
        try:
            self.scoring.refuse_early(task, self.remote)
            self._check_trainable(task, task.sites)
            assignment = Assignment(task, self.limits, rule_rows, self.task_seconds)
            played = await self.pool.play(assignment, guard_policy(respond, self.task_seconds))
            self._check_trainable(task, played.sites)
        except Missed as missed:
            return Rollout(task, missed.cause, str(missed))
        return await self._score_and_store(task, played)

    def _check_trainable(self, task: Task, sites: Sequence[str]) -> None:
        if self.task_seconds is None:
            _refuse_untrainable(self.scoring, task, sites)

    async def _score_and_store(self, task: Task, played: Played) -> Rollout:
        cause, detail = played.cause, played.detail
        if played.episode is None:
            return Rollout(task, cause, detail)
        episode = Episode.model_validate(played.episode | {"model": self.model, "source": task.id, "profile": None})
        turns = [*map(Turn.model_validate, played.turns)]
        is_stored = bool(task.miniwob) or self.scoring.allowed("store", played.sites)
        for screenshot in played.screenshots if is_stored else ():
            self.store.screenshots.put(screenshot)
        try:
            if cause is None:
                detail = await self.scoring.score(task, episode, turns, self.store.screenshots, played.sites)
        except Missed as missed:
            cause, detail = missed.cause, str(missed)
        if cause in POLICYS_OWN and played.hindrance:
            cause, detail = played.hindrance
        rollout = Rollout(task, cause, detail, episode, turns, is_stored)
        episode.reward = rollout.reward
        if self.task_seconds is not None and cause == Cause.MALFORMED:
            episode.reward = 0.0  # an evaluation knows only success and failure
        if is_stored:
            self.store.save(episode)
            self.store.save(*turns)
        return rollout


def guard_policy(respond: Respond, seconds: float | None) -> Respond:
    """Wraps a policy so that it raises `Missed` if it fails, or if so many seconds pass from its first turn."""
    deadline: float | None = None

    async def respond_or_miss(context: Context) -> Reply:
        nonlocal deadline
        if seconds and deadline is None:
            deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(deadline) as limit:
                return await respond(context)
        except TimeoutError as error:
            if limit.expired():
                raise Missed(Cause.TIME, f"The task was not finished in {seconds:g} s.") from error
            raise Missed(Cause.ENDPOINT, "The model timed out.") from error
        except BackseatError as error:
            raise Missed(Cause.ENDPOINT, str(error)) from error

    return respond_or_miss
