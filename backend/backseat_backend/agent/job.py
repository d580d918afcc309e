"""What an episode is asked to do, and the ways in which it can end early."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from backseat_backend.agent.guard import Guard
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import Attachment
from backseat_shared.store.tables import Turn

Cause = Literal["turns", "loop", "obstacle", "blocked", "site", "browser", "policy"]


@dataclass(frozen=True)
class Job:
    task: str
    max_turns: int
    tab_id: int | None = None
    """None for the browser's active tab."""
    guard: Guard = field(default_factory=Guard)
    on_turn: Callable[[Turn], None] = lambda turn: None
    """Called after each turn that the agent has performed."""
    url: str | None = None
    """To open first. Opened by the extension, a dialog or late content during the load is seen like any other."""
    files: Sequence[Attachment] = ()
    screenshots: int = 1
    """How many of the newest are shown to the model as images."""
    may_go_on: bool = False
    """At the turn limit or in a loop, pause and leave it to the user, instead of failing."""
    lessons: bool = True
    """Recall them into the prompt. They are captured and trained on either way."""
    teach: bool = False
    """The user does the task, and the agent only watches."""


class Stopped(Exception):
    """The user stopped the task. The text says how, if it was not with our Stop."""


class Failed(BackseatError):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause
