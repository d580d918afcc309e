"""Cuts each text that a client reports of a page to a length that our own extension never reaches."""

from typing import Any, TypeVar

from pydantic import BaseModel

from backseat_shared.protocol import messages
from backseat_shared.protocol.calls import MAX_TEXT

MAX_PAGE_TEXT, MAX_OTHER_TEXT = MAX_TEXT + 1000, 8000
_LONG_FIELDS = ("text", "feedback", "value")
_WHOLE_FIELDS = ("screenshot", "call")
"""These have limits of their own."""

Message = TypeVar("Message", bound=BaseModel)


def _cut(value: Any, length: int) -> Any:
    """Returns the very same object if nothing in it is too long."""
    if isinstance(value, str):
        return value[:length]
    if isinstance(value, list | tuple):
        items = [_cut(each, length) for each in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
    if isinstance(value, BaseModel):
        changes: dict[str, Any] = {}
        for name, old in vars(value).items():
            if old and name not in _WHOLE_FIELDS:
                new = _cut(old, MAX_PAGE_TEXT if name in _LONG_FIELDS else MAX_OTHER_TEXT)
                changes |= {} if new is old else {name: new}
        return value.model_copy(update=changes) if changes else value
    return value


def within_limits(message: Message) -> Message:
    if not isinstance(message, messages.Answer | messages.Acted):
        return message
    cut: Message = _cut(message, MAX_OTHER_TEXT)
    return cut
