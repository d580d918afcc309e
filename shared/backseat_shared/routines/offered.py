"""Finds the other values that a page offers for a routine's parameter: its rows, its options, or passages of a text."""

import re
from collections.abc import Iterator
from statistics import median

from backseat_shared.protocol.observation import Element
from backseat_shared.routines.grounding import Grounded, ground
from backseat_shared.routines.locate import Found, _likeness, locate, path_similarity
from backseat_shared.routines.page import Page
from backseat_shared.routines.patterns import MIN_TELLING
from backseat_shared.routines.routine import Description, Step, Values
from backseat_shared.routines.rows import placed_cells
from backseat_shared.routines.templates import names_in, parts_of

_LIKE_PATH, _TEXT_READ = 0.8, 2000
_ODD_ONE_OUT = 0.6
"""An entry with less than this share of its list's usual likeness is an action, such as "Clear all", and no record."""


def _values_in(texts: list[str], template: str, name: str) -> Iterator[str]:
    """Yields what stands in the slot's place, for a template that has this slot and no other."""
    if names_in(template) == [name]:
        (before, _, _), (after, _, _) = parts_of(template)
        fitting = (each for each in texts if each.startswith(before) and each.endswith(after))
        yield from filter(None, (each.removeprefix(before).removesuffix(after).strip() for each in fitting))


def _like_labels(own: Description, values: Values, page: Page) -> list[str]:
    placed = ((each, page.node_of(each)) for each in page.elements if each.role == own.role)
    paths = ((each, page.path(page.parent(node))) for each, node in placed if node is not None)
    entries = [each for each, path in paths if path_similarity(own.path, path) >= _LIKE_PATH]
    scores = [_likeness(own, values, each, page) for each in entries]
    least = _ODD_ONE_OUT * median(scores or [0])
    return [each.label for each, score in zip(entries, scores, strict=True) if score >= least]


def is_passage(name: str, step: Step) -> bool:
    """Tells whether the value says what the step replaces in a text, and so must be in that text."""
    return step.call.name == "write" and name in names_in(step.call.passage or "")


def _passages_in(field: Element) -> list[str]:
    """Returns the stretches of up to three words that its text has just once."""
    text = field.value or ""
    stretches = (found[0] for size in range(3) for found in re.finditer(rf"\w+(?: \w+){{{size}}}", text[:_TEXT_READ]))
    return [each for each in stretches if len(each) >= MIN_TELLING and text.count(each) == 1]


def is_usable(name: str, value: str, step: Step, values: Values, page: Page) -> bool:
    """Tells whether the step would find its control for this value. That takes far longer than `offered_for`."""
    return isinstance(ground(step, {**values, name: value}, page, may_be_renamed=False), Grounded)


def offered_for(name: str, step: Step, values: Values, page: Page) -> list[str]:
    """Returns what stands on the page where the step found the parameter's value. Some of it may be no record."""
    if (own := step.element) is None:
        return []
    if step.call.name == "select":
        found = locate(own, values, page, may_be_renamed=False)
        return [*_values_in(found.element.options, step.call.option, name)] if isinstance(found, Found) else []
    if step.call.name == "write" and is_passage(name, step):
        found = locate(own, values, page, may_be_renamed=False)
        passages = _passages_in(found.element) if isinstance(found, Found) else []
        return [*_values_in(passages, step.call.passage or "", name)]
    if own.row and name in names_in(own.row.cell):
        return [*_values_in(placed_cells(own.row, page), own.row.cell, name)]
    return [*_values_in(_like_labels(own, values, page), own.label, name)] if name in names_in(own.label) else []
