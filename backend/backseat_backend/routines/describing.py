"""A routine's steps in plain words, for the dashboard and the command line."""

from backseat_backend.wording import describe
from backseat_shared.routines.routine import Description, Step
from backseat_shared.routines.templates import readable

_TEXTS = ("message", "passage", "option", "url", "text", "file", "question", "response")
"""The arguments of a call that are templates."""


def _name_of(element: Description) -> str:
    cell = element.row.cell if element.row else ""
    return readable(element.label or cell or element.hint or element.near or element.field) or element.role


def describe_step(step: Step) -> str:
    """Says what the step does, with each slot written as [title]."""
    arguments = {name: readable(text) for name in _TEXTS if (text := getattr(step.call, name, None))}
    if step.element:
        arguments["start_target" if step.call.name == "drag" else "target"] = _name_of(step.element)
    if step.end_element:
        arguments["end_target"] = _name_of(step.end_element)
    words = describe(step.call.model_copy(update=arguments))
    if step.element and step.checked is not None:
        words = f"{'Tick' if step.checked else 'Untick'} “{_name_of(step.element)}”"
    if step.element and step.element.row and step.element.label not in ("", step.element.row.cell):
        words += f" in the row of “{readable(step.element.row.cell)}”"
    if step.repeats:
        words += f", for each item of [{step.repeats}]"
    if step.reads:
        words += f", after reading {' and '.join(f'[{name}]' for name in step.reads)} off the page"
    return words
