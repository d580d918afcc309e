"""From another agent's conversation to the tokens that the model reads."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from jinja2 import TemplateError

from backseat_shared.errors import BackseatError
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.context import Prompt
from backseat_shared.prompt.conversation import Message, said, text_of

SEAM = "\ufdd0"
"""Not a character. It is put inside any special token's name in a message, and the two sides are encoded apart."""


@lru_cache(maxsize=8)
def _special_names(tokenizer: Any) -> re.Pattern[str]:
    added = tokenizer.added_tokens_decoder.values()
    return re.compile("|".join(f"{re.escape(e.content[0])}(?={re.escape(e.content[1:])})" for e in added if e.special))


def _for_a_template(messages: Sequence[Message], special: re.Pattern[str]) -> list[Message]:
    """Few templates know a tool's role, and some insist that roles alternate."""
    spoken: list[Message] = [
        each | {"role": "user", "content": [*_response(each), *(p for p in each["content"] if "text" not in p)]}
        if each["role"] == "tool"
        else each
        for each in messages
    ]
    plain = []
    for role, run in groupby(spoken, itemgetter("role")):
        content: list[dict[str, str]] = []
        every: list[dict[str, str]] = [part for each in run for part in each["content"]]
        for kind, parts in groupby(every, itemgetter("type")):
            if kind == "text":
                text = special.sub(rf"\g<0>{SEAM}", "\n\n".join(part["text"] for part in parts))
                content += said(role, text)["content"]
            else:
                content += [{"type": "image"} for _ in parts]
        plain.append({"role": role, "content": content})
    return plain


def _response(message: Message) -> list[dict[str, str]]:
    text = text_of(message).replace("</tool_response>", r"<\/tool_response>")
    return [{"type": "text", "text": f"<tool_response>\n{text}\n</tool_response>"}]


def encode_conversation(
    model: LocalModel, messages: Sequence[Message], pictures: Sequence[bytes], grammar: str
) -> Encoded:
    """A special token's name in a message stays text, so a tool's output cannot end its own message."""
    try:
        chat = model.family.render(_for_a_template(messages, _special_names(model.tokenizer)))
    except TemplateError as error:
        raise BackseatError(f"The chat template of {model.name} refuses these messages: {error}") from error
    pieces = model.family.with_pictures(chat, pictures).split(SEAM)
    token_ids = [token for piece in pieces for token in model.tokenizer.encode(piece, add_special_tokens=False)]
    return Encoded(Prompt(chat, pictures[-1] if pictures else None, (), pictures[:-1]), token_ids, grammar)
