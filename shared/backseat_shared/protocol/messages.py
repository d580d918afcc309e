"""The messages on the extension's socket. `scripts/generate-types` derives the TypeScript from them."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, TypeAdapter

from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Observation

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_SENTENCE = 4000

Id = Annotated[str, Field(min_length=1, max_length=64)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SENTENCE)]
Phase = Literal["thinking", "proposing", "acting", "user", "paused", "done", "failed", "stopped"]


# From the extension.


class Hello(Wire):
    type: Literal["hello"] = "hello"
    protocol: int
    profile: Id


class Ping(Wire):
    """Keeps the service worker alive."""

    type: Literal["ping"] = "ping"


class StartTask(Wire):
    type: Literal["start_task"] = "start_task"
    task: Sentence
    tab_id: int


class _Answer(Wire):
    request_id: Id


class Attached(_Answer):
    type: Literal["attached"] = "attached"


class Observed(_Answer):
    type: Literal["observed"] = "observed"
    observation: Observation
    screenshot: str | None = Field(description="A JPEG in base64")


class Performed(_Answer):
    type: Literal["performed"] = "performed"
    feedback: str
    result: Literal["ok", "moved", "failed"] = Field(description="moved: another page or a dialog came up")


class Unable(_Answer):
    """The request cannot be served at all, for example because the tab is gone."""

    type: Literal["unable"] = "unable"
    reason: str


class _UserEvent(Wire):
    id: Id
    episode_id: Id


class Allowed(_UserEvent):
    type: Literal["allowed"] = "allowed"
    proposal_id: Id


class Acted(_UserEvent):
    """The user did this in the page."""

    type: Literal["acted"] = "acted"
    call: Call
    before: Observation
    secret: bool = Field(description="It was typing into a secret field; the text is left out")


class Remarked(_UserEvent):
    type: Literal["remarked"] = "remarked"
    text: Sentence


class Control(_UserEvent):
    type: Literal["control"] = "control"
    action: Literal["take_over", "hand_back", "pause", "resume", "stop"]


Answer = Attached | Observed | Performed | Unable
UserEvent = Allowed | Acted | Remarked | Control
ExtensionMessage = Annotated[Hello | Ping | StartTask | Answer | UserEvent, Field(discriminator="type")]
EXTENSION_MESSAGE: TypeAdapter[ExtensionMessage] = TypeAdapter(ExtensionMessage)


# From the backend.


class Welcome(Wire):
    type: Literal["welcome"] = "welcome"
    protocol: int = PROTOCOL_VERSION
    model: str


class Refused(Wire):
    type: Literal["refused"] = "refused"
    reason: str


class Stored(Wire):
    """The user event is on disk, and need not be sent again."""

    type: Literal["stored"] = "stored"
    event_id: Id


class Attach(Wire):
    type: Literal["attach"] = "attach"
    id: Id
    tab_id: int | None = Field(description="null for the active tab")
    sites: list[str] | None = Field(description="If set, the tab may not be taken to any other site")


class Observe(Wire):
    type: Literal["observe"] = "observe"
    id: Id


class Perform(Wire):
    type: Literal["perform"] = "perform"
    id: Id
    call: Call


class Proposal(Wire):
    id: Id
    calls: list[Call]
    lines: list[str] = Field(description="Each call in plain words")


class LogLine(Wire):
    actor: Literal["agent", "user"]
    text: str
    detail: str


class Status(Wire):
    """All that the panel and the page show. A final phase also lets go of the task's tabs."""

    type: Literal["status"] = "status"
    episode_id: Id
    task: str
    phase: Phase
    proposal: Proposal | None = None
    log: list[LogLine] = Field(default_factory=list)
    note: str = Field(default="", description="The answer, or why the task ended")


Request = Attach | Observe | Perform
BackendMessage = Annotated[Welcome | Refused | Stored | Request | Status, Field(discriminator="type")]
