"""Chooses what tells a shown control from its peers: a value in its label, its row, or its own description."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from backseat_shared.protocol.observation import Element
from backseat_shared.routines._markup import ROW_MARKUP, is_entry
from backseat_shared.routines.align import cells_in, scope_of
from backseat_shared.routines.columns import column_of
from backseat_shared.routines.locate import CHOICE_ROLES, Found, describe, gist_of, locate
from backseat_shared.routines.moves import Move
from backseat_shared.routines.page import Page, fold
from backseat_shared.routines.patterns import templated
from backseat_shared.routines.routine import Description, Row, Values
from backseat_shared.routines.rows import cell_path
from backseat_shared.routines.templates import fill, literal, names_in, parts_of, slot, slots_in

_LEGACY_HEIGHT = 3
"""The height assumed for a page without an outline, which does not say how far a control is from its row's text."""


def _is_frame(template: str, cell: int, page: Page) -> bool:
    """Tells whether a cell's words around a value are the same in every row, as "To:" is, or there are none."""
    (before, _, _), *_, (after, _, _) = parts_of(template)
    if not re.search(r"\w", before + after):
        return True
    column = [text for node, text in page.cells.items() if page.signature(node) == page.signature(cell)]
    framed = {text for text in column if text.startswith(before) and text.endswith(after)}
    is_label = not after and re.fullmatch(r"\w+: ", before) is not None
    return is_label or len(framed) > 3


def row_by_values(scope: Sequence[int], page: Page, values: Values) -> Row | None:
    """Returns the row by its cells that show values: whole cells if there are any, or else one that holds a value."""
    exact: dict[str, tuple[int, int, str]] = {}
    partial: list[tuple[int, int, str]] = []
    for height, node in cells_in(scope, page):
        template = templated(page.cells[node], values, shortest=1)
        names = names_in(template)
        if names and _is_frame(template, node, page):
            if names[0] not in exact or len(template) < len(exact[names[0]][2]):
                exact[names[0]] = height, node, template
        elif names and len(values[names[0]]) > 2:
            partial.append((height, node, slot(names[0])))
    whole = sorted(exact.values(), key=lambda each: -len(page.cells[each[1]]))
    best = next(iter(whole), None) or min(partial, key=lambda each: len(page.cells[each[1]]), default=None)
    if best is None:
        return None
    height, node, cell = best
    if not page.is_outlined:
        return Row(cell=cell, height=_LEGACY_HEIGHT)
    also = [template for _, _, template in whole[1:]]
    column = column_of(page, node, scope)
    return Row(cell=cell, exact=bool(whole), height=height, path=cell_path(page, node), column=column, also=also)


def _row_by_text(element: Element, scope: Sequence[int], page: Page, preferred: str) -> Row | None:
    """Returns the row of one of several twins that the sentence does not name, by a short text of its own."""
    counts = Counter(map(fold, page.cells.values()))
    cells = [(height, node) for height, node in cells_in(scope, page) if counts[fold(page.cells[node])] == 1]
    own = [(height, n) for height, n in cells if page.cells[n] != element.label and len(page.cells[n]) <= 80]
    if not own:
        return None
    height, node = next((each for each in own if page.cells[each[1]] == preferred), own[0])
    height = height if page.is_outlined else _LEGACY_HEIGHT
    return Row(cell=literal(page.cells[node]), height=height, path=cell_path(page, node))


def identify(element: Element, move: Move, values: Values, opened: Collection[str], last_label: str) -> Description:
    """Describes the element in the surest way that finds it again on its own page.

    `opened` names the records whose page the routine has gone to. `last_label` is that of the step before.
    """
    page, scope = move.before, scope_of(element, move.before)
    plain = describe(element, page, values)
    label = templated(element.label, values, shortest=1)
    rest = re.findall(r"[^\W\d]+", fill(label, dict.fromkeys(names_in(label), "")))
    peers = page.peers(element)
    is_pressed = move.call.name not in ("write", "select")
    is_twin = any(gist_of(each.label) == gist_of(element.label) for each in peers)
    # A label such as "Delete Invoice 12" has the same other words in every row. A mail's whole line does not.
    is_regular = len(rest) <= 2 or not peers or any(all(word in each.label for word in rest) for each in peers)
    is_value = bool(names_in(label)) and (not rest or min(map(len, map(values.__getitem__, names_in(label)))) > 2)
    is_in_row = bool(scope) and (bool(peers) or page.is_within(element.node, ROW_MARKUP))
    row = row_by_values(scope, page, values) if is_twin or (is_pressed and is_in_row) else None
    is_listed = is_twin or (bool(scope) and is_entry(scope[-1], page))
    if row and not is_listed and slots_in(row) <= {*opened}:
        row = None

    ways = []
    if row and (is_value or is_twin or element.role not in (*CHOICE_ROLES, "menuitem", "tab")):
        # A label that no other row has, or that holds a number or a date, is the record's own.
        elsewhere = [each.label for each in peers if scope[-1] not in page.lineage(each.node)]
        is_unshared = bool(elsewhere) and element.label not in elsewhere
        if is_value or (is_listed and (is_unshared or re.search(r"\d", element.label))):
            ways.append(plain.model_copy(update={"row": row, "label": ""}))
        if not is_value:
            ways.append(plain.model_copy(update={"row": row}))
    if is_value and is_pressed and is_regular:
        ways.insert(len(ways) if rest and row and row.exact else 0, plain.model_copy(update={"label": label}))
    if is_twin and not element.href and (constant := _row_by_text(element, scope, page, last_label)):
        ways.append(plain.model_copy(update={"row": constant}))
    found = ((way, locate(way, values, page, may_be_renamed=False)) for way in ways)
    fitting = (way for way, each in found if isinstance(each, Found) and _is_as_good(each.element, element))
    return next(fitting, ways[0] if ways and is_value else plain)


def _is_as_good(found: Element, element: Element) -> bool:
    return found is element or (found.href is not None and found.href == element.href)
