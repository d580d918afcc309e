"""Finds where on a shown page an answer stood, or a text that the user copied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from backseat_shared.protocol.observation import Selection
from backseat_shared.routines._identifying import row_by_values
from backseat_shared.routines._markup import is_marked_row, up_to_row
from backseat_shared.routines.moves import Move
from backseat_shared.routines.page import Page, fold
from backseat_shared.routines.patterns import shows
from backseat_shared.routines.places import label_of, node_with, place_of, read
from backseat_shared.routines.routine import Place, Values
from backseat_shared.routines.templates import fill

CODE = re.compile(r"(?=\S*[\d@])\w[\w.,/:@-]+\w")


@dataclass(frozen=True)
class _Source:
    """A typed text that stood on an earlier page."""

    move: int
    place: Place


def place_in(selection: Selection, page: Page, values: Values) -> Place:
    holders = [*islice(page.lineage(selection.node), 7)]
    for scope in filter(None, (up_to_row(holders, page), holders)):
        row = row_by_values([each for each in scope if page.parent(each) >= 0], page, values)
        is_own = row is not None and fold(fill(row.cell, values)) != fold(selection.text)
        if row and is_own and row.exact and _is_repeated(scope[min(row.height, len(scope) - 1)], page):
            place = place_of(selection.text, selection.node, page, values, row)
            if reads_back(place, values, page):
                return place
    return place_of(selection.text, selection.node, page, values)


def _is_repeated(node: int, page: Page) -> bool:
    def kind(each: int) -> object:
        return page.tag(each), page.classes(each)[:1]

    for holder in islice(page.lineage(node), 3):
        siblings = [each for each in page.children(page.parent(holder)) if kind(each) == kind(holder)]
        if len(siblings) > 1 or is_marked_row(holder, page):
            return True
    return False


def reads_back(place: Place, values: Values, page: Page) -> bool:
    text = read(place, values, page)
    return isinstance(text, str) and fold(text) == fold(place.example)


def source_of(text: str, moves: Sequence[Move], values: Values) -> _Source | None:
    """Finds where a typed text was copied from. To rule out chance, it must be selected, a code, or labelled there."""
    for index, page in reversed([*enumerate(each.before for each in moves)]):
        selection = page.observation.selection
        if not selection or fold(selection.text) != fold(text) or selection.node not in page.nodes:
            node = node_with(text, page)
            if node is None or not shows(page.text(node), text) or page.is_within(node, r"^(button|option|select)\b"):
                continue
            is_labelled = fold(page.text(node)) == fold(text) and label_of(page, node)
            if not (CODE.search(text) or is_labelled):
                continue
            selection = Selection(text=text, node=node)
        if reads_back(place := place_in(selection, page, values), values, page):
            return _Source(index, place)
    return None
