"""Turns a chat request into the prompt that is stored, and that the model reads."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from backseat_backend.chat import request as sent
from backseat_backend.chat.errors import Refusal
from backseat_backend.chat.grammar import CALL_TAIL, call_head, grammar_of
from backseat_backend.chat.pictures import FORMATS as FORMATS
from backseat_backend.chat.pictures import MAX_PICTURES as MAX_PICTURES
from backseat_backend.chat.pictures import read_pictures
from backseat_shared.prompt.conversation import Message, said, tools_in_words
from backseat_shared.prompt.forms import OPEN
from backseat_shared.store.screenshots import name_of

LONGEST_TOKEN = 32
"""The most characters per token, on average. A longer request is refused before any time goes on encoding it."""
NOT_OF_THE_REPLY = {"stream", "stream_options", "session_done", "model", "turn_type"}


@dataclass(frozen=True)
class ChatPrompt:
    request: sent.ChatRequest
    messages: list[Message]
    pictures: dict[str, bytes]
    grammar: str
    digest: str


def _convert_message(message: sent.Message, jpegs: Mapping[str, bytes]) -> Message:
    parts = []
    for part in message.content:
        if isinstance(part, sent.Picture):
            parts.append({"type": "image", "screenshot": name_of(jpegs[part.image_url.url])})
        elif part.text:
            parts.append(part.model_dump())
    called = (each.function for each in message.tool_calls)
    calls = "\n".join(f"{OPEN}{call_head(each.name)}{each.arguments}{CALL_TAIL}" for each in called)
    if calls or not parts:
        parts.append({"type": "text", "text": calls})
    return {"role": "system" if message.role == "developer" else message.role, "content": parts}


def refuse_length(size: str, most_tokens: int) -> Refusal:
    """Returns the refusal of messages that have so many tokens."""
    return Refusal(
        f"The messages have {size} tokens, and the limit is {most_tokens} with the reply. "
        "Shorten them, or raise BACKSEAT_CHAT_TOKENS as far as the model allows.",
        code="context_length_exceeded",
        param="messages",
    )


def prompt_of(request: sent.ChatRequest, most_tokens: int | None = None) -> ChatPrompt:
    """Builds the prompt. It checks what can be checked without a model, the cheapest first."""
    parts = [part for each in request.messages for part in each.content]
    listed = tools_in_words([each.function.model_dump(exclude_defaults=True) for each in request.tools])
    texts = [part.text for part in parts if isinstance(part, sent.Text)]
    texts += [call.function.name + call.function.arguments for each in request.messages for call in each.tool_calls]
    if most_tokens and sum(map(len, [*texts, listed])) > LONGEST_TOKEN * most_tokens:
        raise refuse_length("too many", most_tokens)
    grammar = grammar_of(request)
    jpegs = read_pictures([part.image_url.url for part in parts if isinstance(part, sent.Picture)])
    messages = [_convert_message(each, jpegs) for each in request.messages]
    if request.tools:
        place = next((index for index, each in enumerate(messages) if each["role"] != "system"), len(messages))
        messages.insert(place, said("system", listed))
    digest = hashlib.sha256(request.model_dump_json(exclude=NOT_OF_THE_REPLY).encode()).hexdigest()
    return ChatPrompt(request, messages, {name_of(each): each for each in jpegs.values()}, grammar, digest)
