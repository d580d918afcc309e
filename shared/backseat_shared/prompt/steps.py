"""What is left of an earlier turn, and how a page is named in the prompt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from backseat_shared.prompt.budget import cut
from backseat_shared.prompt.facts import facts_on
from backseat_shared.prompt.rationale import Rationale
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import NOT_DONE, CallStatus, statuses_of

READ_PREFIX = "read: "
USER_FEEDBACK = "done by the user"
NO_EFFECT = ("failed", "refused", "not done")
"""How the feedback begins when a call has changed nothing."""
MASK = "•••"
OBJECTED = "not done: the user objected"

Place = tuple[str, str]
_PLAIN_FRAGMENT = re.compile(r"#(?![/!]).*")


@dataclass(frozen=True)
class Step:
    """One earlier turn, as the prompt's history needs it."""

    calls: Sequence[Call] = ()
    feedback: Sequence[str] = ()
    remark: str | None = None
    observation: Observation | None = None
    """The page on which the calls were made."""
    statuses: Sequence[CallStatus] = field(default=(), compare=False)
    rationale: Rationale | None = None
    has_screenshot: bool = field(default=False, compare=False)

    @cached_property
    def facts(self) -> list[str]:
        return facts_on(self.observation) if self.observation else []

    @property
    def notes(self) -> list[str]:
        return self.rationale.notes if self.rationale else []

    def call_statuses(self) -> Iterator[tuple[Call | None, CallStatus]]:
        """Yields each call that `results` does, with its status."""
        return zip_longest(self.calls[: len(self.feedback)], statuses_of(self.feedback, self.statuses))

    @property
    def is_turned_down(self) -> bool:
        return any(status == CallStatus.OBJECTED for _, status in self.call_statuses())

    def performed(self) -> list[Call]:
        return [call for call, status in self.call_statuses() if call and status not in NOT_DONE]

    def results(self) -> Iterator[tuple[Call | None, str]]:
        """Pairs each feedback with its call. A malformed reply has no call, and one only proposed is left out."""
        return zip_longest(self.calls[: len(self.feedback)], self.feedback)


def is_masked(call: Call) -> bool:
    """Tells whether the call writes a masked secret, so that its text is not what was typed."""
    return call.name == "write" and MASK in call.message


def last_performed(history: Sequence[Step]) -> Step:
    """Returns the newest step whose calls got feedback, or an empty step. A remark or a malformed reply is none."""
    return next((step for step in reversed(history) if step.calls and step.feedback), Step())


def text_read(call: Call | None, feedback: str) -> str | None:
    """Returns the page's text from the feedback, if the call was a `read` that worked."""
    is_read = call is not None and call.name == "read" and feedback.startswith(READ_PREFIX)
    return feedback.removeprefix(READ_PREFIX) if is_read else None


def place_of(page: Observation) -> Place:
    """Returns a key that is equal for two views of one page. A fragment counts only as an application's route."""
    return _PLAIN_FRAGMENT.sub("", page.url), page.title


def address_of(page: Observation) -> str:
    # Ports and queries vary from visit to visit, and would only give a small model something to overfit.
    return re.sub(r"^\w+://|:\d+(?=/)|[?#].*", "", page.url)


def heading_of(page: Observation, length: int = 80) -> str:
    return f"{cut(page.title, length)} ({cut(address_of(page), length * 3 // 4)})"


def short_names(pages: Sequence[Observation]) -> dict[Place, str]:
    """Names each page by its title, or by its path where the title does not tell it from the others."""
    distinct = {place_of(page): page for page in pages}
    addresses: dict[str, set[str]] = {}
    for page in distinct.values():
        addresses.setdefault(page.title, set()).add(address_of(page))

    def name(page: Observation) -> str:
        if page.title.strip() and len(addresses[page.title]) == 1:
            return page.title
        return re.sub(r"^[^/]*(?=/.)", "", address_of(page))

    return {place: cut(name(page), 40) for place, page in distinct.items()}


def is_secret(call: Call, page: Observation) -> bool:
    """Tells whether the call types a secret: a masked one, or one that the user had spelled out."""
    if any(MASK in (getattr(call, name, None) or "") for name in ("passage", "url", "text")):
        return True
    element = element_named(target_of(call), page)
    return is_masked(call) or (call.name == "write" and element is not None and "secret" in element.states)
