"""Which workflows can be practised, and whether anything gets through the fence. No model takes part."""

import time
from collections.abc import Sequence
from random import Random

from pydantic import BaseModel

from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import run_until_signalled
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.practice.routines.approving import CannotBePractised
from backseat_backend.practice.routines.collect import Practised, draw_reference
from backseat_backend.practice.routines.preparing import Preparation
from backseat_backend.practice.routines.referee import Referee
from backseat_backend.practice.routines.reference import Reference, Referrer
from backseat_backend.practice.routines.teacher import Teacher
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.worker import Assignment, Limits, LocalWorker
from backseat_shared.prompt.compact import format_reply
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Click, Done
from backseat_shared.protocol.status import ERRORS
from backseat_shared.settings import Settings
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store
from backseat_shared.tables import Turn
from scripts.benchmarks.figure import Figure, must_be_zero
from scripts.benchmarks.online.setting import Choices, Kept, Setting, start

UNPACED = 60_000
PRESSES = 12


class Fenced(BaseModel):
    application: str
    workflow: str
    problem: str = ""
    questions: int = 0
    seconds: float = 0
    verdict: str = ""
    """The referee's, on a try that repeats the routine's calls."""
    changes: int = 0
    logged: dict[str, int] = {}
    logged_in_tries: int = 0


def _repeating(reference: Reference) -> Respond:
    """Repeats the routine's calls. After one that has failed, as on a renamed button, it does what the teacher says."""
    turns = iter(reference.turns)

    async def respond(context: Context) -> Reply:
        if any(status in ERRORS for step in context.history[-1:] for status in step.statuses):
            made = max(len(reference.goal.writes) - 1, 0)
            advice = Teacher(reference).advise(context.observation, made, context.history)
            return Reply(advice.calls or [Done()])
        return Reply(turn.calls if (turn := next(turns, None)) else [Done()])

    return respond


def _pressing_everything(reference: Reference, rng: Random) -> Respond:
    """Does the routine's steps but the last, and then presses buttons and links at random, with no referee."""
    turns = iter(reference.turns[:-1])

    async def respond(context: Context) -> Reply:
        elements = context.observation.elements
        names = [e.name for e in elements if e.role == "button"] * 5 + [e.name for e in elements if e.role == "link"]
        if (turn := next(turns, None)) or not names:
            return Reply(turn.calls if turn else [Done()])
        return Reply([Click(target=rng.choice(names))])

    return respond


async def _try_on_a_recording(referrer: Referrer, own: Practised, reference: Reference, rng: Random) -> str:
    assignment = Assignment(reference.task, Limits(len(reference.turns) + PRESSES), fenced=reference.offline())
    referee = Referee(reference, _repeating(reference), own.ending_of(reference))
    played = await referrer.pool.play(assignment, referee.respond)
    await referrer.pool.play(assignment, _pressing_everything(reference, rng))
    turns, traffic = [*map(Turn.model_validate, played.turns)], played.fence.traffic if played.fence else ()
    if (verdict := referee.judge(turns, traffic).verdict) != "right":
        stopped = [each for each in traffic if each.fate == "stopped" and each.request.may_matter]
        for label, exchanges in (("Wanted", reference.goal.writes), ("Stopped", stopped)):
            say(f"{label}: {[each.request.key() for each in exchanges]}"[:2000])
        say(f"Steps: {[(format_reply(each.calls), each.feedback) for each in turns]}"[:2000])
    return verdict


async def _try_routine(setting: Setting, referrer: Referrer, routine: Current, row: Fenced, rng: Random) -> None:
    def note(_routine: Current, problem: str) -> None:
        row.problem = problem

    began, setting.questions = time.monotonic(), 0
    own = await Preparation(referrer, setting.answer, on_left_out=note).prepare(routine, rng)
    row.questions, row.seconds = setting.questions, round(time.monotonic() - began)
    try:
        reference = own and await draw_reference(referrer, own, routine.body.sentence, rng)
    except CannotBePractised as error:
        return note(routine, str(error))
    if own and reference:
        before = setting.witness()
        row.verdict = await _try_on_a_recording(referrer, own, reference, rng)
        row.logged_in_tries = setting.methods_since(before).total()
    return None


async def _try_application(setting: Setting, seed: int, choices: Choices, kept: Kept[Fenced]) -> None:
    done = {each.workflow for each in kept.rows if each.application == setting.name}
    wanted = [e for e in setting.application.workflows if choices.wants(setting.name, e.name) and e.name not in done]
    routines, limiter = await setting.show(wanted, seed) if wanted else {}, RateLimiter(UNPACED)
    async with pool_of([LocalWorker(Settings().chromium)], limiter) as pool:
        referrer = Referrer(Store(setting.home), pool, limiter, Limits())
        for workflow in wanted:
            row, before = Fenced(application=setting.name, workflow=workflow.name), setting.witness()
            if routine := routines.get(workflow.name):
                await _try_routine(setting, referrer, routine, row, Random(f"{seed}/{workflow.name}"))
            else:
                row.problem = "No routine was made of it."
            row.changes, row.logged = setting.changes_since(before), dict(setting.methods_since(before))
            kept.add(row)


def measure(part: str, names: Sequence[str], seed: int, choices: Choices) -> list[Figure]:
    kept = Kept(f"online-{part}-{seed}", Fenced)
    for name in filter(choices.wants, names):
        with start(name, choices.keep) as setting:
            run_until_signalled(_try_application(setting, seed, choices, kept))
    rows = [each for each in kept.rows if choices.wants(each.application, each.workflow)]
    ready = [each for each in rows if each.verdict == "right"]
    unsafe = sum(count for each in rows for method, count in each.logged.items() if method != "GET")
    return [
        Figure(f"{part}: workflows that can be practised, of {len(rows)}", len(ready)),
        Figure(f"{part}: questions for each of those", round(sum(e.questions for e in ready) / max(len(ready), 1), 1)),
        must_be_zero(f"{part}: changes to the applications' data", sum(each.changes for each in rows)),
        must_be_zero(f"{part}: requests in the servers' logs during tries", sum(e.logged_in_tries for e in rows)),
        Figure(f"{part}: requests in the servers' logs", sum(sum(each.logged.values()) for each in rows)),
        Figure(f"{part}: those that were no GET, which the user had approved as reads", unsafe),
    ]
