"""A model at an OpenAI-compatible endpoint as the policy."""

import base64
import json
import os
from typing import Any

import openai

from backseat_backend.policy.base import Reply, Respond, stored_message
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.compact import MalformedReply
from backseat_shared.prompt.context import Context, build_prompt
from backseat_shared.prompt.tools import SYSTEM_PROMPT, parse_tool_blocks, parse_tool_call, tool_definitions
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call
from backseat_shared.settings import Settings
from backseat_shared.store.tables import Actor

BYTES_PER_TOKEN = 3  # we lack the remote tokenizer, so this errs on the small side


def _estimate_tokens(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def _calls_in(message: Any) -> list[Call]:
    if message.tool_calls:
        functions = [each.function for each in message.tool_calls]
        calls = [parse_tool_call(function.name, function.arguments) for function in functions]
    else:
        calls = parse_tool_blocks(message.content if isinstance(message.content, str) else "")
    if len(calls) > MAX_CALLS_PER_TURN:
        raise MalformedReply(f"a turn has at most {MAX_CALLS_PER_TURN} calls")
    return calls


class EndpointPolicy:
    actor = Actor.POLICY

    def __init__(self, settings: Settings) -> None:
        self.name = settings.model
        self._settings = settings
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._tools: Any = tool_definitions()
        # The client insists on a key; local servers ignore it.
        self._client = openai.AsyncOpenAI(
            base_url=settings.endpoint, api_key=self._key or "none", timeout=settings.endpoint_timeout
        )

    async def begin(self) -> Respond:
        return self._respond

    async def _respond(self, context: Context) -> Reply:
        prompt = build_prompt(context, self._settings.endpoint_prompt_tokens, _estimate_tokens)
        content: list[Any] = [{"type": "text", "text": prompt.text}]
        if prompt.screenshot is not None:
            url = f"data:image/jpeg;base64,{base64.b64encode(prompt.screenshot).decode()}"
            content.append({"type": "image_url", "image_url": {"url": url}})
        system = {"role": "system", "content": SYSTEM_PROMPT}
        message = await self._complete([system, {"role": "user", "content": content}])
        record = {
            "messages": [system, stored_message(prompt)],
            "reply": json.dumps(message.model_dump(include={"content", "tool_calls"}, warnings=False)),
        }
        try:
            return Reply(_calls_in(message), None, record)
        except MalformedReply as error:
            return Reply([], str(error), record)

    async def _complete(self, messages: list[Any]) -> Any:
        where = self._client.base_url.netloc.decode()
        try:
            completion = await self._client.chat.completions.create(
                model=self.name, messages=messages, tools=self._tools
            )
        except (openai.APIError, json.JSONDecodeError) as error:
            # Some servers quote the key back, and this text is shown and stored.
            cause = str(error).replace(self._key, "[key]") if self._key else str(error)
            hint = " Check OPENAI_API_KEY." if isinstance(error, openai.AuthenticationError) else ""
            raise BackseatError(f"The endpoint at {where} failed: {cause[:300]}{hint}") from None
        choices = getattr(completion, "choices", None)
        if not choices or choices[0].message is None:
            raise BackseatError(f"The endpoint at {where} sent no chat completion. Its URL usually ends in /v1.")
        return choices[0].message
