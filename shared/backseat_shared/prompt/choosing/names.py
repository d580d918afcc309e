"""The names under which the pages model reads and chooses a page's elements."""

from collections import Counter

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


def takes_text(element: Element) -> bool:
    return ("editable" in element.states and "readonly" not in element.marks) or element.role == "slider"


def is_field(element: Element) -> bool:
    is_choice = is_box(element) or bool(element.options) or element.role == "combobox"
    return (is_choice or takes_text(element)) and "disabled" not in element.states
