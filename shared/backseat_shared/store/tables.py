"""The project's nouns, as they are stored. A change here needs a migration."""

import uuid
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, Dialect, Enum, TypeDecorator
from sqlmodel import Field, SQLModel

from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Observation

BROWSER_AGENT = "browser"


class EpisodeStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"  # ended by `done`, whether or not the task was truly solved
    FAILED = "failed"  # out of turns, or the browser or the model gave out
    STOPPED = "stopped"  # by the user


class Actor(StrEnum):
    POLICY = "policy"
    USER = "user"
    DEMONSTRATOR = "demonstrator"  # a script that knows the answer


class Outcome(StrEnum):
    OPEN = "open"  # not decided yet, or the user is still at it
    ALLOWED = "allowed"  # the user allowed it, or did the same themselves
    UNATTENDED = "unattended"  # performed without asking, which is no praise
    CORRECTED = "corrected"  # the user did something else
    REJECTED = "rejected"  # the user answered with a remark
    WITHDRAWN = "withdrawn"  # paused or stopped before an answer
    MALFORMED = "malformed"  # the reply held no valid call
    SHOWN = "shown"  # the user's own calls: a correction, to be learned
    NOTED = "noted"  # the user's, but no example: a remark, a secret, or just what was proposed


class Typed(TypeDecorator[Any]):
    """A JSON column that holds pydantic values."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


def _json(kind: Any) -> Any:
    return Typed(kind)


def _word(kind: type[StrEnum]) -> Any:
    return Enum(kind, native_enum=False, length=32, values_callable=lambda words: [*map(str, words)])


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class Episode(SQLModel, table=True):
    """One attempt at one task."""

    id: str = Field(default_factory=new_id, primary_key=True)
    agent: str = BROWSER_AGENT
    task: str
    model: str
    profile: str | None = None
    source: str | None = None  # a generated task's kind and seed
    status: EpisodeStatus = Field(default=EpisodeStatus.RUNNING, sa_type=_word(EpisodeStatus))
    answer: str | None = None
    error: str | None = None
    reward: float | None = None  # from the page's own checker, where there is one
    started_at: datetime = Field(default_factory=now)
    ended_at: datetime | None = None
    files: list[str] = Field(default_factory=list, sa_type=JSON)  # the names of its attachments, never their content
    sites: list[str] = Field(default_factory=list, sa_type=JSON)  # of the pages and frames that it saw


class Turn(SQLModel, table=True):
    """One reply of the policy, or one stretch of the user's doing, with the state before and after it."""

    id: str = Field(default_factory=new_id, primary_key=True)
    episode_id: str = Field(foreign_key="episode.id", index=True, ondelete="CASCADE")
    position: int
    actor: Actor = Field(sa_type=_word(Actor))
    outcome: Outcome = Field(default=Outcome.OPEN, sa_type=_word(Outcome), index=True)
    corrects: str | None = None  # the proposed turn that this one replaced
    calls: list[Call] = Field(default_factory=list, sa_type=_json(list[Call]))
    feedback: list[str] = Field(default_factory=list, sa_type=JSON)
    remark: str | None = None
    events: list[str] = Field(default_factory=list, sa_type=JSON)  # the ids of those that it was derived from
    seconds: float = 0.0  # spent thinking and acting, not waiting for the user
    created_at: datetime = Field(default_factory=now)

    # What the model read and wrote. The tokens are the sampled ones: encoding `reply` anew may give others.
    messages: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    reply: str | None = None
    adapter: str | None = None
    grammar: str | None = None
    temperature: float | None = None
    prompt_token_ids: list[int] = Field(default_factory=list, sa_type=JSON)
    token_ids: list[int] = Field(default_factory=list, sa_type=JSON)
    logprobs: list[float] = Field(default_factory=list, sa_type=JSON)

    # The page, for agents that have one. Screenshots are files, named here by their hash.
    observation: Observation | None = Field(default=None, sa_type=_json(Observation))
    screenshot: str | None = None
    next_observation: Observation | None = Field(default=None, sa_type=_json(Observation))
    next_screenshot: str | None = None


class Event(SQLModel, table=True):
    """A message from the user, exactly as it came. The user's turns are derived from these."""

    id: str = Field(primary_key=True)
    episode_id: str = Field(foreign_key="episode.id", index=True, ondelete="CASCADE")
    payload: dict[str, Any] = Field(sa_type=JSON)
    created_at: datetime = Field(default_factory=now)


class SiteRule(SQLModel, table=True):
    """The user's switches for a site and its subdomains. They hold in every browser."""

    site: str = Field(primary_key=True)
    blocked: bool = False
    store: bool = True
    train: bool = True
    send: bool = True  # to an endpoint, as the policy or as a judge


class Grant(SQLModel, table=True):
    """Autopilot, on exactly this site, in one browser profile."""

    profile: str = Field(primary_key=True)
    site: str = Field(primary_key=True)


class Lineage(SQLModel):
    """Where an adapter came from."""

    base_model: str
    base_revision: str  # a hash of the weights, the same from a hub, a mirror or a folder
    prompt_version: int
    parent: str | None = None
    trained_on: list[str] = Field(default_factory=list, sa_type=JSON)  # turn ids, its ancestors' too


class Adapter(Lineage, table=True):
    """A published adapter. The newest one that fits the model and the prompt is served."""

    __table_args__ = {"sqlite_autoincrement": True}

    number: int | None = Field(default=None, primary_key=True)
    agent: str = BROWSER_AGENT
    folder: str
    created_at: datetime = Field(default_factory=now)
