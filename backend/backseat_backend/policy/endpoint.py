"""The policy that asks a model at an OpenAI-compatible endpoint."""

import asyncio
import json
from functools import partial
from typing import Any

from backseat_backend.policy.base import Reply, Respond
from backseat_backend.policy.completion import Completion
from backseat_backend.policy.credentials import read_credentials
from backseat_backend.policy.openai_client import MAX_IMAGES, Chat, Request, Sleep, UnreadableCall, newest
from backseat_backend.policy.refusals import Abilities
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.compact import MalformedReply
from backseat_shared.prompt.context import Context, Prompt, build_prompt
from backseat_shared.prompt.tools import NO_CALL, parse_tool_blocks, parse_tool_calls, system_prompt, tool_definitions
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call
from backseat_shared.settings import Settings
from backseat_shared.store.screenshots import name_of
from backseat_shared.tables import Actor

BYTES_PER_TOKEN = 3  # we lack the remote tokenizer, so this errs on the small side

# Even calls that parse do not run then: the last may have lost its arguments, and the plan its end.
UNFINISHED = {
    "length": "the reply was cut off at the token limit, so no call ran; think less, and make fewer calls",
    "content_filter": "the server's content filter stopped the reply, so no call ran",
}


def estimate_tokens(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def _calls_in(completion: Completion) -> list[Call]:
    if completion.finish_reason in UNFINISHED:
        raise MalformedReply(UNFINISHED[completion.finish_reason])
    if not completion.calls and not completion.content.strip() and completion.reasoning:
        raise MalformedReply(f"{NO_CALL}, only thinking; calls inside your thinking do not run")
    calls = parse_tool_calls(completion.calls) if completion.calls else parse_tool_blocks(completion.content)
    if len(calls) > MAX_CALLS_PER_TURN:
        raise MalformedReply(f"a turn has at most {MAX_CALLS_PER_TURN} calls")
    return calls


def _record(request: Request, completion: Completion) -> dict[str, Any]:
    images = [{"type": "image", "screenshot": name_of(image)} for image in request.images]
    user = {"role": "user", "content": [{"type": "text", "text": request.text}, *images]}
    calls = [{"type": "function", "function": {"name": name, "arguments": text}} for name, text in completion.calls]
    reply = {"content": completion.content or None, "tool_calls": calls or None}
    if completion.reasoning:
        reply["reasoning"] = completion.reasoning
    return {"messages": [{"role": "system", "content": request.system}, user], "reply": json.dumps(reply)}


class EndpointPolicy:
    actor = Actor.POLICY
    remote = True

    def __init__(self, settings: Settings, sleep: Sleep = asyncio.sleep) -> None:
        if settings.endpoint is None:
            raise BackseatError("No endpoint is set. Give one with --endpoint.")
        self.name = settings.model
        self._settings = settings
        images = MAX_IMAGES if settings.endpoint_images else 0
        abilities = Abilities(images, settings.endpoint_tools, settings.endpoint_stream)
        self._chat = Chat(read_credentials(settings.endpoint), self.name, settings, abilities, sleep)
        self._tools = {points: tool_definitions(points) for points in (True, False)}
        self._knows_tools: bool | None = None
        """Whether `tools` reaches the model. A chat template may drop it without a word; only replies can tell."""

    async def begin(self) -> Respond:
        return self._respond

    def _compose(self, prompt: Prompt, abilities: Abilities) -> Request:
        points = abilities.images > 0
        system = system_prompt(points, describe_tools=not abilities.tools or self._knows_tools is False)
        # Without the newest screenshot, the model would take an earlier one for the page as it is now.
        images = [*prompt.earlier_screenshots, prompt.screenshot] if prompt.screenshot else []
        return Request(system, prompt.text, newest(images, abilities), self._tools[points] if abilities.tools else ())

    async def _respond(self, context: Context) -> Reply:
        prompt = await asyncio.to_thread(build_prompt, context, self._settings.endpoint_prompt_tokens, estimate_tokens)
        try:
            request, completion = await self._chat.complete(partial(self._compose, prompt))
        except UnreadableCall as error:
            return Reply([], f"the server could not read your tool call: {error}")
        try:
            calls, malformed = _calls_in(completion), None
        except MalformedReply as error:
            calls, malformed = [], str(error)
        if completion.calls:
            self._knows_tools = True
        elif self._knows_tools is None and completion.finish_reason not in UNFINISHED:
            self._knows_tools = malformed is None
        return Reply(calls, malformed, await asyncio.to_thread(_record, request, completion))
