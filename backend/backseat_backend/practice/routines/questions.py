"""What practice asks the user, in a terminal or in the dashboard."""

from collections.abc import Awaitable, Callable

from backseat_shared.protocol.api import PracticeQuestion

Ask = Callable[[PracticeQuestion], Awaitable[str]]
"""Returns the key of the user's choice."""


class Unanswered(Exception):
    """There is nobody to answer a question."""
