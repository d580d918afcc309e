"""The prompt's lines about the page as it is now: where it is, and its elements."""

import re
from collections.abc import Collection, Sequence
from math import fsum

from backseat_shared.prompt.budget import CountTokens, cost, cut, fit, largest
from backseat_shared.prompt.compact import quote
from backseat_shared.prompt.steps import heading_of
from backseat_shared.protocol.observation import Element, Observation
from backseat_shared.text.mentions import words_of
from backseat_shared.text.terms import Wanted, terms_of

LISTED_OPTIONS, FEWER_OPTIONS = 12, 3
SCREENS_WORTH_TELLING = 0.45
_ROLE = re.compile(r"[a-z][a-z0-9-]{0,30}")


def role_of(role: str) -> str:
    """Returns the role, or "element" if it is malformed: a page chooses its roles, and a role begins a prompt line."""
    return role if _ROLE.fullmatch(role) else "element"


def _tab_lines(page: Observation, tabs: int, length: int) -> list[str]:
    if len(page.tabs) < 2 or not tabs:
        return []
    shown = sorted(sorted(range(len(page.tabs)), key=lambda index: (page.tabs[index].current, index))[-tabs:])
    lines = [
        f"Tab {index}{' (current)' if tab.current else ''}: {cut(tab.title or tab.url, length)}"
        for index, tab in enumerate(page.tabs)
        if index in shown
    ]
    hidden = len(page.tabs) - len(shown)
    return [*lines, f"({hidden} more tabs)"] if hidden else lines


def _file_lines(files: Sequence[str], shown: int) -> list[str]:
    more = f" ({len(files) - shown} more)" if len(files) > shown else ""
    return [f"Files: {', '.join(map(quote, files[:shown]))}{more}"] if files and shown else []


def _state_lines(page: Observation, length: int) -> list[str]:
    lines = [f"Page: {heading_of(page, length)}"]
    sides = {"above": page.screens_above, "below": page.screens_below}
    if room := [f"{round(screens, 1):g} {side}" for side, screens in sides.items() if screens >= SCREENS_WORTH_TELLING]:
        lines.append(f"Screens to scroll: {', '.join(room)}")
    if page.notice:
        lines.append(f"Notice: {cut(page.notice, length * 4)}")
    if page.dialog:
        lines.append(f"Open {cut(page.dialog.kind, 20)} dialog: {quote(cut(page.dialog.message, length * 5 // 2))}")
    return lines


def header_lines(page: Observation, files: Sequence[str], budget: int, count: CountTokens) -> list[str]:
    """Describes the files, tabs and page. To fit, it cuts titles, then drops tabs and files, then cuts the rest."""
    most = max(len(page.tabs), len(files), 1)

    def render(length: int, listed: int) -> list[str]:
        return [*_file_lines(files, listed), *_tab_lines(page, listed, length * 3 // 4), *_state_lines(page, length)]

    return (
        largest(range(40, 81, 8), lambda length: render(length, most), budget, count)
        or largest(range(1, most + 1), lambda listed: render(32, listed), budget, count)
        or largest(range(8, 33, 4), lambda length: render(length, 0), budget, count)
        or largest(range(8, 33, 4), lambda length: _state_lines(page, length)[-1:], budget, count)
    )


def element_line(element: Element, wanted: Wanted, said: set[str], terse: bool = False) -> str:
    parts = [role_of(element.role), quote(element.name)]
    if element.value:
        parts += ["=", quote(cut(element.value, 20 if terse else 80))]
    parts += [state for state in element.states if state not in ("focused", "editable")]

    def rank(option: str) -> tuple[float, bool]:
        return -fsum(wanted.get(term, 0) for term in terms_of(option)), not said & words_of(option)

    if options := element.options:
        likely = sorted(options, key=rank)[: FEWER_OPTIONS if terse else LISTED_OPTIONS]
        shown = [cut(option, 40) if terse else option for option in options if option in likely]
        parts += ["of", ", ".join(map(quote, shown))]
    return " ".join(parts)


class Listing:
    """Lists the elements in page order. When not all fit, the best-ranked stay, and long ones are shortened."""

    def __init__(
        self, page: Observation, ranking: Sequence[int], wanted: Wanted, said: set[str], count: CountTokens
    ) -> None:
        self._page, self._ranking, self._count = page, ranking, count
        self._full = [element_line(element, wanted, said) for element in page.elements]
        self._terse = [
            element_line(element, wanted, said, terse=True) if element.value or element.options else line
            for element, line in zip(page.elements, self._full, strict=True)
        ]

    def cost_of(self, names: Collection[str]) -> int:
        pairs = zip(self._page.elements, self._terse, strict=True)
        return cost((line for element, line in pairs if element.name in names), self._count)

    def _more(self, listed: int) -> list[str]:
        unlisted = len(self._full) - listed + self._page.omitted_elements
        return [f"({unlisted} more elements)"] if unlisted else []

    def lines(self, budget: int) -> list[str]:
        if cost(whole := [*self._full, *self._more(len(self._full))], self._count) <= budget:
            return whole
        budget -= cost(self._more(0), self._count)
        if budget < 0:
            return []
        pairs = zip(self._full, self._terse, strict=True)
        lines = [full if self._count(full) <= budget // 3 else terse for full, terse in pairs]
        listed = fit([self._count(line) + 1 for line in lines], self._ranking, budget)
        return [*(lines[index] for index in listed), *self._more(len(listed))]

    def elements_in(self, lines: Sequence[str]) -> list[Element]:
        shown = set(lines)
        triples = zip(self._page.elements, self._full, self._terse, strict=True)
        return [element for element, full, terse in triples if full in shown or terse in shown]
