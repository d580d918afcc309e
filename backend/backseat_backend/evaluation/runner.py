"""Runs and scores tasks with one fixed policy, in a store of their own."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from backseat_backend.data.folders import EVALUATION_FOLDER
from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Policy, Respond, is_remote
from backseat_backend.rollout.pool import Pool, pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.results import POLICYS_OWN, Cause, Result, ResultsFile
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollout, Rollouts
from backseat_backend.rollout.worker import Limits, LocalWorker
from backseat_backend.signals.judge import Judge
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store

FOLDER = EVALUATION_FOLDER
NOT_STORED = "Storing is off for this site."
# The settings that change what the policy reads, may write, or may do.
SHARED_SETTINGS = {"max_turns", "screenshots"}
LOCAL_SETTINGS = {"temperature", "prompt_tokens"}
ENDPOINT_SETTINGS = {"endpoint_prompt_tokens", "endpoint_reply_tokens", "endpoint_images", "endpoint_tools"}
# A wrong key or a missing browser would fail every task alike.
FAULTS = (Cause.ENDPOINT, Cause.JUDGE, Cause.BROWSER, Cause.CHECKER)
FAULTS_IN_A_ROW = 3
GRACE_SECONDS = 60
"""Time beyond the task's limit, for the checker. After that the browser is taken to hang."""


class Pinned:
    """A policy frozen at one adapter, since a trainer may publish another while an evaluation runs."""

    def __init__(self, policy: Policy, respond: Respond, identity: str, adapter: str | None = None) -> None:
        self.name, self.actor, self.remote = policy.name, policy.actor, is_remote(policy)
        self.identity, self.adapter = identity, adapter
        self._respond = respond

    async def begin(self) -> Respond:
        return self._respond


@dataclass
class Evaluation:
    settings: Settings
    users_store: Store
    policy: Pinned
    judge: Judge | None
    seconds: float
    """The time limit of one task."""
    store: Store = field(init=False)

    def __post_init__(self) -> None:
        self.store = Store(self.users_store.home / FOLDER)

    @property
    def _scoring(self) -> Scoring:
        return Scoring(self.users_store, self.judge)

    def key(self, task: Task) -> str:
        """Hashes all that a result depends on. The id and position are left out, so that rows may be reordered."""
        names = SHARED_SETTINGS | (ENDPOINT_SETTINGS if self.policy.remote else LOCAL_SETTINGS)
        judge = self.judge if self._scoring.scorer(task) == "judge" else None
        parts = [
            [task.sentence, task.url, task.answers, task.checker, task.miniwob, task.repeat],
            [self.policy.name, self.policy.identity, PROMPT_VERSION, float(self.seconds)],
            self.settings.model_dump(include=names),
            [judge.model, judge.url] if judge else None,
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]

    def known(self, tasks: Sequence[Task], file: ResultsFile) -> list[Result]:
        """Returns the results that the file has of these tasks, under the names that their rows have now."""
        found = ((task, file.latest.get(self.key(task))) for task in tasks)
        return [result.model_copy(update={"id": task.id, "group": task.group}) for task, result in found if result]

    def _open_pool(self) -> AbstractAsyncContextManager[Pool]:
        return pool_of([LocalWorker(self.settings.chromium)], RateLimiter(math.inf))

    async def run(self, tasks: Sequence[Task], on_result: Callable[[Result], None]) -> bool:
        """Attempts the tasks in order. Returns False if it gave up, after too many faults in a row."""
        faults = 0
        async with self._open_pool() as pool:
            for task in tasks:
                if faults == FAULTS_IN_A_ROW:
                    return False
                on_result(result := await self.attempt(task, pool))
                faults = faults + 1 if result.cause in FAULTS else 0
        return True

    async def attempt(self, task: Task, pool: Pool | None = None) -> Result:
        if pool is None:
            async with self._open_pool() as own:
                return await self.attempt(task, own)
        started, policy, patience = time.monotonic(), self.policy, self.seconds + GRACE_SECONDS
        self.store.sites.copy(self.users_store.sites.rules())
        limits = Limits(self.settings.max_turns, patience, math.inf, self.settings.screenshots)
        rollouts = Rollouts(pool, self._scoring, self.store, limits, policy.name, policy.remote, self.seconds)
        return self._make_result(await rollouts.play(task, await policy.begin()), time.monotonic() - started)

    def _make_result(self, rollout: Rollout, seconds: float) -> Result:
        task, cause, episode = rollout.task, rollout.cause, rollout.episode
        is_counted = cause is None or cause in POLICYS_OWN
        result = Result(
            key=self.key(task),
            id=task.id,
            task=task.sentence,
            url=task.url,
            group=task.group,
            model=self.policy.name,
            adapter=self.policy.adapter,
            success=(cause is None) if is_counted else None,
            cause=cause,
            detail=rollout.detail,
            scored_by=self._scoring.scorer(task) if cause in (None, Cause.WRONG) else None,
            turns=len(rollout.turns),
            seconds=round(seconds, 1),
        )
        if episode is None:
            return result
        if not rollout.is_stored:  # a judge's reasons and an error may quote the page too
            return result.model_copy(update={"detail": NOT_STORED})
        return result.model_copy(update={"task": episode.task, "answer": episode.answer, "episode": episode.id})
