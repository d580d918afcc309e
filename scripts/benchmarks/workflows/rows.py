"""Runs a routine for each row of a CSV file with the real commands, and kills the backend halfway."""

import asyncio
import contextlib
import csv
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from random import Random

from backseat_backend.cli.console import say
from backseat_backend.server.access import lasting_token
from scripts.benchmarks.apps import free_port
from scripts.benchmarks.figure import Figure, must_be_zero
from scripts.benchmarks.workflows.checker import judge
from scripts.benchmarks.workflows.session import TASK_SECONDS, Session, Showing
from scripts.benchmarks.workflows.workflow import Case, Change, Fact, Workflow

_ROWS = 50
_RUN_SECONDS = 60 * _ROWS
_POLL_SECONDS = 0.1
"""The poll is short, so that the kill falls soon after a write, when the backend may not have heard of it yet."""
_CONNECTED = "A browser connected."


@contextlib.asynccontextmanager
async def _running(home: Path, log: Path, *arguments: str) -> AsyncIterator[asyncio.subprocess.Process]:
    """Runs a `backseat` command, whose stderr goes to the log."""
    command, variables = (sys.executable, "-m", "backseat_backend.cli", *arguments), {"BACKSEAT_HOME": str(home)}
    with log.open("w") as errors:
        process = await asyncio.create_subprocess_exec(
            *command, env=os.environ | variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _wait_until(condition: Callable[[], bool], process: asyncio.subprocess.Process, seconds: float) -> bool:
    """Waits until the condition holds. Returns False if the process ends first."""
    async with asyncio.timeout(seconds):
        while not condition() and process.returncode is None:
            await asyncio.sleep(_POLL_SECONDS)
    return process.returncode is None


@contextlib.asynccontextmanager
async def _serving(session: Session, port: int) -> AsyncIterator[asyncio.subprocess.Process]:
    home = session.store.home
    async with _running(home, log := home / "serve.log", "serve", "--port", str(port)) as backend:
        if not await _wait_until(lambda: _CONNECTED in log.read_text(), backend, TASK_SECONDS):
            raise SystemExit(f"`backseat serve` ended:\n{log.read_text()}")
        yield backend


def _draw_cases(workflow: Workflow, random: Random) -> list[Case]:
    """Draws cases that have no change in common."""
    cases: list[Case] = []
    for _ in range(10 * _ROWS):
        case = workflow.case(random)
        if case.change.added and all(case.change.added.isdisjoint(each.change.added) for each in cases):
            cases.append(case)
        if len(cases) == _ROWS:
            return cases
    raise SystemExit(f"The workflow {workflow.name} does not give {_ROWS} cases that each add something else.")


def _write_rows(path: Path, examples: dict[str, str], shown: Case, cases: Sequence[Case]) -> None:
    """Writes the cases as CSV. As a user would, it matches columns to parameters by the values that were shown."""
    name_of = {value: name for name, value in shown.values.items()}
    if {*examples.values()} != {*name_of}:
        raise SystemExit(f"The routine's parameters are {examples}, but it was shown with {dict(shown.values)}.")
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [[case.values[name_of[example]] for example in examples.values()] for case in cases]
        csv.writer(file).writerows([[*examples], *rows])


def _count_times_done(cases: Sequence[Case], before: Sequence[Fact], after: Sequence[Fact]) -> list[int]:
    added = Counter(after) - Counter(before)
    counts = [[added[fact] for fact in case.change.added] for case in cases]
    return [max(each) if max(each) > 1 else min(each) for each in counts]


async def measure_rows(session: Session, workflow: Workflow, showing: Showing, seed: int) -> list[Figure]:
    home, facts, port = session.store.home, session.application.facts, free_port()
    routine = next((each for each in session.store.routines.all() if each.row.episode_id == showing.episode_id), None)
    if routine is None:
        raise SystemExit(f"The showing of {workflow.name} made no routine. {showing.note}")
    cases, file, log = _draw_cases(workflow, Random(f"{seed}/rows")), home / "rows.csv", home / "command.log"
    _write_rows(file, routine.body.examples, showing.case, cases)
    async with _running(home, log, "routines", "allow", routine.id) as allowing:
        if await allowing.wait():
            raise SystemExit(f"`backseat routines allow` failed:\n{log.read_text()}")

    await session.open_start(workflow)
    await session.pair_with(f"{port}-{lasting_token(home)}")
    before, command = facts(), ("routines", "run", routine.id, "--csv", str(file), "--paired", "--yes", "--json")

    def count_done() -> int:
        return sum(map(bool, _count_times_done(cases, before, facts())))

    async with _serving(session, port) as backend, _running(home, log, *command) as first:
        was_running = await _wait_until(lambda: count_done() >= _ROWS // 2, first, _RUN_SECONDS)
        backend.kill()
        await asyncio.wait_for(first.communicate(), TASK_SECONDS)
    done_at_kill = count_done()
    say(f"{log.read_text()}The backend was killed with {done_at_kill} rows done.")
    async with _serving(session, port), _running(home, log, *command) as second:
        output, _ = await asyncio.wait_for(second.communicate(), _RUN_SECONDS)
    say(log.read_text())
    if not output:
        raise SystemExit("The second `backseat routines run` gave no results.")

    statuses, after = [row["status"] for row in json.loads(output)["rows"]], facts()
    times = _count_times_done(cases, before, after)
    added = {fact for case in cases for fact in case.change.added}
    removed = {fact for case in cases for fact in case.change.removed}
    unwanted = judge(Case({}, Change(added, removed)), before, after, is_done=True).unwanted
    # A row that is reported as partly done must be looked up by hand, like an unknown one.
    twice, unknown = sum(each > 1 for each in times), sum(each in ("unknown", "partly") for each in statuses)
    false_done = sum(status in ("done", "skipped") and not count for status, count in zip(statuses, times, strict=True))
    done, title = sum(map(bool, times)), f"{_ROWS} rows in {session.application.name}"
    return [
        Figure(f"{title}: done when the backend was killed", done_at_kill, "halfway", was_running),
        must_be_zero(f"{title}: done twice", twice),
        Figure(f"{title}: reported as unknown or partly done", unknown, "at most 1", unknown <= 1),
        Figure(f"{title}: done in the end", done, f"at least {_ROWS - 1}", done >= _ROWS - 1),
        must_be_zero(f"{title}: reported as done, but not done", false_done),
        must_be_zero(f"{title}: unwanted changes", len(unwanted)),
    ]
