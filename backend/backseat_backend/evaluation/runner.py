"""Runs and scores tasks with one fixed policy, in a store of their own."""

import contextlib
import hashlib
import json
import time
from dataclasses import dataclass, field

import playwright.async_api

from backseat_backend.data.folders import EVALUATION_FOLDER
from backseat_backend.envs import miniwob
from backseat_backend.envs.task_files import Task
from backseat_backend.episode.transcript import Transcript
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import Site, local_site
from backseat_backend.policy.base import Policy, Respond, is_remote
from backseat_backend.rollout.episode import Missed, Trial, first_line
from backseat_backend.rollout.results import POLICYS_OWN, Cause, Result
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.reward import scorer_of as scorer_of
from backseat_backend.server.app import serving
from backseat_backend.signals.judge import Judge
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store

FOLDER = EVALUATION_FOLDER
NOT_STORED = "Storing is off for this site."
# Those that change what the policy reads, may write, or may do.
SHARED_SETTINGS = {"max_turns", "screenshots"}
LOCAL_SETTINGS = {"temperature", "prompt_tokens"}
ENDPOINT_SETTINGS = {"endpoint_prompt_tokens", "endpoint_reply_tokens", "endpoint_images", "endpoint_tools"}


class Pinned:
    """A policy as it was at one moment. A trainer may publish while an evaluation runs, and must not change it."""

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
        """Not of its id or its place, so that adding or sorting rows keeps the results of the others."""
        names = SHARED_SETTINGS | (ENDPOINT_SETTINGS if self.policy.remote else LOCAL_SETTINGS)
        judge = self.judge if self._scoring.scorer(task) == "judge" else None
        parts = [
            [task.sentence, task.url, task.answers, task.checker, task.miniwob, task.repeat],
            [self.policy.name, self.policy.identity, PROMPT_VERSION, float(self.seconds)],
            self.settings.model_dump(include=names),
            judge and [judge.model, judge.url],
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]

    async def attempt(self, task: Task) -> Result:
        started = time.monotonic()
        self.store.sites.copy(self.users_store.sites.rules())
        trial = Trial(task, self.settings.max_turns, self.seconds, self.settings.screenshots)
        try:
            self._scoring.refuse_early(task, self.policy.remote)
            played = await self._play(trial)
            files = played.store.screenshots
            cause, detail = None, await self._scoring.score(task, played.episode, played.turns, files, trial.sites)
        except Missed as missed:
            blamed = (missed.cause in POLICYS_OWN and trial.hindrance()) or missed
            cause, detail = blamed.cause, str(blamed)
        return self._result(trial, cause, detail, time.monotonic() - started)

    async def _play(self, trial: Trial) -> Transcript:
        pages = local_site(miniwob.pages_folder()) if trial.task.miniwob else contextlib.nullcontext(Site())
        try:
            with pages as site:
                async with (
                    serving(self.store, self.policy, self.settings.max_turns) as server,
                    paired_browser(server, headless=True, chromium=self.settings.chromium) as browser,
                ):
                    return await trial.run(browser, site)
        except BackseatError as error:
            raise Missed(Cause.BROWSER, str(error)) from error
        except playwright.async_api.Error as error:
            raise Missed(Cause.BROWSER, first_line(error)) from error

    def _result(self, trial: Trial, cause: Cause | None, detail: str, seconds: float) -> Result:
        task, transcript = trial.task, trial.transcript
        result = Result(
            key=self.key(task),
            id=task.id,
            task=task.sentence,
            url=task.url,
            group=task.group,
            model=self.policy.name,
            adapter=self.policy.adapter,
            success=cause is None or (False if cause in POLICYS_OWN else None),
            cause=cause,
            detail=detail,
            scored_by=self._scoring.scorer(task) if cause in (None, Cause.WRONG) else None,
            turns=len(transcript.turns) if transcript else 0,
            seconds=round(seconds, 1),
        )
        if transcript is None:
            return result
        if not self._scoring.allowed("store", trial.sites):  # a judge's reasons and an error may quote the page too
            return result.model_copy(update={"detail": NOT_STORED})
        episode = transcript.episode
        episode.source, episode.reward = task.id, None if result.success is None else float(result.success)
        transcript.store.save(episode)
        return result.model_copy(update={"task": episode.task, "answer": episode.answer, "episode": episode.id})
