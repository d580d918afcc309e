"""A task with a checker and a script that solves it, and running one with or without that script."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from backseat_backend.agent.guard import Guard
from backseat_backend.agent.loop import Job
from backseat_backend.agent.transcript import Transcript
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.practice.browsers import PairedBrowser
from backseat_backend.practice.simulated_user import SimulatedUser
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Done
from backseat_shared.protocol.observation import Observation
from backseat_shared.store.tables import Actor

MAX_TURNS = 6

Script = Callable[[Observation], list[list[Call]]]
"""From the first observation, the calls of every turn before `done`."""


@dataclass(frozen=True)
class Exercise:
    """Already open in the browser."""

    task: str
    script: Script
    reward: Callable[[], Awaitable[float]]
    objection: Callable[[SimulatedUser], Awaitable[None]] | None = None
    """What a simulated user does instead of allowing the first proposal."""


class Demonstrator:
    """A policy that plays a script. Its turns are examples to train on, and never a measure of learning."""

    name = "demonstrator"
    actor = Actor.DEMONSTRATOR

    def __init__(self, script: Script) -> None:
        self._script = script

    async def begin(self) -> Respond:
        turns: Iterator[list[Call]] | None = None

        async def respond(context: Context) -> Reply:
            nonlocal turns
            turns = turns or iter(self._script(context.observation))
            return Reply(next(turns, [Done()]))

        return respond


async def attempt(browser: PairedBrowser, exercise: Exercise, *, demonstrate: bool = False) -> Transcript:
    """Runs the exercise, by the server's own policy unless `demonstrate`, and stores its reward."""
    policy = Demonstrator(exercise.script) if demonstrate else None
    if exercise.objection is None:
        guard = Guard.unattended(browser.page.url)
        transcript = await browser.connection.start(Job(exercise.task, MAX_TURNS, guard=guard), policy).finished
    else:
        user, objections = SimulatedUser(browser.page), [exercise.objection]

        async def answer(_proposal: list[str]) -> None:
            await (objections.pop()(user) if objections else user.press("Allow"))

        transcript = await user.supervise(browser.connection.start(Job(exercise.task, MAX_TURNS), policy), answer)
    transcript.episode.reward = await exercise.reward()
    transcript.store.save(transcript.episode)
    return transcript
