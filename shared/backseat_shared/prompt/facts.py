"""A page's text as plain lines that make sense on their own, for when the page is no longer in view."""

from collections.abc import Iterator, Mapping, Sequence

from backseat_shared.protocol.observation import Element, Line, Observation, Reference

_AROUND_THE_CONTENT = ("navigation", "footer")
_PROSE = ("text", "item", "heading")


def picture_texts(page: Observation) -> list[str]:
    return [picture.text for picture in page.pictures if picture.text]


def _holds_a_fact(element: Element | None) -> bool:
    """Tells whether a field has a value. A list that shows its own label, or only its first option, has none."""
    return element is not None and element.value not in (None, "", element.label, *element.options[:1])


def _word_cell(cell: Sequence[str | Reference], elements: Mapping[str, Element]) -> str:
    words = []
    for part in cell:
        if isinstance(part, str):
            words.append(part)
        elif (element := elements.get(part.name)) and _holds_a_fact(element):
            words.append(f"{element.label or element.name} = {element.value}")
        elif element and element.role == "link" and not element.label.endswith("…"):  # or its text follows
            words.append(element.label or element.name)
    return " ".join(words)


def _is_only_controls(line: Line, elements: Mapping[str, Element]) -> bool:
    parts = [part for cell in line.cells for part in cell]
    return not any(isinstance(part, str) or _holds_a_fact(elements.get(part.name)) for part in parts)


def _content_lines(page: Observation, whole: bool) -> Iterator[str]:
    elements = {element.name: element for element in page.elements}
    headers: list[str] = []
    skipped_depth = None
    for line in page.content:
        if skipped_depth is not None and line.depth > skipped_depth:
            continue
        skipped_depth = line.depth if line.kind in _AROUND_THE_CONTENT and not whole else None
        cells = [_word_cell(cell, elements) for cell in line.cells]
        if line.kind in ("table", "header"):
            headers = cells if line.kind == "header" else []
        elif line.kind == "row":
            labels = headers if len(headers) == len(cells) else [""] * len(cells)
            yield "; ".join(f"{a}: {b}" if a else b for a, b in zip(labels, cells, strict=True) if b).replace(
                ":; ", ": "
            )
        elif (whole and line.kind == "heading") or (line.kind in _PROSE and not _is_only_controls(line, elements)):
            yield " ".join(cells)


def facts_on(page: Observation, whole: bool = False) -> list[str]:
    """Returns the page's lines. Each cell of a table has its column's name.

    Only with `whole` does it give the texts in menus and the footer, and headings that are links.
    """
    if page.content:
        lines = [*_content_lines(page, whole)]
    else:
        names = {element.name for element in page.elements}
        lines = [line for line in page.text.split("\n") if line not in names]
        lines += [f"{each.name} = {each.value}" for each in page.elements if each.value]
    return [*dict.fromkeys(filter(None, [*lines, page.dialog.message if page.dialog else ""]))]
