"""The prompt's account of the page. It does not depend on the task, so tasks on one page share its computation."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from backseat_shared.prompt.budget import CountTokens, cost, fit
from backseat_shared.prompt.choosing.names import _is_ticked, is_box, is_field, one_line, sheets_on, shortened
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.facts import facts_on
from backseat_shared.protocol.observation import MAX_ELEMENTS, Element, Observation

VALUE_LENGTH, LINE_LENGTH, LISTED_OPTIONS, TABS = 48, 160, 5, 6
TEXT_SHARE = 0.35
"""Of the room, when both texts and elements want more. Each gets what the other leaves."""
TWIN, OFFSCREEN, LINK, LONG_NAME = 0.6, 0.7, 1.0, 40
"""What an element's priority loses: for each earlier one of its label, out of view, as a link, and for its length."""
_BUTTONS, _LINKS = MAX_ELEMENTS, MAX_ELEMENTS + 1
"""The numbers of the lines that follow those of the forms."""
_HEADINGS = {_BUTTONS: "Buttons", _LINKS: "Links"}


def _describe(name: str, element: Element, is_sender: bool = False) -> str:
    states = [*element.states, *["selected"] * _is_ticked(element)]
    marks: list[str] = [each for each in ("selected", "expanded", "disabled") if each in states]
    marks += [each for each in ("invalid", "collapsed") if each in element.marks]
    said = name + "".join(f" ({each})" for each in marks)
    if is_box(element):
        return f"{said}: {'on' if 'checked' in element.states else 'off'}"
    if not is_field(element):
        return f"[{said}]" if is_sender else said
    value = shortened(element.value or "", VALUE_LENGTH)
    if others := [shortened(each, 24) for each in element.options if each != element.value]:
        value += f" (or {', '.join(others if len(others) <= LISTED_OPTIONS else [*others[:2], '…'])})"
    return f"{said}: {value}".rstrip()


def _priorities(elements: Iterable[Element]) -> list[float]:
    seen: Counter[str] = Counter()
    priorities = []
    for each in elements:
        likeness = each.key if is_box(each) and each.key else each.label or each.name
        penalty = TWIN * seen[likeness] + OFFSCREEN * ("offscreen" in each.states) + len(each.name) / LONG_NAME
        priorities.append(-penalty - LINK * (each.role == "link") - LINK * ("disabled" in each.states))
        seen[likeness] += 1
    return priorities


def _element_lines(
    elements: Mapping[str, Element], keep: Collection[str], budget: int, count: CountTokens
) -> list[str]:
    """Lists each form on a line, then the other buttons, and then the links."""
    in_forms = {
        element.name: (number, _describe(name, element, is_sender=not is_field(element)))
        for number, sheet in enumerate(sheets_on(elements))
        for name, element in (*sheet.fields.items(), *sheet.buttons.items())
    }
    entries = [
        in_forms.get(each.name) or (_LINKS if each.role == "link" else _BUTTONS, _describe(name, each))
        for name, each in elements.items()
    ]
    priorities, kept_first = _priorities(elements.values()), [each.name not in keep for each in elements.values()]
    ranking = sorted(range(len(entries)), key=lambda index: (kept_first[index], -priorities[index]))
    headings = min(len({group for group, _ in entries}), 8) * 2
    kept = [entries[index] for index in fit([count(f" {text}") + 1 for _, text in entries], ranking, budget - headings)]
    groups = groupby(sorted(kept, key=lambda entry: entry[0]), lambda entry: entry[0])
    return [f"{_HEADINGS.get(group, 'Form')}: {' | '.join(text for _, text in own)}" for group, own in groups]


def texts_on(page: Observation, whole: bool = False) -> list[str]:
    """Returns the page's lines of text, less those that only label an element."""
    labels = {one_line(each.label or each.name).rstrip(" :*") for each in page.elements if each.role != "link"}
    values = {f"{each.label or each.name} = {each.value}" for each in page.elements if each.value}
    lines = (one_line(line) for line in facts_on(page, whole) if not any(value in line for value in values))
    return [line for line in lines if line.rstrip(" :*") not in labels and any(map(str.isalnum, line))]


def _first_texts(page: Observation, budget: int, count: CountTokens) -> list[str]:
    """Returns the first lines of text that fit. The first headings have priority."""
    lines = [shortened(each, LINE_LENGTH) for each in texts_on(page)[:60]]
    headings = [each.cells[0] for each in page.content if each.kind == "heading" and each.cells][:2]
    first = {one_line(part) for cell in headings for part in cell if isinstance(part, str)}
    ranking = sorted(range(len(lines)), key=lambda index: lines[index] not in first)
    return [lines[index] for index in fit([count(f" {each}") + 1 for each in lines], ranking, budget - 2)]


def _header(page: Observation, files: Sequence[str]) -> list[str]:
    lines = [f"Page: {shortened(page.title, 60)}"]
    for index, tab in enumerate(page.tabs[:TABS] if len(page.tabs) > 1 else ()):
        lines.append(f"Tab {index}{' (current)' if tab.current else ''}: {shortened(tab.title or tab.url, 30)}")
    lines += [f"Files: {shortened(' | '.join(files), LINE_LENGTH)}"] if files else []
    lines += [f"Notice: {shortened(each, 100)}" for each in (page.notice, *page.messages[-2:]) if each]
    return lines + ([f"Dialog: {shortened(page.dialog.message, LINE_LENGTH)}"] if page.dialog else [])


def page_lines(
    context: Context, elements: Mapping[str, Element], keep: Collection[str], budget: int, count: CountTokens
) -> list[str]:
    page = context.observation
    header = _header(page, context.files)
    budget -= cost(header, count)
    least_text = cost(_first_texts(page, int(budget * TEXT_SHARE), count), count)
    listed = _element_lines(elements, keep, budget - least_text - 2, count)
    texts = _first_texts(page, budget - cost(listed, count), count)
    return [*header, *([f"Text: {' | '.join(texts)}"] if texts else []), *listed]
