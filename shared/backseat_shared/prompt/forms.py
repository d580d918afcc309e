"""The forms in which a local model replies: what it is told, what it may write, and how that is read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backseat_shared.prompt.compact import format_reply, parse_reply, quote
from backseat_shared.prompt.grammar import reply_grammar
from backseat_shared.prompt.tools import parse_tool_blocks, system_prompt
from backseat_shared.protocol.calls import CALL_TYPES, MAX_CALLS_PER_TURN, Call, arguments_of
from backseat_shared.protocol.observation import Element

OPEN, CLOSE = "<tool_call>", "</tool_call>"


@dataclass(frozen=True)
class Form:
    instructions: str
    grammar: Callable[[Sequence[Element], bool], str]
    """Builds the grammar from the listed elements, and from whether a dialog is open."""
    format: Callable[[Sequence[Call]], str]
    parse: Callable[[str], list[Call]]
    most_tokens: int
    usual: str
    """Pieces of a typical reply, from which the sampler guesses ahead."""
    opening: str = ""
    """How a formatted reply begins. It is not taught, because the model's own reply has its thoughts there."""


def _block_grammar(_elements: Sequence[Element], _dialog_open: bool) -> str:
    """Returns a grammar of free thoughts and then calls. Arguments come in any order, so the parser checks them."""
    call = {
        "type": "object",
        "properties": {"name": {"enum": [*CALL_TYPES]}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
        "additionalProperties": False,
        "x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
    }
    return (
        f'start: thoughts block ("\\n"? {quote(OPEN)} block){{0,{MAX_CALLS_PER_TURN - 1}}}\n'
        f"thoughts[lazy]: /(?s:.*)/ {quote(OPEN)}\n"
        f'block: "\\n"? call "\\n"? {quote(CLOSE)}\n'
        f"call: %json {json.dumps(call)}"
    )


def _blocks(calls: Sequence[Call]) -> str:
    objects = (json.dumps({"name": call.name, "arguments": arguments_of(call)}, ensure_ascii=False) for call in calls)
    return "\n".join(f"{OPEN}\n{each}\n{CLOSE}" for each in objects)


def block_form(is_thinking: bool) -> Form:
    """Returns the `<tool_call>` form of OpenWebRL and Qwen. `is_thinking` if the chat template opens a thought."""
    closing = "\n</think>\n\n" if is_thinking else ""
    return Form(
        system_prompt(describe_tools=True),
        _block_grammar,
        lambda calls: closing + _blocks(calls),
        parse_tool_blocks,
        most_tokens=1024,
        usual=f'{OPEN}\n{{"name": "click", "arguments": {{"target": "a"}}}}\n{CLOSE}',
        opening=closing + OPEN,
    )


COMPACT = Form("", reply_grammar, format_reply, parse_reply, most_tokens=192, usual='write("a", "b")\nclick("')
