"""The calls that give a form's fields their values."""

from collections.abc import Mapping

from backseat_shared.protocol.calls import Call, Click, Select, Write
from backseat_shared.protocol.observation import Element, Observation
from scripts.starter.wording import Value


def call_to_set(field: Element, value: Value) -> Call | None:
    """Returns the call that gives a field this value, or None if it has it."""
    is_checked = "checked" in field.states
    if field.role == "radio":
        return Click(target=field.name) if value in (field.label, True) and not is_checked else None
    if isinstance(value, bool):
        return Click(target=field.name) if value != is_checked else None
    if value == field.value:
        return None
    return Select(target=field.name, option=value) if field.options else Write(target=field.name, message=value)


def calls_to_fill(values: Mapping[str, Value], page: Observation) -> list[Call]:
    """`values` are by the names under which the form sends its fields."""
    calls = (call_to_set(each, values[each.key]) for each in page.elements if each.key in values)
    return [*filter(None, calls)]
