"""The forms in which a local model replies: what it is told, what it may write, and how that is read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from backseat_shared.prompt.choosing.builder import CHOOSING_VERSION
from backseat_shared.prompt.choosing.grammar import NO_DICTATION, Dictation, grammar_of
from backseat_shared.prompt.choosing.reply import Choices
from backseat_shared.prompt.compact import format_reply, parse_reply, quote
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.prompt.coordinates import from_grid
from backseat_shared.prompt.grammar import reply_grammar
from backseat_shared.prompt.messages import CLOSE as CLOSE
from backseat_shared.prompt.messages import OPEN as OPEN
from backseat_shared.prompt.messages import ToolCall
from backseat_shared.prompt.multi_turn import MULTI_TURN_VERSION
from backseat_shared.prompt.openwebrl import (
    GREEDY_TOKENS,
    OPENWEBRL_VERSION,
    SAMPLED_TOKENS,
    Instructions,
    by_points,
    is_native,
)
from backseat_shared.prompt.replies import read_reply
from backseat_shared.prompt.tools import NOTE, system_prompt
from backseat_shared.protocol.calls import CALL_TYPES, MAX_CALLS_PER_TURN, Call, arguments_of
from backseat_shared.protocol.observation import Element, Observation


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
    version: int = PROMPT_VERSION
    """Of the prompt that goes with it."""
    tools: Sequence[dict[str, Any]] = ()
    """Those that the chat template is to list after the instructions."""
    most_when_exploring: int | None = None
    """The longest reply at a temperature above 0, if that is less than `most_tokens`."""
    stock: str = ""
    """A phrase that replies use so often that the sampler guesses it, whatever the prompt has."""

    @property
    def is_conversation(self) -> bool:
        return self.version in (MULTI_TURN_VERSION, OPENWEBRL_VERSION)

    def restate(self, calls: Sequence[Call], page: Observation) -> list[Call] | None:
        """Returns calls that somebody else made as this form makes them, or None if it has no way to."""
        if self.version != OPENWEBRL_VERSION:
            return [*calls]
        restated = [each for call in calls for each in by_points(call, page)]
        return restated if all(map(is_native, restated)) else None


def _block_grammar(_elements: Sequence[Element], _dialog_open: bool) -> str:
    """Returns a grammar of free thoughts and then calls. Arguments come in any order, so the parser checks them."""
    call = {
        "type": "object",
        "properties": {"name": {"enum": [*CALL_TYPES, NOTE]}, "arguments": {"type": "object"}},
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
    return "\n".join(ToolCall("", call.name, from_grid(arguments_of(call), None)).block for call in calls)


def block_form(is_thinking: bool) -> Form:
    """Returns the `<tool_call>` form of OpenWebRL and Qwen. `is_thinking` if the chat template opens a thought."""
    closing = "\n</think>\n\n" if is_thinking else ""
    return Form(
        system_prompt(describe_tools=True),
        _block_grammar,
        lambda calls: closing + _blocks(calls),
        lambda text: read_reply(text)[0],
        most_tokens=1024,
        usual=f'{OPEN}\n{{"name": "click", "arguments": {{"target": "a"}}}}\n{CLOSE}',
        opening=closing + OPEN,
        version=MULTI_TURN_VERSION,
    )


def openwebrl_form(is_thinking: bool, instructions: Instructions) -> Form:
    """Returns the form of OpenWebRL's checkpoints. As in their training, no grammar holds the reply."""
    return replace(
        block_form(is_thinking),
        instructions=instructions.system,
        tools=instructions.tools,
        grammar=lambda _elements, _dialog_open: "start: /(?s:.*)/",
        most_tokens=GREEDY_TOKENS,
        most_when_exploring=SAMPLED_TOKENS,
        usual=f'{OPEN}\n{{"name": "click", "arguments": {{"point_2d": [1, 1]}}}}\n{CLOSE}',
        version=OPENWEBRL_VERSION,
    )


COMPACT = Form("", reply_grammar, format_reply, parse_reply, most_tokens=192, usual='write("a", "b")\nclick("')
CHOOSING = replace(COMPACT, most_tokens=512, usual="click a\n a: -\n", stock=": -\n", version=CHOOSING_VERSION)
"""The pages model's form. Its replies depend on the page, so they are written and read by `form_for`."""


def form_for(choices: Choices, dictation: Dictation = NO_DICTATION) -> Form:
    """Returns the pages model's form on one page."""
    grammar = grammar_of(choices, dictation)
    return replace(
        CHOOSING, grammar=lambda _elements, _dialog_open: grammar, format=choices.format, parse=choices.parse
    )
