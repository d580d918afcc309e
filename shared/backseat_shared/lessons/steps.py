"""What a call does to a form: whether it fills it in, sends it, or finds it as it would leave it."""

from collections.abc import Sequence

from backseat_shared.lessons.applicability import role_of
from backseat_shared.lessons.conflicts import is_set
from backseat_shared.lessons.grounding import CHOICE_ROLES, peers_of, same_slot
from backseat_shared.lessons.tokens import contains
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.text.mentions import mentions

BOX_ROLES = ("checkbox", "switch", "menuitemcheckbox")


def is_box(call: Call, page: Observation) -> bool:
    return call.name == "click" and role_of(call, page) in BOX_ROLES


def is_filling(call: Call, page: Observation) -> bool:
    """Tells whether the call sets a field, a choice or a box."""
    is_pick = call.name == "click" and role_of(call, page) in CHOICE_ROLES
    return call.name in ("write", "select") or is_pick or is_box(call, page)


def is_enter(call: Call) -> bool:
    return call.name == "press_keys" and "Enter" in call.keys


def is_press(call: Call, page: Observation) -> bool:
    """Tells whether the call goes on from a form or a page, as Enter does. A click into a field does not."""
    element = element_named(target_of(call), page)
    is_field = element is not None and ("editable" in element.states or bool(element.options))
    return is_enter(call) or (call.name == "click" and not is_field and not is_filling(call, page))


def first_press(calls: Sequence[Call], page: Observation) -> int | None:
    return next((index for index, call in enumerate(calls) if is_press(call, page)), None)


def are_rivals(one: Call, other: Call, page: Observation) -> bool:
    """Tells whether both set the same field, choice or box."""
    return is_filling(one, page) and is_filling(other, page) and same_slot(one, other, page)


def is_already_so(call: Call, page: Observation) -> bool:
    """Tells whether the field or the choice is as the call would leave it. It is always false for a box."""
    element = element_named(target_of(call), page)
    if element is None or is_box(call, page):
        return False
    if call.name == "write":
        return (element.value or "") == call.message
    return element.value == call.option if call.name == "select" else is_set(call, page)


def _typed_in(before: Sequence[Call], page: Observation) -> Element | None:
    last = next((target_of(call) for call in reversed(before) if target_of(call)), None)
    return element_named(last, page) or next((each for each in page.elements if "focused" in each.states), None)


def _is_sent_by(field: Element, button: Element | None, page: Observation) -> bool:
    if button is None or button.role != "button":
        return False
    if button.form is not None:
        return button.form == field.form
    has_own = field.form is not None and any(e.role == "button" and e.form == field.form for e in page.elements)
    return not has_own and page.elements.index(button) > page.elements.index(field)


def sending_index(calls: Sequence[Call], filling: Call, page: Observation) -> int | None:
    """Returns the index of the first call that sends the form which `filling` belongs to.

    Where a page has no form element, any button after the field counts.
    """
    if (field := element_named(target_of(filling), page)) is None:
        return None
    for index, call in enumerate(calls):
        if is_enter(call):
            typed = _typed_in(calls[:index], page)
            if typed is not None and typed.form == field.form:
                return index
        elif call.name == "click" and _is_sent_by(field, element_named(call.target, page), page):
            return index
    return None


def inserted(calls: Sequence[Call], call: Call, index: int) -> list[Call]:
    """Puts the call in before `index`, and before the typing that an Enter there belongs to."""
    if index < len(calls) and is_enter(calls[index]):
        if index == 0:
            return [call]  # it takes the focus, so the form is sent on the next turn
        index -= 1
    return [*calls[:index], call, *calls[index:]]


def is_about(remark: str, call: Call, page: Observation) -> bool:
    """Tells whether the remark names the call's control, one of its options, or what it types."""
    peers = peers_of(call, page)
    names = {target_of(call), *(peers.offered if peers and call.name == "click" else ())}
    is_quoted = call.name == "write" and contains(remark, call.message)
    return is_quoted or any(each.element in names for each in mentions(remark, page.elements))
