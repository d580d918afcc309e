"""Finds the control that shows a list's next page."""

import re
from urllib.parse import parse_qsl, urlsplit

from backseat_shared.protocol.observation import Element
from backseat_shared.routines.page import Page

_MARKUP = re.compile(r"(?<![a-z])(next|older|caret-right|chevron-right|angle-right)(?![a-z])")
_ARROWS = ("›", "»", ">", "→")  # noqa: RUF001


def _number_in(element: Element, page: Page) -> int | None:
    """Returns the page number of a link whose label is one, and whose address is this list's with a higher one."""
    if not element.href or not element.label.isdecimal():
        return None
    here, there = urlsplit(page.url), urlsplit(element.href)
    own = dict(parse_qsl(here.query))
    changed = {key: value for key, value in parse_qsl(there.query) if own.get(key) != value and value.isdecimal()}
    is_later = any(not own.get(key, "1").isdecimal() or int(v) > int(own.get(key, "1")) for key, v in changed.items())
    return int(element.label) if here[:3] == there[:3] and is_later else None


def _is_marked_next(element: Element, page: Page) -> bool:
    node = page.node_of(element)
    around = [] if node is None else [*page.below(node), *[*page.lineage(node)][1:2]]
    markup = " ".join([element.hint, *map(page.selector, around)])
    is_short = len(element.label.split()) <= 3
    return is_short and (element.label in _ARROWS or bool(_MARKUP.search(f"{markup} {element.label}".lower())))


def turns_the_page(element: Element, page: Page) -> bool:
    """Tells whether the element pages through a list. A form's button never does: in a wizard, Next may write."""
    if element.role not in ("link", "button") or element.form is not None or "disabled" in element.states:
        return False
    return _number_in(element, page) is not None or _is_marked_next(element, page)


def next_page(page: Page) -> Element | None:
    pagers = [each for each in page.elements if turns_the_page(each, page) and each.href != page.url]
    numbered = {number: each for each in pagers if (number := _number_in(each, page)) is not None}
    marked = [each for each in pagers if _is_marked_next(each, page)]
    return next(iter(marked), None) or (numbered[min(numbered)] if numbered else None)
