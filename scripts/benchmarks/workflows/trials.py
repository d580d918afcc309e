"""Shows each of an application's workflows once, and then tries them."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from random import Random
from typing import Any

from playwright.async_api import Error

from backseat_shared.prompt.compact import format_call
from scripts.benchmarks.workflows.checker import Verdict
from scripts.benchmarks.workflows.hands import ShowingError
from scripts.benchmarks.workflows.page_changes import Control, PageChange, plan_changes
from scripts.benchmarks.workflows.results import Kind, Result, Results
from scripts.benchmarks.workflows.session import TASK_SECONDS, Session, Showing
from scripts.benchmarks.workflows.workflow import Application, Workflow

ROUTINE_KINDS: tuple[Kind, ...] = ("shown", "paraphrase", "near-miss", "renamed", "moved", "banner")
_TURNS_WITHOUT_ROUTINES = 6
_SHOWINGS = 2
"""The most tries at a showing. One that breaks off is stopped, which teaches nothing, and begun again."""
_CHANGES = 3
"""The most page changes to try in a trial, since a routine may never visit the page of a changed control."""
_BREAKS = (Error, ShowingError, TimeoutError)


@dataclass(frozen=True)
class Trial:
    application: str
    workflow: Workflow
    kind: Kind
    wording: str
    is_attended: bool = True
    number: int = 0

    @property
    def key(self) -> str:
        return f"{self.application}/{self.workflow.name}/{self.kind}/{self.wording}/{self.is_attended}/{self.number}"

    def make_result(self, sentence: str, verdict: Verdict, **details: Any) -> Result:
        names = {"key": self.key, "application": self.application, "workflow": self.workflow.name}
        return Result(
            **names, kind=self.kind, is_attended=self.is_attended, sentence=sentence, verdict=verdict, **details
        )

    def make_broken_result(self, error: Exception) -> Result:
        message = f"{type(error).__name__}: {error}"
        return self.make_result(self.wording, Verdict(False, False), error=message, is_broken=True)


def _plan(application: str, workflow: Workflow, kind: Kind) -> Iterator[Trial]:
    trial = Trial(application, workflow, kind, workflow.shown, is_attended=False)
    if kind in ("shown", "no-routines"):
        yield from (trial, replace(trial, number=1))
    if kind == "shown":
        yield replace(trial, is_attended=True)
    elif kind == "paraphrase":
        yield from (replace(trial, wording=wording, is_attended=True) for wording in workflow.paraphrases)
    elif kind == "near-miss":
        for wording in workflow.near_misses:
            yield from (replace(trial, wording=wording, is_attended=is_attended) for is_attended in (True, False))
    elif kind != "no-routines":
        yield trial


def _plan_showing(application: str, workflow: Workflow) -> Trial:
    return Trial(application, workflow, "showing", workflow.shown)


async def show_once(session: Session, workflow: Workflow, seed: int, results: Results) -> Showing | None:
    """Shows the workflow and records the result. Returns None if the simulated user could not get through it."""
    trial = _plan_showing(session.application.name, workflow)
    random = Random(f"{seed}/{trial.key}")
    for _ in range(_SHOWINGS):
        started = time.monotonic()
        try:
            showing = await asyncio.wait_for(session.show(workflow, workflow.case(random)), 2 * TASK_SECONDS)
        except _BREAKS as error:
            results.add(trial.make_broken_result(error))
            continue
        sentence, seconds = workflow.shown.format_map(showing.case.values), time.monotonic() - started
        details = {"error": showing.note, "seconds": seconds, "episode_id": showing.episode_id}
        results.add(trial.make_result(sentence, showing.verdict, **details))
        return showing
    return None


async def _attempt(session: Session, trial: Trial, random: Random, change: PageChange | None = None) -> Result:
    workflow, case = trial.workflow, trial.workflow.case(random)
    job = session.make_job(workflow, trial.wording.format_map(case.values), trial.is_attended)
    if trial.kind == "no-routines":
        job = replace(job, routines=False, max_turns=_TURNS_WITHOUT_ROUTINES)
    wanted = None if trial.kind == "near-miss" else case
    attempt = await session.attempt(workflow, wanted, job, change.install if change else None)
    steps = [
        f"{turn.actor}: {format_call(call) if call else '(no call)'} -> {feedback}"[:400]
        for turn in attempt.transcript.turns
        for call, feedback in zip_longest(turn.calls, turn.feedback)
    ]
    result = trial.make_result(
        job.task,
        attempt.verdict,
        error=attempt.error,
        seconds=attempt.seconds,
        offers=attempt.offers,
        model_turns=attempt.model_turns,
        is_cut_off=attempt.is_cut_off,
        episode_id=attempt.transcript.episode.id,
        steps=steps,
    )
    if change:
        result.change, result.applied, result.counts = change.summary, sorted(change.applied), change.is_applied
    return result


async def _run_trial(session: Session, trial: Trial, controls: Sequence[Control], seed: int) -> Result:
    random = Random(f"{seed}/{trial.key}")
    if trial.kind not in ("renamed", "moved", "banner"):
        return await _attempt(session, trial, random)
    result = trial.make_result(trial.wording, Verdict(False, False), change="no control to change", counts=False)
    for change in islice(plan_changes(trial.kind, controls, random), _CHANGES):
        result = await _attempt(session, trial, random, change)
        if result.counts or not result.verdict.is_right:
            break
    return result


async def try_application(
    application: Application,
    opening: AbstractAsyncContextManager[Session],
    kinds: Collection[Kind],
    seed: int,
    results: Results,
    only: Collection[str] = (),
) -> list[Result]:
    """Runs the trials that `results` lacks. All workflows are shown, even if `only` names those to try."""
    name, tried = application.name, [each for each in application.workflows if not only or each.name in only]
    trials = [trial for kind in kinds for workflow in tried for trial in _plan(name, workflow, kind)]
    if pending := [trial for trial in trials if not results.is_finished(trial.key)]:
        async with opening as session:
            showings = {each.name: await show_once(session, each, seed, results) for each in application.workflows}
            for trial in pending:
                showing = showings[trial.workflow.name]
                try:
                    if showing is None:
                        raise ShowingError("The workflow could not be shown.")
                    results.add(await _run_trial(session, trial, showing.controls, seed))
                except _BREAKS as error:
                    results.add(trial.make_broken_result(error))
    keys = [trial.key for trial in (*(_plan_showing(name, each) for each in tried), *trials)]
    return [*filter(None, map(results.get, keys))]
