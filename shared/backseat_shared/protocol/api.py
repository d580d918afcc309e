"""What the routes under /api take and give. The panel and the dashboard use them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call
from backseat_shared.protocol.messages import Id, Keeping, Sentence
from backseat_shared.protocol.observation import Box, Element


class Tally(Wire):
    name: str = Field(description="A day, a site or an adapter")
    tasks: int
    known: int = Field(description="The tasks whose outcome is known")
    successes: int
    corrections: int


class Progress(Wire):
    most_tasks: int = Field(description="Only the newest so many are counted")
    days: list[Tally]
    sites: list[Tally]
    adapters: list[Tally]


class TaskRow(Wire):
    id: Id
    task: str
    site: str
    started_at: datetime
    status: str
    taught: bool
    saved: bool
    adapter: str | None
    corrections: int
    success: bool | None


class SignalRow(Wire):
    source: str
    kind: str
    value: float | None
    reason: str
    hint: str | None


class TurnRow(Wire):
    id: Id
    actor: str
    outcome: str
    calls: list[Call]
    lines: list[str] = Field(description="Each call in plain words")
    marks: list[Box | None] = Field(description="Where each call aimed, in shares of the screenshot")
    feedback: list[str]
    remark: str | None
    url: str | None
    title: str | None
    screenshot: str | None
    elements: list[Element]
    prompt: str | None
    reply: str | None
    signals: list[SignalRow]
    revisits: list[str] = Field(description="What the user said of it afterwards, in words")
    asked: str | None = Field(default=None, description="In a session, the messages that it replied to")
    next_state: str | None = Field(default=None, description="In a session, the messages that followed it")


class Replay(Wire):
    id: Id
    task: str
    model: str
    status: str
    note: str | None
    saved: bool
    turns: list[TurnRow]
    signals: list[SignalRow] = Field(description="On its outcome")


class LessonRow(Wire):
    id: Id
    episode_id: Id
    turn_id: Id
    created_at: datetime
    site: str
    task: str
    text: str
    keep: Keeping
    replaced: bool


class Update(Wire):
    version: str
    made: datetime | None
    state: Literal["serving", "pinned", "accepted", "refused", "rolled back"]
    verdict: str
    losses: list[float]


class Training(Wire):
    updates: list[Update] = Field(description="Newest first, and last what the agent began from")
    practice: list[float] = Field(description="The share solved in each group of the newest run")


class Learned(Wire):
    version: str | None = Field(description="The newest adapter, if it has learned a correction of that task")


class Limits(Wire):
    quota_gb: float | None = None
    retention_days: float | None = None


class Storage(Limits):
    folder: str
    bytes: int
    fixed: list[str] = Field(description="The limits that an environment variable sets")


class ModelState(Wire):
    state: Literal["loading", "trying", "ready"]
    name: str
    endpoint: str | None = Field(description="Its host")
    problem: str = Field(description="Why the last choice failed")
    usable: bool = Field(description="A task can be started")
    fixed: bool = Field(description="It was given by a flag or a variable")
    local_download_gb: float = Field(description="0 once the local model is on this computer")
    local_memory_gb: float


class ModelChoice(Wire):
    """With neither, the local model."""

    endpoint: str | None = Field(default=None, max_length=2000)
    model: str | None = Field(default=None, max_length=500)


class Revision(Wire):
    calls: list[Call] = Field(default_factory=list, max_length=MAX_CALLS_PER_TURN)
    remark: Sentence | None = None


class LessonChange(Wire):
    keep: Keeping


class Saving(Wire):
    saved: bool


class Rollback(Wire):
    version: Id
    agent: Id | None = Field(default=None, description="By default the browser's")


class Agents(Wire):
    names: list[str] = Field(description="Of those that have chatted, and so not the browser's")


class Forgetting(Wire):
    episode_id: Id | None = None
    site: str | None = Field(default=None, max_length=2000)
    agent: Id | None = None
    everything: bool = False


class Notice(Wire):
    text: str
