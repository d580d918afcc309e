"""Turns a frame of the extension's socket into a message that is safe to keep."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from backseat_shared.addresses import clean_addresses
from backseat_shared.errors import BackseatError, summarise
from backseat_shared.prompt.steps import MASK
from backseat_shared.protocol import messages
from backseat_shared.protocol.limits import MAX_MESSAGE_VALUES, check_json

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


def _clean(value: Any) -> Any:
    if isinstance(value, str):
        return clean_addresses(value)
    if isinstance(value, list | tuple):
        return type(value)(map(_clean, value))
    if isinstance(value, BaseModel):
        fields = ((name, old) for name, old in vars(value).items() if old and name != "screenshot")
        changes = {name: new for name, old in fields if (new := _clean(old)) is not old and new != old}
        return value.model_copy(update=changes) if changes else value
    return value


def clean_message(message: Message) -> Message:
    """Takes passwords and tokens out of every address that a browser reports, as an older extension does not.

    A task and a remark are the user's own words, and stay as they are.
    """
    if not isinstance(message, messages.Answer | messages.Acted | messages.Control):
        return message
    cleaned: Message = _clean(message)
    if isinstance(message, messages.Acted) and isinstance(cleaned, messages.Acted):
        call = cleaned.call  # what is left of a typed text must not be typed again in its place
        is_hidden = call != message.call and (call.name == "write" or (call.name == "goto_url" and MASK in call.url))
        return cleaned.model_copy(update={"secret": True}) if is_hidden else cleaned
    return cleaned
