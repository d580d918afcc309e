"""What the agent loop asks of a policy."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context, Prompt
from backseat_shared.prompt.messages import Message
from backseat_shared.prompt.rationale import Rationale
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Usage
from backseat_shared.store.screenshots import name_of
from backseat_shared.tables import Actor


class EndpointError(BackseatError):
    """The server gave no reply. It is not the model's failure."""


@dataclass(frozen=True)
class Reply:
    calls: list[Call]
    malformed: str | None = None
    """Why there are no calls. The model is told, and tries again."""
    record: dict[str, Any] = field(default_factory=dict)
    """The columns of `Turn` that say how the reply came about: messages, tokens, adapter and so on."""
    rationale: Rationale | None = None
    usage: Usage | None = None
    """The tokens that it took at an endpoint."""
    is_sure: bool | None = None
    """Whether a model with a calibrated confidence is sure of it. Other policies cannot tell."""

    def with_calls(self, calls: list[Call]) -> "Reply":
        """Returns it with edited calls, and without its tokens, which deserve neither credit nor blame for them."""
        record = {name: value for name, value in self.record.items() if name not in ("reply", "token_ids", "logprobs")}
        return replace(self, calls=calls, record=record, rationale=self.rationale and self.rationale.for_other_calls())


Respond = Callable[[Context], Awaitable[Reply]]


class Policy(Protocol):
    name: str
    actor: Actor

    async def begin(self) -> Respond:
        """Starts an episode and returns its responder, which keeps the adapter that it began with."""


def is_remote(policy: Policy) -> bool:
    """Tells whether pages leave this machine. They are taken to, unless the policy says `remote = False`."""
    return bool(getattr(policy, "remote", True))


def stored_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Returns a conversation as it is stored: calls as text, and screenshots by name."""

    def stored(message: Message) -> dict[str, Any]:
        pictures = [{"type": "image", "screenshot": name_of(each)} for each in message.pictures]
        return {"role": message.role, "content": [{"type": "text", "text": message.in_full}, *pictures]}

    return [*map(stored, messages)]


def stored_message(prompt: Prompt) -> dict[str, Any]:
    """Returns the prompt as a chat message, with its screenshots by name, oldest first."""
    content = [{"type": "text", "text": prompt.text}]
    for screenshot in (*prompt.earlier_screenshots, prompt.screenshot):
        if screenshot is not None:
            content.append({"type": "image", "screenshot": name_of(screenshot)})
    return {"role": "user", "content": content}
