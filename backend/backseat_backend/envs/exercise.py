"""A task with a checker and a script that solves it, and running one with or without that script."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from backseat_backend.agent.loop import Job
from backseat_backend.episode.transcript import Transcript
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.policy.base import Reply, Respond
from backseat_backend.safety.guard import Guard
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Done
from backseat_shared.protocol.observation import Observation
from backseat_shared.tables import Actor, Outcome

MAX_TURNS = 6

Script = Callable[[Observation], list[list[Call]]]
"""Maps the first observation to the calls of every turn before `done`."""
Steer = Callable[[Context], Awaitable[list[Call]]]


@dataclass(frozen=True)
class Exercise:
    """A task that is open in the browser, with its reward and a script that solves it."""

    task: str
    script: Script
    reward: Callable[[], Awaitable[float]]
    objection: Callable[[SimulatedUser], Awaitable[None]] | None = None
    """What a simulated user does instead of allowing the first proposal."""
    steer: Steer | None = None
    """Chooses each turn in place of the script, where a turn depends on what the last one brought up."""
    slips: Sequence[int] = ()
    """The script's turns that are wrong on purpose, so that it can show how to recover."""


class Demonstrator:
    """A policy that plays a script. Its turns are examples to train on, and never a measure of learning."""

    name = "demonstrator"
    actor = Actor.DEMONSTRATOR
    remote = False

    def __init__(self, script: Script, steer: Steer | None = None) -> None:
        self._script, self._steer = script, steer

    async def begin(self) -> Respond:
        turns: Iterator[list[Call]] | None = None

        async def respond(context: Context) -> Reply:
            nonlocal turns
            if self._steer:
                return Reply(await self._steer(context))
            turns = turns or iter(self._script(context.observation))
            return Reply(next(turns, [Done()]))

        return respond


async def attempt(browser: PairedBrowser, exercise: Exercise, *, demonstrate: bool = False) -> Transcript:
    """Runs the exercise, by the server's own policy unless `demonstrate`, and stores its reward."""
    policy = Demonstrator(exercise.script, exercise.steer) if demonstrate else None
    if exercise.objection is None:
        guard = Guard.unattended(browser.page.url)
        transcript = await browser.connection.start(Job(exercise.task, MAX_TURNS, guard=guard), policy).finished
    else:
        user, objections = SimulatedUser(browser.page), [exercise.objection]

        async def answer(_proposal: list[str]) -> None:
            await (objections.pop()(user) if objections else user.press("Allow"))

        transcript = await user.supervise(browser.connection.start(Job(exercise.task, MAX_TURNS), policy), answer)
    for position in exercise.slips if demonstrate else ():
        transcript.update(transcript.turns[position], outcome=Outcome.NOTED)
    transcript.episode.reward = await exercise.reward()
    transcript.store.save(transcript.episode)
    return transcript
