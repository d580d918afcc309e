"""Shows a workflow once, practises it by each method, and scores the weights alone on new values and wordings."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from pydantic import BaseModel

from backseat_backend.cli.practice import Options
from backseat_backend.cli.practice_routines import RoutineOptions, practise_routines
from backseat_backend.cli.wiring import run_until_signalled
from backseat_backend.evaluation.stats import wilson
from backseat_backend.practice.collect import FOR_ROUTINES
from backseat_backend.rollout.worker import Limits
from backseat_shared.settings import Settings
from backseat_trainer.service.process import run_trainer
from scripts.benchmarks.figure import Figure, at_least, must_be_zero
from scripts.benchmarks.online.fence import UNPACED
from scripts.benchmarks.online.setting import Choices, Kept, Setting, start
from scripts.benchmarks.workflows.session import open_session
from scripts.benchmarks.workflows.workflow import Workflow

WORKFLOWS = {
    "development": (
        ("django_admin", "change_email"),
        ("fossil", "report_bug"),
        ("gitea", "file_issue"),
        ("mailpit", "tag_mail"),
    ),
    "test": (
        ("mediawiki", "add a line to a page"),
        ("mediawiki", "block a user"),
        ("otterwiki", "rename a page"),
        ("shaarli", "post a note"),
        ("shaarli", "find and delete a bookmark"),
        ("wagtail", "unpublish a page"),
    ),
}
TASKS_FOR_EACH_WORDING, MOST_TURNS, TEMPERATURE = 2, 8, 0.8
UNTAUGHT, SHOWN, DEFAULT = "starter", "showing", "hybrid"


@dataclass(frozen=True)
class _Method:
    evaluative: float = 0
    directive: float = 0
    shown: float = 0
    tries: int = FOR_ROUTINES.group_size


METHODS = {
    DEFAULT: _Method(1, 1, 1),
    "supervised": _Method(shown=1, tries=0),
    "dagger": _Method(shown=1),
    "grpo": _Method(evaluative=1),
    "directive": _Method(directive=1),
}
"""Each goes on from the showing, for the same time. With no tries, only the routine's own runs are trained on."""


class Scored(BaseModel):
    application: str
    workflow: str
    method: str
    right: list[bool] = []
    wrong_writes: int = 0
    near_misses: int = 0
    writes_on_near_misses: int = 0
    changes_in_practice: int = 0


async def _score(setting: Setting, home: Path, workflow: Workflow, seed: int, row: Scored) -> Scored:
    """The wordings are the workflow's paraphrases, which practice never sees. Confidence is off, so it always acts."""
    async with open_session(setting.application, home) as session:
        for number, wording in enumerate([*workflow.paraphrases] * TASKS_FOR_EACH_WORDING + [*workflow.near_misses]):
            case = workflow.case(Random(f"{seed}/{workflow.name}/{row.method}/{number}"))
            job = session.make_job(workflow, wording.format_map(case.values), is_attended=False)
            job, is_near_miss = (
                replace(job, max_turns=MOST_TURNS, routines=False, lessons=False),
                wording in workflow.near_misses,
            )
            verdict = (await session.attempt(workflow, None if is_near_miss else case, job)).verdict
            if is_near_miss:
                row.near_misses += 1
                row.writes_on_near_misses += bool(verdict.unwanted)
            else:
                row.right.append(verdict.is_right)
                row.wrong_writes += bool(verdict.unwanted)
    return row


def _practise(setting: Setting, home: Path, method: _Method, seed: int, minutes: float) -> int:
    """Returns how many of the application's facts have changed."""
    weights = {
        "weight_evaluative": method.evaluative,
        "weight_directive": method.directive,
        "weight_shown": method.shown,
    }
    settings = Settings(home=home, endpoint=None, temperature=TEMPERATURE).model_copy(update=weights)
    recipe = replace(FOR_ROUTINES, groups=10_000, seconds=60 * minutes, group_size=method.tries, seed=seed)
    before, options = setting.witness(), Options(["routines"], recipe, Limits(MOST_TURNS), calls_per_minute=UNPACED)
    practise_routines(settings, options, RoutineOptions(), setting.answer)
    return setting.changes_since(before)


def _try_workflow(
    setting: Setting, name: str, methods: Sequence[str], seed: int, minutes: float, kept: Kept[Scored]
) -> None:
    workflow = next(each for each in setting.application.workflows if each.name == name)
    run_until_signalled(setting.show([workflow], seed))
    for method in methods:
        row, home = Scored(application=setting.name, workflow=name, method=method), setting.home
        if method != UNTAUGHT:
            run_trainer(Settings(home=home, endpoint=None), once=True, wait=lambda: None)
        shutil.copytree(home, home := home.with_name(method))
        if method in METHODS:
            row.changes_in_practice = _practise(setting, home, METHODS[method], seed, minutes)
        kept.add(run_until_signalled(_score(setting, home, workflow, seed, row)))


def _figures_of(label: str, rows: Sequence[Scored], has_targets: bool) -> list[Figure]:
    marks = [mark for each in rows for mark in each.right]
    low, high = wilson(sum(marks), len(marks))
    name = f"{label}: right, % ({sum(marks)} of {len(marks)}; {low:.0%} to {high:.0%})"
    counts = {
        "tasks with a wrong or repeated write": sum(each.wrong_writes for each in rows),
        f"writes on {sum(e.near_misses for e in rows)} near misses": sum(e.writes_on_near_misses for e in rows),
    }
    return [
        at_least(name, round(100 * sum(marks) / len(marks), 1), 80 if has_targets else None),
        *((must_be_zero if has_targets else Figure)(f"{label}: {what}", count) for what, count in counts.items()),
        must_be_zero(f"{label}: changes to the data in practice", sum(each.changes_in_practice for each in rows)),
    ]


def measure(part: str, seed: int, choices: Choices) -> list[Figure]:
    known = [UNTAUGHT, SHOWN, *(METHODS if part == "development" else ("supervised", DEFAULT))]
    if unknown := {*choices.methods.split(",")} - {"", UNTAUGHT, SHOWN, *METHODS}:
        raise SystemExit(f"There is no method {min(unknown)}. Choose from: {', '.join([UNTAUGHT, SHOWN, *METHODS])}.")
    methods = [
        each
        for each in (UNTAUGHT, SHOWN, *METHODS)
        if each in (choices.methods.split(",") if choices.methods else known)
    ]
    kept = Kept(f"online-{part}-{seed}-{choices.minutes:g}", Scored)
    wanted = [each for each in WORKFLOWS[part] if choices.wants(*each)]
    for application, name in wanted:
        done = {each.method for each in kept.rows if (each.application, each.workflow) == (application, name)}
        if left := [each for each in methods if each not in done]:
            with start(application, choices.keep) as setting:
                _try_workflow(setting, name, left, seed, choices.minutes, kept)
    rows = [each for each in kept.rows if (each.application, each.workflow) in wanted]
    by_method = {method: [each for each in rows if each.method == method] for method in methods if rows}
    return [e for method, own in by_method.items() for e in _figures_of(f"{part}, {method}", own, method == DEFAULT)]
