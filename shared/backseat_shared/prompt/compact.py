"""The compact reply form, `click("Add to cart")`, a call to a line. It costs a third of the tokens of JSON."""

import ast
import json
from collections.abc import Sequence

from pydantic import ValidationError

from backseat_shared.errors import summarise
from backseat_shared.protocol.calls import CALL, Call, arguments_of

POSITIONAL = {
    "click": ("target",),
    "hover": ("target",),
    "write": ("target", "message"),
    "select": ("target", "option"),
    "press_keys": ("keys",),
    "scroll": ("direction",),
    "goto_url": ("url",),
    "dialog": ("accept",),
    "ask_user": ("question",),
    "upload": ("target", "file"),
    "done": ("response",),
    "give_up": ("reason",),
}


class MalformedReply(Exception):
    """A reply that cannot be parsed. Its text is handed back to the model as feedback."""


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return quote(value) if isinstance(value, str) else repr(value)


def format_call(call: Call) -> str:
    arguments = arguments_of(call)
    if call.name == "scroll":
        arguments["direction"] = call.direction
    if call.name == "press_keys" and len(call.keys) == 1:
        arguments["keys"] = call.keys[0]
    parts = []
    for name in POSITIONAL.get(call.name, ()):
        if name not in arguments:
            break
        parts.append(_literal(arguments.pop(name)))
    parts += [f"{name}={_literal(value)}" for name, value in arguments.items()]
    return f"{call.name}({', '.join(parts)})"


def format_reply(calls: Sequence[Call]) -> str:
    return "\n".join(map(format_call, calls))


def make_call(name: object, arguments: object) -> Call:
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise MalformedReply("a call needs a name, and its arguments as an object")
    try:
        return CALL.validate_python({**arguments, "name": name})
    except ValidationError as error:
        raise MalformedReply(summarise(error)) from error


def parse_call(line: str) -> Call:
    try:
        node = ast.parse(line.strip(), mode="eval").body
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            raise ValueError("not a call")
        names = POSITIONAL.get(node.func.id, ())[: len(node.args)]
        pairs = [*zip(names, node.args, strict=True), *((each.arg, each.value) for each in node.keywords)]
        arguments = {name: ast.literal_eval(value) for name, value in pairs}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise MalformedReply(f"{quote(line[:80])} is not a call") from error
    return make_call(node.func.id, arguments)


def parse_reply(text: str) -> list[Call]:
    calls = [parse_call(line) for line in text.split("\n") if line.strip()]
    if not calls:
        raise MalformedReply("the reply holds no call")
    return calls
