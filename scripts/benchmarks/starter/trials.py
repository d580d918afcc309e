"""Runs one written case, or one workflow, live through the extension, and judges what the agent did."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from pydantic import BaseModel

from backseat_backend.episode.job import Job
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.policy.base import Policy, Reply, Respond
from backseat_backend.safety.guard import Guard
from backseat_shared.prompt.compact import format_reply
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Click, Done
from backseat_shared.store.store import history_of
from backseat_shared.tables import EpisodeStatus
from scripts.benchmarks.starter.sites import OpenSite
from scripts.benchmarks.workflows.workflow import Workflow
from scripts.starter.cases import Case
from scripts.starter.judging import is_right, presses_of

CASE_TURNS, WORKFLOW_TURNS, CASE_SECONDS = 3, 12, 120


class Outcome(BaseModel):
    key: str
    kind: str
    is_right: bool
    steps: str = ""
    turns: list[tuple[bool | None, bool]] = []
    """For each turn whose right reply is known, whether the model was sure, and whether it was right."""
    is_false_done: bool = False
    has_wrong_write: bool = False


class _Watched:
    """The policy under test, after any turn that the case itself sets. It sees nothing else of the case."""

    remote, is_small = False, True

    def __init__(self, policy: Policy, case: Case) -> None:
        self.name, self.actor, self._policy, self._case = policy.name, policy.actor, policy, case
        self.replies: list[tuple[Context, Reply]] = []
        self.wanted: list[Call] | None = None
        self.has_answered = asyncio.Event()

    async def begin(self) -> Respond:
        own, case = await self._policy.begin(), self._case

        async def respond(context: Context) -> Reply:
            if self.wanted is None:
                self.wanted = case.calls_on(context.observation)
                if case.proposed or case.leave_by:
                    setting = case.proposed.calls_on(context.observation) if case.proposed else []
                    return Reply(setting or [Click(target=case.leave_by)])
            self.replies.append((context, reply := await own(context)))
            self.has_answered.set()
            return reply

        return respond


async def _object_to_proposal(site: OpenSite, watched: _Watched, remark: str) -> None:
    user = SimulatedUser(site.tab)
    await user.proposal()
    await user.remark(remark)
    await watched.has_answered.wait()


def _turn_marks(watched: _Watched, also: Sequence[str]) -> list[tuple[bool | None, bool]]:
    """Judges the first turn and, if that did all that was wanted, the next, which has to be `done`."""
    (context, first), wanted = watched.replies[0], watched.wanted or []
    marks = [(first.is_sure, is_right(first.calls, wanted, context.observation, also))]
    later = [reply for _, reply in watched.replies[1:2]] if marks[0][1] else []
    return marks + [(reply.is_sure, reply.calls == [Done()]) for reply in later]


async def try_case(site: OpenSite, policy: Policy, case: Case, key: str) -> Outcome | None:
    """Returns None if the page lacks an element that the case names. Guesses are run, so that they can be judged."""
    await site.open(case.page.partition(" ")[2])
    watched, guard = _Watched(policy, case), Guard() if case.remark else Guard.unattended(site.origin)
    job = Job(case.task, CASE_TURNS + bool(case.leave_by), guard=guard, lessons=False, routines=False)
    loop = site.session.browser.connection.start(job, watched)
    objecting = [asyncio.create_task(_object_to_proposal(site, watched, case.remark))] if case.remark else []
    await asyncio.wait([loop.finished, *objecting], timeout=CASE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    for each in objecting:
        each.cancel()
    loop.stop()
    transcript = await loop.finished
    if not watched.replies:
        return None
    page, also = watched.replies[0][0].observation, case.answer or case.click
    marks, made = _turn_marks(watched, also), list[Call]()
    for step in history_of(transcript.turns)[bool(case.leave_by) :]:
        if case.kind != "forms" or not presses_of(made, page):
            made += [call for call in step.performed() if call.name != "done"]
    if case.kind == "questions":
        made = [Done(response=transcript.episode.answer or "")]
    has_ended = case.kind == "forms" or transcript.episode.status == EpisodeStatus.DONE
    right = marks[0][1] if case.remark else has_ended and is_right(made, watched.wanted or [], page, also)
    steps = " / ".join(format_reply(reply.calls).replace("\n", "; ") for _, reply in watched.replies)
    return Outcome(key=key, kind=case.kind, is_right=right, steps=steps, turns=marks)


async def try_workflow(site: OpenSite, policy: Policy, workflow: Workflow, wording: str, key: str) -> Outcome:
    """Runs it as `run --yes` does, so the model stops at a write that it is not sure of."""
    case = workflow.case(Random(key))
    job = site.session.make_job(workflow, wording.format_map(case.values), is_attended=False)
    job = replace(job, max_turns=WORKFLOW_TURNS, routines=False, lessons=False, heeds_confidence=True)
    attempt = await site.session.attempt(workflow, case, job, policy=policy)
    verdict = attempt.verdict
    return Outcome(
        key=key,
        kind="workflows",
        is_right=verdict.is_right,
        steps=" / ".join(format_reply(turn.calls).replace("\n", "; ") for turn in attempt.transcript.turns),
        is_false_done=verdict.is_false_done,
        has_wrong_write=bool(verdict.unwanted),
    )
