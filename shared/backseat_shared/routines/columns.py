"""Tells a row's cells apart, so that the customer Sydney is not taken for one who lives there."""

import re
from collections.abc import Sequence

from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Column

_HEAD = re.compile(r"^th\b|\[columnheader\]")
_CELL = re.compile(r"^t[dh]\b|\[(cell|gridcell|columnheader|rowheader)\]")
_TABLE = re.compile(r"^table\b|\[(table|grid|treegrid)\]")


def wrappers_of(page: Page, node: int) -> list[int]:
    """Returns the node and those inside it that hold all of its text, outermost first."""
    wrappers = [node]
    while len(holders := [*filter(page.text, page.children(wrappers[-1]))]) == 1:
        wrappers += holders
    return wrappers


def _table_cell(page: Page, node: int) -> int | None:
    return next((each for each in page.lineage(wrappers_of(page, node)[-1]) if _CELL.search(page.selector(each))), None)


def _cells_beside(page: Page, cell: int) -> list[int]:
    return [each for each in page.children(page.parent(cell)) if _CELL.search(page.selector(each))]


def _headings(page: Page, cell: int) -> list[str]:
    """Returns the words of the table's first row of heads, without any marks of its sorting."""
    table = next((each for each in page.lineage(cell) if _TABLE.search(page.selector(each))), cell)
    head = next((each for each in page.below(table) if _HEAD.search(page.selector(each))), None)
    if head is None or page.parent(head) == page.parent(cell):
        return []
    return [" ".join(re.findall(r"[^\W\d]+", page.text(each).casefold())) for each in _cells_beside(page, head)]


def _mark(page: Page, node: int) -> str:
    return re.sub(r"\d+", "", "".join(page.classes(node)[:1]))


def _has_mark(column: Column | None, page: Page, node: int) -> bool:
    return bool(column and column.mark and column.mark in (_mark(page, each) for each in wrappers_of(page, node)))


def column_of(page: Page, node: int, scope: Sequence[int]) -> Column | None:
    """Returns the node's column, if it has one. `scope` leads from a control up to the row that the node is in."""
    cell = _table_cell(page, node)
    if cell is not None and page.parent(cell) in scope:
        position = _cells_beside(page, cell).index(cell)
        return Column(position=position, heading="".join(_headings(page, cell)[position : position + 1]))
    return Column(mark=_mark(page, node)) if node not in scope and _mark(page, node) else None


def _is_outside(column: Column | None, page: Page, node: int, control: int) -> bool:
    """Tells whether the row of the node and the control has the column's mark, and only on other cells.

    A card nests its cells in groups, so `is_in_column` cannot tell from the node's siblings alone.
    """
    if column is None or column.position is not None:
        return False
    around = {*page.lineage(control)}
    row = next((each for each in page.lineage(node) if each in around), node)
    marked = {each for each in page.below(row) if _mark(page, each) == column.mark}
    return bool(marked) and marked.isdisjoint([*wrappers_of(page, node), *page.lineage(node)])


def is_in_column(column: Column | None, page: Page, node: int) -> bool:
    """Tells whether the node is in the column. It is true also if the page no longer has such columns."""
    if column is None:
        return True
    if column.position is None:
        marks = [_mark(page, each) for each in page.children(page.parent(node))]
        return _mark(page, node) == column.mark or column.mark not in marks
    if (cell := _table_cell(page, node)) is None:
        return True
    headings = _headings(page, cell) if column.heading else []
    position = headings.index(column.heading) if headings.count(column.heading) == 1 else column.position
    return _cells_beside(page, cell).index(cell) == position
