"""Turns a frame of the extension's socket into a message that is safe to keep."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from backseat_shared.addresses import clean_addresses
from backseat_shared.errors import BackseatError, summarise
from backseat_shared.prompt.steps import MASK
from backseat_shared.protocol import messages
from backseat_shared.protocol.calls import MAX_TEXT
from backseat_shared.protocol.limits import MAX_MESSAGE_VALUES, check_json

MAX_PAGE_TEXT, MAX_OTHER_TEXT = MAX_TEXT + 1000, 8000
"""The lengths to which a browser's texts are cut. Our own extension reaches neither."""
_LENGTHS = {"text": MAX_PAGE_TEXT, "feedback": MAX_PAGE_TEXT, "value": MAX_PAGE_TEXT, "call": None}
"""The longest text by field name. A call is not cut, as it has limits of its own."""

Message = TypeVar("Message", bound=BaseModel)


def parse_message(frame: str | bytes) -> messages.ExtensionMessage:
    """Parses a frame. A bad one raises BackseatError, at a cost in time and memory that its content cannot raise."""
    body = frame.encode() if isinstance(frame, str) else frame
    check_json(body, MAX_MESSAGE_VALUES)
    try:
        # Not `validate_json`, which makes a copy of the input for each error that it reports.
        return messages.EXTENSION_MESSAGE.validate_python(from_json(body))
    except ValidationError as error:
        raise BackseatError(f"Bad message: {summarise(error)}") from None
    except ValueError as error:
        raise BackseatError(f"Bad message: Invalid JSON: {error}") from None


def _clean(value: Any, length: int | None) -> Any:
    if isinstance(value, str):
        return clean_addresses(value[:length])
    if isinstance(value, list | tuple):
        return type(value)(_clean(each, length) for each in value)
    if isinstance(value, BaseModel):
        changes: dict[str, Any] = {}
        for name, old in vars(value).items():
            if old and name != "screenshot":
                new = _clean(old, length and _LENGTHS.get(name, MAX_OTHER_TEXT))
                if new is not old and new != old:
                    changes[name] = new
        return value.model_copy(update=changes) if changes else value
    return value


def clean_message(message: Message) -> Message:
    """Cuts a browser's texts to their limits, and takes secrets out of addresses, as an older extension does not.

    A task and a remark are the user's own words, and stay as they are.
    """
    if not isinstance(message, messages.Answer | messages.Acted | messages.Control):
        return message
    cleaned: Message = _clean(message, MAX_OTHER_TEXT)
    if isinstance(message, messages.Acted) and isinstance(cleaned, messages.Acted):
        call = cleaned.call  # what is left of a typed text must not be typed again in its place
        is_hidden = call != message.call and (call.name == "write" or (call.name == "goto_url" and MASK in call.url))
        return cleaned.model_copy(update={"secret": True}) if is_hidden else cleaned
    return cleaned
