"""What a reply may be. Held to it, even a tiny model gives a tool call that parses and fits its schema."""

import json
from typing import Any

from llguidance import LLMatcher

from backseat_backend.chat.errors import Refusal
from backseat_backend.chat.request import ChatRequest, Function, Tool
from backseat_shared.prompt.forms import CLOSE, OPEN
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN

JSON_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
ANY_TEXT = "/(?s:.*)/"


def call_head(name: str) -> str:
    return f'\n{{"name": {json.dumps(name)}, "arguments": '


CALL_TAIL = f"}}\n{CLOSE}"


def callable_tools(request: ChatRequest) -> list[Function]:
    tools, choice = [each.function for each in request.tools], request.tool_choice
    if isinstance(choice, Tool):
        return [each for each in tools if each.name == choice.function.name]
    return [] if choice == "none" else tools


def _json(schema: dict[str, Any], param: str) -> str:
    rule = f"%json {json.dumps(schema | {'x-guidance': JSON_OPTIONS})}"
    if problem := LLMatcher.validate_grammar(f"start: {rule}"):
        raise Refusal(f"A schema in {param} cannot be used: {problem.splitlines()[0][:300]}", param=param)
    return rule


def _arguments(tool: Function) -> str:
    """Unless the schema invites them, a model that may add keys of its own never stops."""
    is_listed = not tool.parameters or "properties" in tool.parameters
    return _json(
        {"type": "object", **({"additionalProperties": False} if is_listed else {}), **tool.parameters}, "tools"
    )


def grammar_of(request: ChatRequest) -> str:
    wanted, tools = request.response_format, callable_tools(request)
    is_text = wanted.type == "text"
    words = ANY_TEXT if is_text else _json(wanted.json_schema.schema_ or {"type": "object"}, "response_format")
    if not tools:
        return f"start: {words}"
    more = MAX_CALLS_PER_TURN - 1 if request.parallel_tool_calls and not isinstance(request.tool_choice, Tool) else 0
    may_speak = request.tool_choice == "auto"
    return "\n".join(
        [
            f"start: {'words | ' * may_speak}opening call"
            + f" ({json.dumps(chr(10) + OPEN)} call){{0,{more}}}" * bool(more),
            f"words: {words}",
            f"opening[lazy]: {ANY_TEXT} {json.dumps(OPEN)}"
            if may_speak and is_text
            else f"opening: {json.dumps(OPEN)}",
            f"call: {' | '.join(f'call_{number}' for number in range(len(tools)))}",
            *(
                f"call_{number}: {json.dumps(call_head(tool.name))} arguments_{number} {json.dumps(CALL_TAIL)}\n"
                f"arguments_{number}: {_arguments(tool)}"
                for number, tool in enumerate(tools)
            ),
        ]
    )
