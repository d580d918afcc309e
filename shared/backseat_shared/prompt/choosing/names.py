"""The names under which the pages model reads and chooses a page's elements."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from backseat_shared.protocol.observation import Element, Observation

NAME_LENGTH = 64
_BOXES = ("checkbox", "radio", "switch", "menuitemcheckbox")


def one_line(text: str) -> str:
    return " ".join(text.split())


def shortened(text: str, length: int) -> str:
    text = one_line(text)
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def names_on(page: Observation) -> dict[str, Element]:
    """Returns the elements by a name that is short and on one line, as far as that leaves it unique."""
    short = [shortened(each.name.rstrip(" :*"), NAME_LENGTH) for each in page.elements]
    counts = Counter(short)
    return {
        name if name and counts[name] == 1 else one_line(element.name) or element.role: element
        for name, element in zip(short, page.elements, strict=True)
    }


def is_box(element: Element) -> bool:
    return element.role in _BOXES


def _is_ticked(element: Element) -> bool:
    """Tells a link, button or option that is on. It reads as selected, since the model knows no other word for it."""
    return "checked" in element.states and not is_box(element)


def takes_text(element: Element) -> bool:
    return ("editable" in element.states and "readonly" not in element.marks) or element.role == "slider"


def is_field(element: Element) -> bool:
    is_choice = is_box(element) or bool(element.options) or element.role == "combobox"
    return (is_choice or takes_text(element)) and "disabled" not in element.states


@dataclass(frozen=True)
class Sheet:
    """A form, or the fields that are in none. Within it a plain label is a name, even if another form has it too."""

    fields: Mapping[str, Element]
    buttons: Mapping[str, Element]


def _by_label(elements: Mapping[str, Element]) -> dict[str, Element]:
    labels = [shortened(each.label.rstrip(" :*"), NAME_LENGTH) for each in elements.values()]
    counts = Counter([*labels, *(name for name, label in zip(elements, labels, strict=True) if name != label)])
    pairs = zip(labels, elements.items(), strict=True)
    return {label if label and counts[label] == 1 else name: each for label, (name, each) in pairs}


def sheets_on(elements: Mapping[str, Element]) -> list[Sheet]:
    """Groups the fields by form. A widget that is in none belongs to the form whose elements stand around it."""
    forms = [each.form for each in elements.values()]
    last = {form: index for index, form in enumerate(forms)}
    groups: dict[int | None, dict[str, Element]] = {}
    around = None
    for index, (name, element) in enumerate(elements.items()):
        around = element.form if element.form is not None else around if last.get(around, 0) > index else None
        if is_field(element) or (element.role == "button" and element.form is not None):
            groups.setdefault(around, {})[name] = element
    sheets = (
        Sheet(*(_by_label({n: e for n, e in own.items() if is_field(e) == wanted}) for wanted in (True, False)))
        for own in groups.values()
    )
    return [each for each in sheets if each.fields]
