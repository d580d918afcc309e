"""Keeps where a text stands on a page, and reads what stands there on another visit."""

import re
from itertools import islice

from backseat_shared.routines.locate import describe, locate, path_similarity
from backseat_shared.routines.page import Page, fold, tidy
from backseat_shared.routines.patterns import fits, loosely, templated, tokens_of
from backseat_shared.routines.routine import Place, Row, Values
from backseat_shared.routines.rows import MARGIN, Missing, in_row
from backseat_shared.routines.templates import fill

_CONTEXT_TOKENS = 4
"""So many words and marks are kept on either side of a text within its node."""
_SAME_PATH_AT = 0.6
_LABELS = ("th", "dt", "label", "legend")
_GONE = Missing("the text that it reads is not on the page")


def _column(page: Page, node: int) -> int:
    cell = next((each for each in islice(page.lineage(node), 4) if page.tag(each) in ("td", "th")), node)
    return [each for each in page.children(page.parent(cell)) if page.tag(each) == page.tag(cell)].index(cell)


def _like_nodes(page: Page, node: int) -> list[int]:
    own = page.signature(node), page.path(node), _column(page, node)
    like = (each for each in page.nodes if page.signature(each) == own[0] and page.text(each))
    return [each for each in like if (page.path(each), _column(page, each)) == own[1:]]


def label_of(page: Page, node: int) -> str:
    """Returns the text before the node if that reads as its label: by its markup, its colon or its place."""
    if (before := page.text_before(node)) is None:
        return ""
    text, holders = page.text(before), [*islice(page.lineage(before), 4)]
    is_beside = bool({*holders} & {*islice(page.lineage(node), 1, 4)})
    if not is_beside or len(text) > 60 or sum(fold(each) == fold(text) for each in page.cells.values()) > 1:
        return ""
    like = _like_nodes(page, node)
    is_one_of_several = node in like[1:] and not re.search(r"\d", text)
    return text if text.endswith(":") or any(page.tag(e) in _LABELS for e in holders) or is_one_of_several else ""


def node_with(text: str, page: Page) -> int | None:
    """Returns the innermost element that holds the text, preferring one that holds nothing else."""
    key = fold(text)
    holders = [node for node in page.nodes if page.tag(node) and key in fold(page.text(node))] if key else []
    return min(holders, key=lambda node: (len(page.text(node)), -len([*page.lineage(node)])), default=None)


def place_of(text: str, node: int, page: Page, values: Values, row: Row | None = None) -> Place:
    field = next((each for each in page.elements if each.node == node and each.value), None)
    if field:
        return Place(example=text, field=describe(field, page, values, row))
    found = re.search(r"\s*".join(map(re.escape, text.replace(" ", ""))), page.text(node), re.IGNORECASE)
    before, after = (page.text(node)[: found.start()], page.text(node)[found.end() :]) if found else ("", "")
    like = _like_nodes(page, node)
    order = like.index(node) if node in like else 0
    return Place(
        path=page.path(node),
        column=_column(page, node),
        order=-1 if 0 < order == len(like) - 1 else order,
        near="" if row else templated(label_of(page, node), values),
        before=templated(before[-200:], values),
        after=templated(after[:200], values),
        example=text,
        row=row,
    )


def _context_pattern(tokens: list[str]) -> str:
    """Returns a pattern for the tokens around a text. Any number matches, and a word's ending may change with it."""

    def pattern(token: str) -> str:
        if re.search(r"\d", token):
            return r"\w*\d\w*"
        if not token.isalpha():
            return loosely(token)
        return rf"(?<!\w){re.escape(token[: max(len(token) - 2, 3)])}\w{{0,3}}(?!\w)"

    return r"\s*".join(map(pattern, tokens))


def _extract(place: Place, values: Values, text: str) -> str | None:
    """Takes what stands between the same words as before, trying the longest stretch of them first."""
    before, after = (tokens_of(fill(each, values)) for each in (place.before, place.after))
    number = [r"(\d(?:[\d.,]*\d)?)"] if re.fullmatch(r"[\d.,]+", place.example) else []
    for count in range(_CONTEXT_TOKENS, 0, -1):
        start = ("^" if len(before) < count else "") + _context_pattern(before[-count:])
        end = _context_pattern(after[:count]) + ("$" if len(after) < count else "")
        # Where a number stood, anything else is taken only between all of the same words.
        for inner in [*number, "(.+?)"] if count == _CONTEXT_TOKENS else number or ["(.+?)"]:
            if found := re.search(rf"{start}\s*{inner}\s*{end}", text, re.IGNORECASE):
                return found[1]
    return None


def _scores(place: Place, values: Values, page: Page) -> dict[int, float]:
    scores, tag = {}, re.split(r"[#.\[ ]", place.path, maxsplit=1)[0]
    for node in page.nodes:
        if not page.tag(node) or (tag and page.tag(node) != tag) or not page.text(node):
            continue
        similarity = path_similarity(place.path, page.path(node)) if place.path else 1 / (1 + len(page.text(node)))
        if place.path and similarity < _SAME_PATH_AT:
            continue
        before = page.text_before(node)
        if place.near and (before is None or not fits(place.near, values, page.text(before))):
            continue
        if _extract(place, values, page.text(node)) is not None:
            is_in_table = page.is_within(node, r"^t[dh]\b")
            if _column(page, node) == place.column or not (is_in_table and place.path):
                scores[node] = similarity + 2 * MARGIN * (_column(page, node) == place.column)
    return scores


def read(place: Place, values: Values, page: Page) -> str | Missing:
    if place.field:
        found = locate(place.field, values, page)
        return found if isinstance(found, Missing) else found.element.value or _GONE
    scores = _scores(place, values, page)
    if place.row:
        nodes = in_row(place.row, values, scores, page)
        if isinstance(nodes, Missing):
            return nodes
        if len({page.text(node) for node in nodes}) > 1:
            return Missing(f"{len(nodes)} rows have “{fill(place.row.cell, values)}”, and they say different things")
    else:
        nodes = [node for node, score in scores.items() if score > max(scores.values()) - MARGIN]
    order = 0 if place.row or place.near else place.order
    if not -len(nodes) <= order < len(nodes):
        return _GONE
    return tidy(_extract(place, values, page.text(nodes[order])) or "") or _GONE
