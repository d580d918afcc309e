"""What the benchmark needs to know of an application and of its workflows."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from playwright.async_api import Locator, Page

Values = Mapping[str, str]
Fact = tuple[str, ...]
"""One thing that an application's own data says, such as ("issue", title, state). Without ids and times."""


class Hands(Protocol):
    """The simulated user's mouse and keyboard. Each method returns once the page and the recorder have caught up."""

    page: Page

    async def click(self, target: Locator) -> None: ...

    async def hover(self, target: Locator) -> None: ...

    async def type(self, target: Locator, text: str) -> None:
        """Clicks the field, selects what it holds, and types over that."""

    async def append(self, target: Locator, text: str) -> None:
        """Clicks the field, goes to its end, and types."""

    async def choose(self, target: Locator, option: str) -> None:
        """Picks from a native drop-down list, by keyboard."""

    async def press(self, keys: str) -> None:
        """Takes Playwright's names, such as Enter or Control+s."""

    async def select_text(self, target: Locator, text: str) -> None:
        """Drags the mouse over that text inside the element, as one does to point at an answer."""

    async def open(self, url: str) -> None:
        """Goes to an address as the address bar does."""

    async def confirm(self, target: Locator) -> None:
        """Clicks, and accepts the browser's dialog that this brings up."""


@dataclass(frozen=True)
class Change:
    added: frozenset[Fact] = frozenset()
    removed: frozenset[Fact] = frozenset()


@dataclass(frozen=True)
class Case:
    """One task of a workflow. Whatever record it is about is in the application already."""

    values: Values
    change: Change = Change()
    """All that doing it changes in the facts."""
    answer: str | None = None


@dataclass(frozen=True)
class Workflow:
    """Each sentence is a format string over a case's values."""

    name: str
    start: str
    """The address at which the showing and every task begin."""
    shown: str
    paraphrases: Sequence[str]
    """With quotes and without, and one in another language."""
    near_misses: Sequence[str]
    """A question about the same thing, the opposite, another object. None of them asks for this workflow."""
    case: Callable[[Random], Case]
    """Draws new values, and puts the records that they name into the application, beside some like-named ones."""
    show: Callable[[Hands, Case], Awaitable[None]]


@dataclass(frozen=True)
class Application:
    """A running application. Its module has `running(folder)`, a context manager that installs, seeds and yields it."""

    name: str
    facts: Callable[[], Sequence[Fact]]
    """Reads its own data. A fact that holds twice is listed twice."""
    sign_in: Callable[[Page], Awaitable[None]]
    workflows: Sequence[Workflow]
