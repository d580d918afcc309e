"""What an agent may send. Unknown fields are ignored, and those that would change a reply but cannot are refused."""

import codecs
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AliasChoices, BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic_core import from_json

from backseat_backend.chat.errors import Refusal
from backseat_shared.errors import summarise
from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.limits import MAX_CHAT_TEXT
from backseat_shared.protocol.messages import MAX_SENTENCE

MAX_MESSAGES, MAX_TOOLS, MAX_STOPS = 2000, 128, 16
MAX_SCHEMA_TEXT, MAX_SCHEMA_VALUES = 2**19, 20_000
"""Limits on a request's tools and response format together, which are compiled to a grammar."""
HEADERS = {"x-session-id": "session_id", "x-turn-type": "turn_type", "x-session-done": "session_done"}


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class _Sent(Wire):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class Text(_Sent):
    type: Literal["text"]
    text: str


class Address(_Sent):
    url: str


class Picture(_Sent):
    type: Literal["image_url"]
    image_url: Address


_Part = Annotated[Text | Picture, Field(discriminator="type")]


class Called(_Sent):
    name: str
    arguments: str


class ToolCall(_Sent):
    function: Called


class Message(_Sent):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[_Part], BeforeValidator(_as_parts)] = Field(default=[])
    tool_calls: list[ToolCall] = Field(default=[])


class Function(_Sent):
    name: str = Field(pattern=r"^[a-zA-Z0-9_.-]{1,128}$")
    description: str = ""
    parameters: dict[str, Any] = Field(default={})


class Tool(_Sent):
    type: Literal["function"] = "function"
    function: Function


class Schema(_Sent):
    schema_: dict[str, Any] = Field(default={}, alias="schema")


class ResponseFormat(_Sent):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: Schema = Schema()


class StreamOptions(_Sent):
    include_usage: bool = False


class InSession(_Sent):
    session_id: str | None = Field(default=None, min_length=1, max_length=200, coerce_numbers_to_str=True)
    session_done: bool = False


class ChatRequest(InSession):
    model: str = Field(max_length=500)
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    turn_type: str = "side"
    tools: list[Tool] = Field(default=[], max_length=MAX_TOOLS)
    tool_choice: Literal["none", "auto", "required"] | Tool = "auto"
    parallel_tool_calls: bool = True
    response_format: ResponseFormat = ResponseFormat()
    max_tokens: int = Field(default=1024, ge=1, validation_alias=AliasChoices("max_completion_tokens", "max_tokens"))
    temperature: float = Field(default=1.0, ge=0, le=2)
    top_p: float = Field(default=1.0, ge=0, le=1)
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**63)
    stop: Annotated[list[str], BeforeValidator(_as_list)] = Field(default=[], max_length=MAX_STOPS)
    logprobs: bool = False
    top_logprobs: int = Field(default=0, ge=0, le=20)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    n: int = 1
    frequency_penalty: float = 0
    presence_penalty: float = 0
    logit_bias: dict[str, Any] = Field(default={})
    functions: list[Any] = Field(default=[])

    @property
    def is_main(self) -> bool:
        return self.turn_type.strip().lower() == "main"

    @field_validator("temperature")
    @classmethod
    def _greedy_near_zero(cls, temperature: float) -> float:
        return temperature if temperature >= 1e-3 else 0.0

    @model_validator(mode="after")
    def _can_be_served(self) -> Self:
        for name in ("n", "frequency_penalty", "presence_penalty", "logit_bias", "functions"):
            if getattr(self, name) != ChatRequest.model_fields[name].default:
                raise Refusal(f"{name} is not supported. Leave it out.", code="unsupported_parameter", param=name)
        names = [each.function.name for each in self.tools]
        if len({*names}) < len(names):
            raise Refusal("Two tools have the same name.", param="tools")
        is_unknown = isinstance(self.tool_choice, Tool) and self.tool_choice.function.name not in names
        if is_unknown or (self.tool_choice == "required" and not names):
            raise Refusal("tool_choice asks for a tool that is not among the tools.", param="tool_choice")
        if self.is_main and self.session_id is None:
            raise Refusal("A main turn needs a session_id, or an X-Session-Id header.", param="session_id")
        return self


class Feedback(InSession):
    """On one reply, or else on a session."""

    completion_id: str | None = Field(default=None, max_length=200)
    model: str | None = Field(default=None, max_length=500)
    reward: float | None = Field(default=None, ge=-1, le=1)
    remark: str = Field(default="", max_length=MAX_SENTENCE)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.completion_id is None and (self.session_id is None or self.model is None):
            raise Refusal("Give a completion_id, or a model and a session_id.")
        if self.reward is None and not self.remark.strip() and not self.session_done:
            raise Refusal("Give a reward, a remark or session_done.")
        return self


Body = TypeVar("Body", bound=InSession)


def _lengths(value: object, leaving: str | None = None) -> Iterator[int]:
    """Yields the length of each value's text with its key's. A string under the key `leaving` counts for nothing."""
    waiting = [("", value)]
    while waiting:
        key, value = waiting.pop()
        yield len(key) + (len(value) if isinstance(value, str) and key != leaving else 0)
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += (("", each) for each in value)


def _check_sizes(given: dict[str, Any]) -> None:
    """Refuses a body with too much text or too large schemas. It precedes validation, whose errors quote the values."""
    if sum(_lengths(given, leaving="url")) > MAX_CHAT_TEXT:
        raise Refusal(f"The body has more than {MAX_CHAT_TEXT // 2**20} MiB of text, which is the limit.")
    schemas = [*_lengths([given.get(name) for name in ("tools", "tool_choice", "response_format")])]
    if sum(schemas) > MAX_SCHEMA_TEXT or len(schemas) > MAX_SCHEMA_VALUES:
        most = f"{MAX_SCHEMA_TEXT // 2**10} KiB of text and {MAX_SCHEMA_VALUES:,} JSON values"
        raise Refusal(f"The tools and the response format may have at most {most}.", param="tools")


def read_body(kind: type[Body], body: bytes | bytearray, headers: Mapping[str, str]) -> Body:
    """Parses and validates a request's body. A session header outranks the same field in the body."""
    try:
        given = from_json(body[3:] if body.startswith(codecs.BOM_UTF8) else body, allow_inf_nan=False)
    except ValueError as error:
        raise Refusal(f"The body is not JSON: {error}") from error
    if not isinstance(given, dict):
        raise Refusal(f"The body must be a JSON object, and not {body[:20].decode(errors='replace')}")
    _check_sizes(given)
    try:
        return kind.model_validate(given | {name: headers[each] for each, name in HEADERS.items() if headers.get(each)})
    except ValidationError as error:
        field = next(iter(error.errors()[0]["loc"]), "")
        raise Refusal(f"Bad request: {summarise(error)}", param=str(field)) from error
