"""The answer that a reply gives for one field, such as `Ana Silva`, `on`, `(append) See you` or `-` for none.

The value follows the field's name at once, and competes with `-`. A small model can tell which span suits a field far
better than it can tell, in a token beforehand, whether any does.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from backseat_shared.prompt.choosing.names import is_box, one_line, takes_text
from backseat_shared.prompt.compact import make_call, quote
from backseat_shared.prompt.grammar import one_of
from backseat_shared.protocol.calls import Call, arguments_of
from backseat_shared.protocol.observation import Element

NONE = "-"
RESERVED = r"-|\((write|pick|clear|append|prepend|replace)\).*|.*….*"
"""The answers that are not a value as they stand. The prompt shortens texts with "…", and no stump may be typed."""
MULTI_LINE_PIXELS = 50
_INSERTS = {"append": "end", "prepend": "start"}


@dataclass(frozen=True)
class Told:
    """What the user said that a field is to get: one of the `values`, or if there are none, a span of `words`."""

    values: Sequence[str] = ()
    words: str = ""


def escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")


def unescaped(text: str) -> str:
    return re.sub(r"\\([\\n])", lambda found: "\n" if found[1] == "n" else "\\", text)


def _option_name(option: str) -> str:
    return {"": "(blank)", NONE: f"({NONE})"}.get(name := one_line(option), name)


def _gap(field: Element) -> str:
    """Returns what is to stand between a field's text and an addition to it."""
    return "\n" if "\n" in (field.value or "") or field.box.height > MULTI_LINE_PIXELS else " "


def answer_grammar(field: Element) -> str:
    """Returns the field's answers in Lark. They use the terminals `VALUE`, `SPAN` and `FREE`."""
    is_checked = "checked" in field.states
    if is_box(field):
        return one_of([NONE, *([] if is_checked and field.role == "radio" else ["off" if is_checked else "on"])])
    if field.options:
        return one_of([NONE, *map(_option_name, field.options)])
    answers = [quote(NONE), "VALUE"]
    if takes_text(field):
        answers += ['"(write) " FREE', *(['"(pick) " SPAN'] if field.role == "combobox" else [])]
        if field.value:
            answers += ['"(clear)"', '("(append) " | "(prepend) ") SPAN', '"(replace) " SPAN "\\n with " SPAN']
    return f"({' | '.join(answers)})"


def told_grammar(field: Element, told: Told, span: str) -> str:
    """Returns the answers that do as told, in Lark. `span` is the terminal for a span of its words."""
    if field.options:
        return one_of(map(_option_name, told.values or field.options))
    value = one_of(escaped(each.strip()) for each in told.values) if told.values else span
    answers = [value, *([f'"(pick) " {value}'] if takes_text(field) and field.role == "combobox" else [])]
    if takes_text(field) and field.value:
        answers += [f'("(append) " | "(prepend) ") {value}', f'"(replace) " SPAN "\\n with " {value}']
    return f"({' | '.join(answers)})"


def format_answer(call: Call, field: Element, is_span: Callable[[str], bool]) -> str | None:
    """Returns the call as the field's answer, or None if it fills nothing in."""
    if call.name == "click" and is_box(field) and arguments_of(call).keys() == {"target"}:
        return "off" if "checked" in field.states else "on"
    if call.name == "select" and field.options:
        return _option_name(call.option)
    if call.name == "select":
        return f"{'(pick) ' if takes_text(field) else ''}{escaped(call.option)}"
    if call.name != "write":
        return None
    if call.passage:
        return f"(replace) {escaped(call.passage)}\n with {escaped(call.message)}"
    if call.insert and field.value:
        return f"({'append' if call.insert == 'end' else 'prepend'}) {escaped(call.message.strip())}"
    if not (value := escaped(call.message.strip() if call.insert else call.message)):
        return "(clear)"
    return value if is_span(value) and not re.fullmatch(RESERVED, value) else f"(write) {value}"


def parse_answer(field: Element, answer: str, lines: Iterator[str]) -> Call | None:
    """Reads an answer. One that replaces a passage goes on in the next of the `lines`."""
    if answer == NONE:
        return None
    if is_box(field):
        return make_call("click", {"target": field.name})
    if field.options:
        option = {_option_name(each): each for each in reversed(field.options)}[answer]
        return make_call("select", {"target": field.name, "option": option})
    verb = (found[1] or "") if (found := re.fullmatch(RESERVED, answer, re.DOTALL)) else ""
    value = unescaped(answer[len(verb) + 3 :] if verb else answer)
    if verb == "pick" or not takes_text(field):
        return make_call("select", {"target": field.name, "option": value})
    arguments = {"target": field.name, "message": value}
    if verb == "replace":
        arguments |= {"passage": value, "message": unescaped(next(lines).removeprefix(" with "))}
    elif verb in _INSERTS:
        arguments |= {
            "insert": _INSERTS[verb],
            "message": _gap(field) + value if verb == "append" else value + _gap(field),
        }
    return make_call("write", arguments)
