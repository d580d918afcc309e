"""Text with slots. `{title}` takes a value as it is, `{title:slug}` in another spelling, and `{{` is a brace."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, quote_plus

from backseat_shared.routines.routine import Values

_TOKEN = re.compile(r"\{\{|\}\}|\{(\w+)(?::([^{}]+))?\}")

SPELLINGS: dict[str, Callable[[str], str]] = {
    "capital": lambda text: text[:1].upper() + text[1:],
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
    "slug": lambda text: "-".join(re.findall(r"\w+", text.lower())),
    "snake": lambda text: "_".join(text.lower().split()),
    "wiki": lambda text: "_".join((text[:1].upper() + text[1:]).split()),
    "url": lambda text: quote(text, safe=""),
    "query": quote_plus,
}


def literal(text: str) -> str:
    """Makes a template that has no slots."""
    return text.replace("{", "{{").replace("}", "}}")


def slot(name: str, spelling: str = "") -> str:
    return f"{{{name}:{spelling}}}" if spelling else f"{{{name}}}"


def parts_of(template: str) -> Iterator[tuple[str, str | None, str]]:
    """Yields each stretch of plain text with the name and the spelling of the slot after it. The last has no slot."""
    text, position = "", 0
    for token in _TOKEN.finditer(template):
        text, position = text + template[position : token.start()], token.end()
        if token[1] is None:
            text += token[0][0]
        else:
            yield text, token[1], token[2] or ""
            text = ""
    yield text + template[position:], None, ""


def names_in(template: str) -> list[str]:
    return [name for _, name, _ in parts_of(template) if name]


def spell(value: str, spelling: str) -> str:
    return SPELLINGS[spelling](value) if spelling else value


def fill(template: str, values: Values) -> str:
    return "".join(text + (spell(values[name], how) if name else "") for text, name, how in parts_of(template))
