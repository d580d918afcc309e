"""Serves an application that we did not write, and drives it by a script that sees only what a model would."""

import asyncio
import re

from backseat_backend.agent.loop import Job
from backseat_backend.policy.base import Reply
from backseat_backend.policy.endpoint import estimate_tokens
from backseat_backend.safety.guard import Guard
from backseat_shared.prompt.context import build_prompt
from backseat_shared.protocol.calls import Done, Wait, target_of
from backseat_shared.tables import Actor

ENDPOINT_PROMPT_TOKENS = 8192
MAX_TURNS = 80
MAX_WAITS = 30


class Eyes:
    """A script's only way to know the page: the newest observation."""

    observation = None

    def all(self, role, name):
        """Both are regular expressions: for the whole role, and for the start of the name."""
        return [e for e in self.observation.elements if re.fullmatch(role, e.role) and re.match(name, e.name)]

    def find(self, role, name, index=0):
        found = self.all(role, name)
        listed = [f"{element.role} {element.name}" for element in self.observation.elements]
        assert found, f"no {role} named {name} among {listed}"
        return found[index].name

    def wait_until(self, condition):
        """Turns of `wait`, as a model would spend on an application that is still busy."""
        for count in range(1, MAX_WAITS + 1):
            if condition():
                return
            yield [Wait(seconds=count / 10)]
        raise AssertionError(f"waited in vain, on a page that says {self.observation.text!r}")

    def wait_for(self, role, name):
        yield from self.wait_until(lambda: self.all(role, name))


class SightedPolicy:
    """Plays a generator that takes `Eyes` and yields the calls of each turn."""

    name = "sighted script"
    actor = Actor.POLICY

    def __init__(self, script):
        self._eyes = Eyes()
        self._turns = script(self._eyes)

    async def begin(self):
        return self._respond

    async def _respond(self, context):
        self._eyes.observation = context.observation
        calls = next(self._turns, [Done()])
        prompt = build_prompt(context, ENDPOINT_PROMPT_TOKENS, estimate_tokens)
        unlisted = {target_of(call) for call in calls} - {None, *(element.name for element in prompt.elements)}
        assert not unlisted, f"a model would not have been shown {unlisted}"
        return Reply(calls)


async def carry_out(rig, url, task, script):
    """Runs the task to its end, with no call failed or dropped. Returns the turns that acted on the page."""
    await rig.browser.open(url)
    rig.loop = rig.browser.connection.start(Job(task, MAX_TURNS, guard=Guard.unattended(url)), SightedPolicy(script))
    await asyncio.wait_for(asyncio.shield(rig.loop.finished), 300)
    turns = await rig.turns()
    feedback = [line for turn in turns for line in turn.feedback]
    assert not [line for line in feedback if line.startswith(("failed", "refused", "not done"))], feedback
    assert rig.episode.status == "done", rig.episode.error
    return [turn for turn in turns if turn.calls[0].name not in ("wait", "done")]
