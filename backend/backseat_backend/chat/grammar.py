"""The grammar for constrained decoding. Held to it, even a tiny model gives tool calls that fit their schemas."""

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


def _json_rule(schema: dict[str, Any], param: str) -> str:
    rule = f"%json {json.dumps(schema | {'x-guidance': JSON_OPTIONS})}"
    if problem := LLMatcher.validate_grammar(f"start: {rule}"):
        raise Refusal(f"A schema in {param} cannot be used: {problem.splitlines()[0][:300]}", param=param)
    return rule


def _arguments_rule(tool: Function) -> str:
    """Returns the rule for a tool's arguments. Listed keys are the only ones by default, or a model may never stop."""
    schema: dict[str, Any] = {"type": "object"}
    if not tool.parameters or "properties" in tool.parameters:
        schema["additionalProperties"] = False
    return _json_rule(schema | tool.parameters, "tools")


def grammar_of(request: ChatRequest) -> str:
    wanted, tools = request.response_format, callable_tools(request)
    is_text = wanted.type == "text"
    words = ANY_TEXT if is_text else _json_rule(wanted.json_schema.schema_ or {"type": "object"}, "response_format")
    if not tools:
        return f"start: {words}"
    more = MAX_CALLS_PER_TURN - 1 if request.parallel_tool_calls and not isinstance(request.tool_choice, Tool) else 0
    may_speak = request.tool_choice == "auto"
    start = "words | opening call" if may_speak else "opening call"
    if more:
        start += f" ({json.dumps(chr(10) + OPEN)} call){{0,{more}}}"
    opening = f"opening[lazy]: {ANY_TEXT}" if may_speak and is_text else "opening:"
    rules = [f"start: {start}", f"words: {words}", f"{opening} {json.dumps(OPEN)}"]
    rules.append(f"call: {' | '.join(f'call_{number}' for number in range(len(tools)))}")
    for number, tool in enumerate(tools):
        rules.append(f"call_{number}: {json.dumps(call_head(tool.name))} arguments_{number} {json.dumps(CALL_TAIL)}")
        rules.append(f"arguments_{number}: {_arguments_rule(tool)}")
    return "\n".join(rules)
