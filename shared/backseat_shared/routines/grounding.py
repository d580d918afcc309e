"""Turns a step into a call on the page in view."""

import re
from dataclasses import dataclass

from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Element
from backseat_shared.routines.expectations import holds_value
from backseat_shared.routines.locate import locate
from backseat_shared.routines.page import Page, fold
from backseat_shared.routines.patterns import fits, readable_address
from backseat_shared.routines.routine import Step, Values
from backseat_shared.routines.rows import Missing
from backseat_shared.routines.templates import fill
from backseat_shared.sites import site_of

_TEXTS = ("message", "passage", "option", "url", "text", "question")


@dataclass(frozen=True)
class Grounded:
    call: Call
    element: Element | None = None
    is_renamed: bool = False


def filled(call: Call, values: Values) -> Call:
    texts = {name: fill(text, values) for name in _TEXTS if (text := getattr(call, name, None))}
    return call.model_copy(update=texts)


def _find_option(wanted: str, element: Element) -> str | Missing:
    """Finds the wanted option in a list, which may indent an option, or put a count or a price after it."""
    for form in (str, fold, lambda text: fold(re.sub(r"^\W+|\s*\(.*\)$", "", text))):
        if len(found := [each for each in element.options if form(each) == form(wanted)]) == 1:
            return found[0]
        if found:
            return Missing(f"“{element.label}” has {len(found)} options “{wanted}”")
    # A list that the page draws itself shows its options only once it is open, and a very long one is cut short.
    is_known = element.role == "select" and len(element.options) < 300
    return Missing(f"“{element.label}” has no option “{wanted}”") if is_known else wanted


def ground(step: Step, values: Values, page: Page, *, may_be_renamed: bool = True) -> Grounded | Missing:
    call, dialog = filled(step.call, values), page.observation.dialog
    if (call.name == "dialog") != (dialog is not None):
        return Missing(f"the page asks: {dialog.message[:200]}" if dialog else "no dialog came up")
    if step.element is None:
        return Grounded(call)
    found = locate(step.element, values, page, may_be_renamed=may_be_renamed)
    if isinstance(found, Missing):
        return found
    element = found.element
    if "disabled" in element.states:
        return Missing(f"“{element.label}” is disabled")
    changes: dict[str, object] = {"start_target" if call.name == "drag" else "target": element.name}
    if step.end_element:
        end = locate(step.end_element, values, page, may_be_renamed=may_be_renamed)
        if isinstance(end, Missing):
            return end
        changes["end_target"] = end.element.name
    if call.name == "select":
        if isinstance(option := _find_option(call.option, element), Missing):
            return option
        changes["option"] = option
    return Grounded(call.model_copy(update=changes), element, found.is_renamed)


def is_filling(step: Step) -> bool:
    return step.call.name in ("write", "select") or step.checked is not None


def is_at(address: str, values: Values, page: Page, *, same_ids: bool = False) -> bool:
    """Tells whether the page has the templated address, or unless `same_ids`, one that differs only by its numbers."""
    wanted, here = fill(address, values), readable_address(page.url)
    same = re.findall(r"\d+", wanted) == re.findall(r"\d+", here)
    return site_of(wanted) == site_of(page.url) and fits(address, values, here) and (same or not same_ids)


def wrong_field(step: Step, values: Values, page: Page) -> str | None:
    """Says how a field that the step filled differs from what it should hold."""
    found = ground(step, values, page)
    if isinstance(found, Missing) or not found.element:
        return None
    if holds_value(found.element, found.call, step.checked) is not False:
        return None
    if step.checked is not None:
        return f"“{found.element.label}” is {'not ticked' if step.checked else 'ticked'}"
    return f"“{found.element.label}” holds “{(found.element.value or '')[:80]}”"
