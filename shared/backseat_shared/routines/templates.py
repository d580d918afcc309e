"""Text with slots. `{title}` takes a value as it is, `{title:slug}` in another spelling, and `{{` is a brace."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

from backseat_shared.routines.dates import FORMATS, spell_date
from backseat_shared.routines.routine import Values

_TOKEN = re.compile(r"\{\{|\}\}|\{(\w+)(?::([^{}]+))?\}")
_PLAIN = ("parameters", "example", "others", "complaints", "column", "target", "start_target", "end_target")
"""The fields of a routine that are not templates."""

Part = TypeVar("Part", bound=BaseModel)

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
    **{name: partial(spell_date, name) for name in FORMATS},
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


def readable(template: str) -> str:
    """Writes each slot as people read it, such as [title]."""
    return "".join(text + (f"[{name}]" if name else "") for text, name, _ in parts_of(template))


def substitute(part: Part, templates: Mapping[str, Callable[[str], str]]) -> Part:
    """Rewrites the named slots throughout a routine or a part of one. Each function gets the slot's spelling."""

    def rewrite_slot(found: re.Match[str]) -> str:
        return templates[found[1]](found[2] or "") if found[1] in templates else found[0]

    def rewrite(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: rewrite(each) for name, each in value if name not in _PLAIN})
        if isinstance(value, list):
            return [*map(rewrite, value)]
        if isinstance(value, dict):
            return {name: rewrite(each) for name, each in value.items()}
        return _TOKEN.sub(rewrite_slot, value) if isinstance(value, str) and "{" in value else value

    return cast(Part, rewrite(part))


def bind(part: Part, values: Values) -> Part:
    """Turns the slots that have a value into constants. The result is still made of templates."""
    return substitute(part, {name: partial(_constant, value) for name, value in values.items()})


def _constant(value: str, spelling: str) -> str:
    return literal(spell(value, spelling))


def slots_in(part: object) -> set[str]:
    """Returns the names of the slots in a template, a part of a routine, or a list of those."""
    if isinstance(part, str):
        return {*names_in(part)}
    if isinstance(part, BaseModel):
        part = [each for name, each in part if name not in _PLAIN]
    if isinstance(part, dict):
        part = [*part.values()]
    return {name for each in part for name in slots_in(each)} if isinstance(part, list | tuple) else set()
