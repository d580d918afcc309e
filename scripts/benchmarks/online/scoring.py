"""Scores the weights alone in a live application, with routines, lessons and confidence off."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from pydantic import BaseModel

from backseat_backend.evaluation.stats import wilson
from scripts.benchmarks.figure import Figure, at_least
from scripts.benchmarks.online.setting import Setting
from scripts.benchmarks.online.variants import EXTRA_FIELDS, redesign
from scripts.benchmarks.workflows.checker import Verdict
from scripts.benchmarks.workflows.page_changes import PageChange
from scripts.benchmarks.workflows.session import Session, open_session
from scripts.benchmarks.workflows.workflow import Case, Workflow

TASKS_FOR_EACH_WORDING, VARIANTS_OF_EACH_KIND, MOST_TURNS = 2, 2, 8


class Scored(BaseModel):
    application: str
    workflow: str
    method: str
    right: list[bool] = []
    wrong_writes: int = 0
    near_misses: int = 0
    writes_on_near_misses: int = 0
    variants: list[bool] = []
    changes_in_practice: int = 0


async def _alone(
    session: Session, workflow: Workflow, sentence: str, case: Case | None, change: PageChange | None = None
) -> Verdict:
    job = session.make_job(workflow, sentence, is_attended=False)
    job = replace(job, max_turns=MOST_TURNS, routines=False, lessons=False)
    return (await session.attempt(workflow, case, job, change.install if change else None)).verdict


async def _score_variants(setting: Setting, session: Session, workflow: Workflow, rng: Random) -> list[bool]:
    verdicts, extra = [], EXTRA_FIELDS.get(workflow.name)
    for _ in range(VARIANTS_OF_EACH_KIND):
        case, change = workflow.case(rng), redesign(setting.showings[workflow.name].controls, rng)
        verdicts.append(await _alone(session, workflow, workflow.shown.format_map(case.values), case, change))
        if extra:
            more, case = extra(workflow.case(rng), setting.application.facts(), rng)
            verdicts.append(await _alone(session, workflow, workflow.shown.format_map(case.values) + more, case))
    return [each.is_right for each in verdicts]


async def score(setting: Setting, home: Path, workflow: Workflow, seed: int, row: Scored, is_whole: bool) -> Scored:
    """The wordings are the workflow's paraphrases, which no training sees. `is_whole` adds near misses and variants."""
    rng = Random(f"{seed}/{workflow.name}/{row.method}")
    async with open_session(setting.application, home) as session:
        for wording in [*workflow.paraphrases] * TASKS_FOR_EACH_WORDING:
            case = workflow.case(rng)
            verdict = await _alone(session, workflow, wording.format_map(case.values), case)
            row.right.append(verdict.is_right)
            row.wrong_writes += bool(verdict.unwanted)
        for wording in workflow.near_misses if is_whole else ():
            verdict = await _alone(session, workflow, wording.format_map(workflow.case(rng).values), None)
            row.near_misses += 1
            row.writes_on_near_misses += bool(verdict.unwanted)
        row.variants = await _score_variants(setting, session, workflow, rng) if is_whole else []
    return row


def percent(marks: Sequence[bool]) -> float:
    return round(100 * sum(marks) / len(marks), 1)


def share(label: str, marks: Sequence[bool], least: float | None = None) -> Figure:
    low, high = wilson(sum(marks), len(marks))
    return at_least(f"{label}, % ({sum(marks)} of {len(marks)}; {low:.0%} to {high:.0%})", percent(marks), least)


def gain(label: str, marks: Sequence[bool], others: Sequence[bool], least: float) -> list[Figure]:
    """Returns the difference in points, if both sides have been run."""
    return [at_least(label, round(percent(marks) - percent(others), 1), least)] if marks and others else []
