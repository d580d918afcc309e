"""What an episode is asked to do, and the ways in which it can end early."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from backseat_backend.safety.guard import Guard
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import Attachment, Origin
from backseat_shared.tables import Turn

FailureCause = Literal["turns", "loop", "obstacle", "blocked", "site", "browser", "policy", "gave up"]


@dataclass(frozen=True)
class RoutineRequest:
    """A routine that the user picked themselves, so that no wording needs matching."""

    routine_id: str
    values: Mapping[str, str]
    key: str | None = None
    """Names a row of a file. Without a grant, such a run takes no irreversible step unasked."""


@dataclass(frozen=True)
class Job:
    task: str
    max_turns: int
    tab_id: int | None = None
    """The tab to work in, or None for the browser's active tab."""
    guard: Guard = field(default_factory=Guard)
    on_turn: Callable[[Turn], None] = lambda turn: None
    """Called after each turn that the agent has performed."""
    url: str | None = None
    """The address to open first. The extension opens it, so a dialog or late content is seen like any other."""
    files: Sequence[Attachment] = ()
    screenshots: int = 1
    """How many of the newest screenshots the model is shown."""
    may_go_on: bool = False
    """At the turn limit or in a loop, pause and leave it to the user, instead of failing."""
    lessons: bool = True
    """Recall lessons into the prompt. They are captured and trained on either way."""
    teach: bool = False
    """The user does the task, and the agent only watches."""
    routines: bool = True
    """Let a routine do the task if one fits. They are made either way."""
    routine: RoutineRequest | None = None
    vet_done: bool = False
    """Refuse a `done` that the episode itself belies. Off where a checker or a judge decides."""
    follows: str | None = None
    """The id of the earlier episode whose task this follow-up quotes."""
    sites: Sequence[str] = ()
    """The other sites that the user lets it use."""
    heeds_confidence: bool = False
    """Hand on a turn that the local model is not sure of. Off in practice and evaluation, which are to see those."""
    origin: Origin = "user"
    """A task that the user did not start gets a tab of its own, in the background."""


class Stopped(Exception):
    """The user stopped the task. The text says how, if it was not with our Stop."""


class Failed(BackseatError):
    def __init__(self, cause: FailureCause, message: str) -> None:
        super().__init__(message)
        self.cause = cause
