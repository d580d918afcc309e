"""Encodes another agent's conversation as the tokens that the model reads."""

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
"""A Unicode noncharacter. It splits a special token's name in a message, and the two sides are encoded apart."""


@lru_cache(maxsize=8)
def _special_names(tokenizer: Any) -> re.Pattern[str]:
    added = tokenizer.added_tokens_decoder.values()
    return re.compile("|".join(f"{re.escape(e.content[0])}(?={re.escape(e.content[1:])})" for e in added if e.special))


def _adapt_to_template(messages: Sequence[Message], special: re.Pattern[str]) -> list[Message]:
    """Makes tool messages the user's and merges runs of one role, since many chat templates accept nothing else."""
    spoken = [_as_user_message(each) if each["role"] == "tool" else each for each in messages]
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


def _as_user_message(message: Message) -> Message:
    text = text_of(message).replace("</tool_response>", r"<\/tool_response>")
    response = said("user", f"<tool_response>\n{text}\n</tool_response>")["content"]
    return message | {"role": "user", "content": [*response, *(p for p in message["content"] if "text" not in p)]}


def encode_conversation(
    model: LocalModel, messages: Sequence[Message], pictures: Sequence[bytes], grammar: str
) -> Encoded:
    """Encodes a chat. A special token's name in it stays text, so a tool's output cannot end its own message."""
    try:
        chat = model.family.render(_adapt_to_template(messages, _special_names(model.tokenizer)))
    except TemplateError as error:
        raise BackseatError(f"The chat template of {model.name} refuses these messages: {error}") from error
    pieces = model.family.with_pictures(chat, pictures).split(SEAM)
    token_ids = [token for piece in pieces for token in model.tokenizer.encode(piece, add_special_tokens=False)]
    return Encoded(Prompt(chat, pictures[-1] if pictures else None, (), pictures[:-1]), token_ids, grammar)
