"""What the agent asks of the matching models. Importing this loads none of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from backseat_shared.routines.routine import Parameter, Values


@dataclass(frozen=True)
class Candidate:
    """A routine, as far as matching needs it."""

    wordings: Sequence[str]
    """Templates: the shown sentence, then those that the user has confirmed."""
    parameters: Sequence[Parameter]
    is_question: bool = False
    """It reads an answer off the page."""


@dataclass(frozen=True)
class Guess:
    candidate: int
    """The index of the matched routine among the candidates."""
    values: Values
    """The values that the sentence gives, which may not be all."""
    is_sure: bool = False
    """Whether it is so close that a routine which only reads may run with nobody there to ask."""


class Matcher(Protocol):
    """Matches sentences. Its methods block, so call them in a thread. Without a model they raise `BackseatError`."""

    def guesses(self, sentence: str, candidates: Sequence[Candidate]) -> list[Guess]:
        """Returns the guesses that are worth offering to the user, best first."""

    def same_job(self, task: str, others: Sequence[str]) -> list[bool]:
        """Tells for each of the others whether it asks for the same deed as the task, whatever its values."""
