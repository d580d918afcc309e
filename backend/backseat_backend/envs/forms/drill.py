"""A drill: a generated page, its task, the script that solves it, and the forms that it must send."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_shared.protocol.calls import Call


@dataclass(frozen=True)
class Drill:
    task: str
    html: str
    turns: list[list[Call]]
    expected: list[dict[str, str]]
    """The forms that the site must receive, and no others."""
    result_html: str = ""
    objection: Callable[[SimulatedUser], Awaitable[None]] | None = None
    pages: Mapping[str, str] = field(default_factory=dict)
    """The HTML of further pages, by path."""
    slips: Sequence[int] = ()
    """The turns that are wrong on purpose."""
