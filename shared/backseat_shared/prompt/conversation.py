"""Another agent's conversation, as it is stored and as the model reads it.

A message has a role and a list of parts. A part is text, or the name of a picture. Tools and their calls are text.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

CONVERSATION_VERSION = 1
"""Raise it when a request is turned into other tokens than before. Older adapters then no longer serve."""

Message = dict[str, Any]


def said(role: str, text: str) -> Message:
    return {"role": role, "content": [{"type": "text", "text": text}]}


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n\n".join(part["text"] for part in content if "text" in part)


def pictures_in(messages: Sequence[Message]) -> list[str]:
    return [part["screenshot"] for message in messages for part in message["content"] if "screenshot" in part]


def in_words(messages: Sequence[Message]) -> str:
    return "\n\n".join(f"{each['role']}: {'[picture] ' * len(pictures_in([each]))}{text_of(each)}" for each in messages)


def since_the_reply(messages: Sequence[Message]) -> list[Message]:
    """Returns the messages after the assistant's last, such as the results of parallel calls, or else the last one."""
    replies = [index for index, each in enumerate(messages) if each["role"] == "assistant"]
    return [*messages[replies[-1] + 1 if replies else -1 :]]


def with_hint(messages: Sequence[Message], hint: str) -> list[Message]:
    """Appends a hint as the user's last words, where a small model heeds it most."""
    last = messages[-1]
    if last["role"] != "user":
        return [*messages, said("user", hint)]
    return [*messages[:-1], last | {"content": [*last["content"], *said("user", hint)["content"]]}]


def tools_in_words(tools: Sequence[Mapping[str, Any]]) -> str:
    listed = "\n".join(json.dumps(each, ensure_ascii=False) for each in tools)
    form = '{"name": NAME, "arguments": {...}}'
    return f"You can use these tools:\n{listed}\nTo use one, write <tool_call>\n{form}\n</tool_call>"
