"""Finds the row of a record by its exact text. Similarity finds a control, and never a record."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from backseat_shared.routines.columns import _has_mark, _is_outside, is_in_column, wrappers_of
from backseat_shared.routines.page import Page, fold
from backseat_shared.routines.patterns import whole
from backseat_shared.routines.routine import Row, Values
from backseat_shared.routines.templates import fill, names_in

MARGIN = 0.05
"""Two candidates whose similarity differs by less are alike, and neither is taken."""
_LIKE = 0.2
"""How much lower a control may score in another row, where its id, address and preceding text differ."""
_EXTRA_HEIGHT = 3
"""So many more ancestors may lie between a control and its cell than did before, after a change of layout."""


@dataclass(frozen=True)
class Missing:
    """Why nothing was found."""

    reason: str
    wants_row: bool = False
    """The record may be further down, or on the list's next page."""


def cell_path(page: Page, cell: int) -> str:
    return " ".join(page.tag(each) or "text" for each in islice(page.lineage(cell), 2)) if page.is_outlined else ""


def _cells_with(row: Row, values: Values, page: Page) -> list[int]:
    wanted = fill(row.cell, values)
    key = fold(wanted)
    exact = [node for node, text in page.cells.items() if fold(text) == key]
    placed = [node for node in exact if _is_placed(row, page, node)]
    if placed or row.exact:
        return placed
    word = re.compile(rf"(?<!\w[-.@/]){whole(re.escape(wanted))}(?![-.@/]\w)", re.IGNORECASE)
    return [node for node, text in page.cells.items() if word.search(text) and _is_placed(row, page, node)]


def _is_placed(row: Row, page: Page, cell: int) -> bool:
    """Tells whether the cell is placed as the row's was. A wrapper may hold it alone here and with a badge there."""
    if not row.path or not page.is_outlined:
        return True
    own = row.path.split()
    paths = [cell_path(page, each).split() for each in wrappers_of(page, cell)]
    return any(path == own or path[1:] == own[:1] for path in paths) and is_in_column(row.column, page, cell)


def placed_cells(row: Row, page: Page) -> list[str]:
    """Returns the texts that stand where the row's cell stood. If any has its column's mark, only those count."""
    placed = [node for node in page.cells if row.path and _is_placed(row, page, node)]
    marked = [node for node in placed if _has_mark(row.column, page, node)]
    return [page.cells[node] for node in marked or placed]


def _are_rows(page: Page, one: int, other: int) -> bool:
    """Tells whether two siblings look like two rows of a list, and not like two parts of one row."""
    is_alike = (page.tag(one), page.classes(one)[:1]) == (page.tag(other), page.classes(other)[:1])
    return is_alike and one != other and page.tag(one) not in ("td", "th")


def _has_cells(page: Page, holder: int, texts: Sequence[str]) -> bool:
    return {*map(fold, texts)} <= {fold(page.text(each)) for each in page.below(holder)}


def _best_beside(cell: int, scores: Mapping[int, float], row: Row, values: Values, page: Page) -> int | None:
    """Returns the best of the candidates that stand nearest to the cell, if that is in one row with it."""
    ancestors = [*page.lineage(cell)]
    levels = {ancestor: level for level, ancestor in enumerate(ancestors)}
    met: dict[int, tuple[int, list[int]]] = {}
    for node in scores:
        own = [*page.lineage(node)]
        height = next((height for height, each in enumerate(own) if each in levels), None)
        if height is not None:
            met[node] = levels[own[height]], own[:height]
    if not met:
        return None
    level = min(level for level, _ in met.values())
    best, *rest = sorted((node for node in met if met[node][0] == level), key=lambda node: -scores[node])
    climbed = met[best][1]
    if (rest and scores[best] - scores[rest[0]] < MARGIN) or len(climbed) > row.height + _EXTRA_HEIGHT:
        return None
    if len(climbed) > row.height and level and _are_rows(page, climbed[-1], ancestors[level - 1]):
        return None
    others = [fill(each, values) for each in row.also]
    holders = ancestors[level : level + 1 + (_EXTRA_HEIGHT if others else 0)]
    holders = [each for each in holders if sum(each in page.lineage(node) for node in scores) <= len(rest) + 1]
    return best if not others or any(_has_cells(page, each, others) for each in holders) else None


def in_row(row: Row, values: Values, scores: Mapping[int, float], page: Page) -> list[int] | Missing:
    """Returns, for each row with the wanted text, its best candidate. `scores` gives each candidate's similarity."""
    wanted = fill(row.cell, values)
    top = max(scores.values(), default=0)
    like = {node: score for node, score in scores.items() if score >= top - _LIKE}
    found = {cell: _best_beside(cell, like, row, values, page) for cell in _cells_with(row, values, page)}
    found = {cell: e for cell, e in found.items() if e is None or not _is_outside(row.column, page, cell, e)}
    nodes = {cell: node for cell, node in found.items() if node is not None}
    if not found:
        return Missing(f"no row has “{wanted}”", wants_row=bool(names_in(row.cell) or scores))
    if not nodes:
        return Missing(f"“{wanted}” is on the page, but what is wanted is not beside it")
    same_case = [node for cell, node in nodes.items() if page.text(cell) == wanted]
    return [*dict.fromkeys(same_case or nodes.values())]
