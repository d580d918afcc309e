"""Decides whether a task may be run, and whether an episode that ended with `done` has solved it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from backseat_backend.envs.task_files import Task
from backseat_backend.rollout.episode import Missed
from backseat_backend.rollout.results import Cause
from backseat_backend.signals.answers import is_right
from backseat_backend.signals.judge import Judge, JudgeSilent
from backseat_shared.store.screenshots import Screenshots
from backseat_shared.store.sites import Use
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Turn


def scorer_of(task: Task, has_judge: bool) -> str | None:
    """Names what scores the task, if anything can. The judge is asked only where there is no checker and no answer."""
    if task.checker or task.miniwob:
        return "checker+answer" if task.answers else "checker"
    if task.answers:
        return "answer"
    return "judge" if has_judge else None


@dataclass(frozen=True)
class Scoring:
    users_store: Store
    judge: Judge | None

    def scorer(self, task: Task) -> str | None:
        return scorer_of(task, self.judge is not None)

    def allowed(self, use: Use, sites: Collection[str]) -> bool:
        """Checks the site rules as they are now, since the user may have changed them during the task."""
        return self.users_store.sites.rules().allow(use, sites)

    def refuse_early(self, task: Task, remote: bool) -> None:
        scorer, sites = self.scorer(task), task.sites
        if scorer is None:
            raise Missed(Cause.UNSCORABLE, "It has no answer and no checker, and there is no judge.")
        if not self.allowed("see", sites):
            raise Missed(Cause.SITE_RULE, "Its site is blocked.")
        if (remote or scorer == "judge") and not self.allowed("send", sites):
            raise Missed(Cause.SITE_RULE, "Sending to an endpoint is off for its site.")

    async def score(
        self, task: Task, episode: Episode, turns: Sequence[Turn], files: Screenshots, sites: Collection[str]
    ) -> str:
        """Checks the answer or asks the judge. Raises `Missed` on a failure, else returns any reasons of the judge."""
        if task.answers and not is_right(episode.answer or "", task.answers):
            raise Missed(Cause.WRONG, "Its answer is not the expected one.")
        if self.judge is None or self.scorer(task) != "judge":
            return ""
        if not self.allowed("send", sites):
            raise Missed(Cause.SITE_RULE, "It saw a site for which sending is off, so no judge was asked.")
        try:
            verdict = await self.judge.judge(episode, turns, files)
        except JudgeSilent as error:
            raise Missed(Cause.JUDGE, str(error)) from error
        if not verdict.success:
            raise Missed(Cause.WRONG, verdict.reason)
        return verdict.reason
