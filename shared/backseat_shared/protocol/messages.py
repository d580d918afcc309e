"""The messages on the extension's socket. `scripts/generate-types` derives the TypeScript from them."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, TypeAdapter

from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Dialog, Hit, Observation
from backseat_shared.protocol.status import CallStatus

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_SENTENCE = 4000
MAX_FILES = MAX_SITES = 20
MAX_FILE_BYTES = 10 * 2**20
"""Of all of a task's attachments together, so that they fit one message."""

Id = Annotated[str, Field(min_length=1, max_length=64)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SENTENCE)]
Values = Annotated[dict[Id, Annotated[str, Field(max_length=MAX_SENTENCE)]], Field(max_length=100)]
Keeping = Literal["always", "once", "discard"]
Permitting = Literal["by_allowing", "on_request"]
Phase = Literal["thinking", "proposing", "acting", "user", "paused", "done", "failed", "stopped"]
Maker = Literal["routine", "local", "endpoint", "user"]
"""Who made a turn, in the order in which they are asked."""
Origin = Literal["user", "schedule", "assistant"]
"""Who started a task."""


class Attachment(Wire):
    """A file that the user gave to a task."""

    name: str = Field(min_length=1, max_length=255)
    media_type: str = Field(max_length=255)
    data: str = Field(max_length=MAX_FILE_BYTES * 4 // 3 + 4, description="In base64", repr=False)


class PermitCard(Wire):
    """A kind of step that autopilot may take on a site, because the user allowed one like it."""

    likeness: Id
    label: str
    irreversible: bool


class SiteSwitches(Wire):
    site: str
    autopilot: bool = False
    blocked: bool = False
    store: bool = True
    train: bool = True
    send: bool = True
    permits: list[PermitCard] = Field(default_factory=list)


# From the extension.


class Running(Wire):
    episode_id: Id
    phase: Phase


class Hello(Wire):
    type: Literal["hello"] = "hello"
    protocol: int
    profile: Id
    features: list[str] = Field(
        default_factory=list,
        description="inspect: it answers `inspect`. rejoin: it keeps its task when the socket closes. "
        "forget: it takes `forgot`. edit: its `write` takes `insert` and `passage`. offer: it shows an `offer`. "
        "log_from: it keeps a task's log, so that a status need only bring the new lines. "
        "new_tab: its `attach` takes `new_tab`. notify: it takes `notify`.",
    )
    running: Running | None = Field(default=None, description="The task that it was in when the last socket closed")
    shown: Id | None = Field(default=None, description="The ended task that its panel still shows")


class Ping(Wire):
    """Keeps the service worker alive."""

    type: Literal["ping"] = "ping"


class StartTask(Wire):
    type: Literal["start_task"] = "start_task"
    task: Sentence
    tab_id: int
    files: list[Attachment] = Field(default_factory=list, max_length=MAX_FILES)
    teach: bool = Field(default=False, description="The user does the task, and the recording is a demonstration")
    routine_id: Id | None = Field(default=None, description="Run this routine, with `values`, whatever the task says")
    values: Values = Field(default_factory=dict)
    follows: Id | None = Field(default=None, description="The episode whose task `task` quotes")
    sites: list[Annotated[str, Field(max_length=2000)]] = Field(
        default_factory=list, max_length=MAX_SITES, description="Other sites that it may use, as the user typed them"
    )


class SetSite(Wire):
    """Sets the switches that are not null, and is answered with `sites`. With no site it only asks for that."""

    type: Literal["set_site"] = "set_site"
    site: str | None = Field(default=None, max_length=2000)
    autopilot: bool | None = None
    blocked: bool | None = None
    store: bool | None = None
    train: bool | None = None
    send: bool | None = None
    withdraw: Id | None = Field(default=None, description="The likeness of a permit to withdraw")


class _Answer(Wire):
    request_id: Id


class Attached(_Answer):
    type: Literal["attached"] = "attached"
    url: str = Field(default="", description="Where the tab is")
    load_error: str | None = Field(default=None, description="Why the address that it was to open did not load")
    blocked: bool = Field(default=False, description="The reason is that it leads to a blocked site")


class Observed(_Answer):
    type: Literal["observed"] = "observed"
    observation: Observation
    screenshot: str | None = Field(description="A JPEG in base64")


class Performed(_Answer):
    type: Literal["performed"] = "performed"
    feedback: str
    result: Literal["ok", "moved", "failed"] = Field(description="moved: another page or a dialog came up")
    status: CallStatus | None = Field(default=None, description="What came of it. Older extensions send none")
    url: str = Field(default="", description="Where the task is now")
    wants_file: bool = Field(default=False, description="The page asked for a file; its chooser was kept shut")
    changed: bool = Field(default=False, description="It was not tried: the page is not the one that it was made for")


class Inspected(_Answer):
    type: Literal["inspected"] = "inspected"
    hits: list[Hit] = Field(description="One, or for a drag two, or none for a call that aims at nothing")
    failure: str | None = Field(default=None, description="Why the call would fail")
    changed: bool = Field(default=False, description="The failure is that the page is not the one that was seen")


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
    alike: bool = Field(default=False, description="Also allows the steps like these, for the rest of the task")
    permit: bool | None = Field(
        default=None, description="Whether autopilot may take such steps from now on. null leaves it to the proposal."
    )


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
    action: Literal["take_over", "hand_back", "pause", "resume", "stop", "reject", "missed"]
    reason: str = Field(
        default="",
        max_length=500,
        description="For a pause or stop that no button of ours caused. For `missed`, what could not be recorded.",
    )
    undo: Literal["back", "keys"] | None = Field(default=None, description="They took over by going back, or by Ctrl+Z")


class Chosen(_UserEvent):
    """The answer to "Is this what you mean?"."""

    type: Literal["chosen"] = "chosen"
    offer_id: Id
    yes: bool
    values: Values = Field(default_factory=dict, description="Those that the user edited or supplied")


class Rated(_UserEvent):
    """Thumbs up or down on the episode, also once it has ended."""

    type: Literal["rated"] = "rated"
    good: bool


class Kept(_UserEvent):
    """What is to become of one of the episode's lessons."""

    type: Literal["kept"] = "kept"
    lesson_id: Id
    keep: Keeping


Answer = Attached | Observed | Performed | Inspected | Unable
UserEvent = Allowed | Acted | Remarked | Control | Chosen
Review = Rated | Kept
ExtensionMessage = Annotated[
    Hello | Ping | StartTask | SetSite | Answer | UserEvent | Review, Field(discriminator="type")
]
EXTENSION_MESSAGE: TypeAdapter[ExtensionMessage] = TypeAdapter(ExtensionMessage)


# From the backend.


class Welcome(Wire):
    type: Literal["welcome"] = "welcome"
    protocol: int = PROTOCOL_VERSION
    model: str
    episode_id: Id | None = Field(default=None, description="The task named in `hello`, if it goes on")
    extension_version: str = Field(default="", description="Of the extension that came with this backend")


class Forgot(Wire):
    """That task has been forgotten, and the extension is to drop what it holds of it."""

    type: Literal["forgot"] = "forgot"
    episode_id: Id


class Notify(Wire):
    """A notification on the user's desktop."""

    type: Literal["notify"] = "notify"
    title: str
    text: str


class Sites(Wire):
    """Every site with a switch away from its default."""

    type: Literal["sites"] = "sites"
    sites: list[SiteSwitches]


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
    blocked: list[str] = Field(default_factory=list, description="Sites that are neither opened nor read")
    url: str | None = Field(default=None, description="To open first. The site where it lands joins `sites`.")
    new_tab: bool = Field(default=False, description="It opens a tab in the background, and takes none of the user's")


class Observe(Wire):
    type: Literal["observe"] = "observe"
    id: Id
    blocked: list[str] = Field(default_factory=list, description="Replaces the list given before")
    wanted: list[str] = Field(default_factory=list, description="Words that make an element worth listing")
    screenshot: bool = True


class Inspect(Wire):
    """Asks what a call would set off, without performing it."""

    type: Literal["inspect"] = "inspect"
    id: Id
    call: Call


class Perform(Wire):
    type: Literal["perform"] = "perform"
    id: Id
    call: Call
    sites: list[str] | None = Field(default=None, description="If set, this call may not lead to any other site")
    file: Attachment | None = Field(default=None, description="For `upload`")
    blocked: list[str] | None = Field(default=None, description="If set, replaces the list given before")
    dialog: Dialog | None = Field(default=None, description="The one that `dialog` is meant to answer")
    as_seen: bool = Field(default=False, description="It fails if the turn's earlier calls have led to another record")


class Blank(Wire):
    """A parameter of a routine, or the value of a call, as a field to fill in."""

    name: str
    label: str
    value: str = Field(description="Empty if it is missing. A list has one item on each line.")
    choices: list[str] = Field(default_factory=list, description="Suggestions")
    is_list: bool = False


class LessonCard(Wire):
    id: Id
    text: str
    site: str
    keep: Keeping
    replaces: list[str] = Field(default_factory=list, description="The older lessons that it contradicts, in words")


class Proposal(Wire):
    id: Id
    calls: list[Call]
    lines: list[str] = Field(description="Each call in plain words")
    warning: str = Field(default="", description="Why it is asked, where steps otherwise run without asking")
    routine: str = Field(default="", description="The name of the routine that made it, if one did")
    maker: Maker | None = None
    permit: Permitting | None = Field(
        default=None, description="Autopilot takes such steps from now on: once this is allowed, or only on request"
    )
    lessons: list[LessonCard] = Field(default_factory=list, description="Those that its calls come from")
    blanks: list[Blank] = Field(default_factory=list, description="Values to edit, each named by its call's index")


class Offer(Wire):
    """A routine that may be what a new wording means. The task is paused until `chosen` answers it."""

    id: Id
    sentence: str = Field(description="The routine's own, with the values filled in")
    parts: list[str | Blank] = Field(description="The same, in pieces")


class LogLine(Wire):
    actor: Literal["agent", "user"]
    text: str
    detail: str
    screenshot: str | None = Field(default=None, description="On a turn's first line: the name of its picture")
    maker: Maker | None = None


class Usage(Wire):
    """The tokens that an endpoint read and wrote."""

    read: int = 0
    cached: int = Field(default=0, description="Of those read, the ones that the server had in its cache")
    written: int = 0
    estimated: bool = Field(default=False, description="The server gave no count, so it was guessed from the text")


class Status(Wire):
    """All that the panel and the page show. A final phase also lets go of the task's tabs."""

    type: Literal["status"] = "status"
    episode_id: Id
    task: str
    phase: Phase
    proposal: Proposal | None = None
    log: list[LogLine] = Field(default_factory=list)
    log_from: int = Field(default=0, description="`log` leaves out so many lines, which stand as they were last sent")
    note: str = Field(default="", description="The answer, or why the task ended or waits")
    asking: bool = Field(default=False, description="The note is the agent's question, and a remark answers it")
    teaching: bool = Field(default=False, description="The user does the whole task, and `hand_back` finishes it")
    lessons: list[LessonCard] = Field(default_factory=list, description="Those that this episode has made")
    rating: bool | None = Field(default=None, description="The user's thumb, up or down")
    offer: Offer | None = None
    checked: bool = Field(default=False, description="It is done, and the state that a routine expected was seen")
    gave_up: bool = Field(default=False, description="It does not know how, and the user could show it")
    usage: Usage | None = Field(default=None, description="Of the whole task, if an endpoint has had a turn")
    origin: Origin = "user"


Request = Attach | Observe | Inspect | Perform
BackendMessage = Annotated[
    Welcome | Forgot | Notify | Refused | Stored | Sites | Request | Status, Field(discriminator="type")
]
