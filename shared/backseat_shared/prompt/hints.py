"""What a prompt says of the user's wishes beyond this task: lessons, and a teacher's hints."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from backseat_shared.prompt.budget import cut
from backseat_shared.prompt.compact import format_call
from backseat_shared.protocol.calls import Call

HINT_LENGTH = 300


@dataclass(frozen=True)
class Hint:
    """One "Lesson:" line of a prompt: words, or else a call that is already in the terms of the page in view."""

    words: str = ""
    call: Call | None = None
    source: str | None = field(default=None, compare=False)
    """The id of the episode that it was copied from, with which it is forgotten."""

    @property
    def line(self) -> str:
        return f"Lesson: {format_call(self.call) if self.call else cut(self.words, HINT_LENGTH)}"


def hint_lines(hints: Sequence[Hint]) -> list[str]:
    return [*dict.fromkeys(hint.line for hint in hints)]
