"""Finds the fields that a remark tells the agent to fill in, with their values, or the one thing that it is to press.

A small model overlooks most parts of a long remark, so what this finds narrows the grammar of its next reply. It goes
by the page's own names and options and by quotation marks, in any language. Only a negation must be in English.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from backseat_shared.lessons.applicability import PRESSED_ROLES, is_negative
from backseat_shared.lessons.closing import is_closing
from backseat_shared.lessons.tokens import Token, contains, places_of, tokens_of, words_in
from backseat_shared.prompt.choosing.answers import NO_DICTATION, Dictation, Told, escaped
from backseat_shared.prompt.choosing.names import is_box, is_field
from backseat_shared.prompt.choosing.steps import WORDS_AROUND_A_NAME
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Call, Select, Write, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.text.mentions import mentions


@dataclass(frozen=True)
class _Named:
    """A control, with the place of its name in the remark."""

    element: Element
    start: int
    end: int


@dataclass
class _Part:
    """A clause that names fields, with the clauses around it that give their values."""

    fields: list[_Named] = field(default_factory=list)
    words: list[Token] = field(default_factory=list)
    quotations: list[str] = field(default_factory=list)


def _label_of(element: Element) -> list[str]:
    return words_in(element.label or element.name)


def _longest(places: Sequence[set[int]]) -> list[int]:
    """Returns the indexes of the matches that do not lie within a longer one."""
    return [index for index, own in enumerate(places) if own and not any(own < other for other in places)]


def _controls_in(clause: Sequence[Token], page: Observation) -> list[_Named]:
    """Returns the controls whose whole names are said, in that order, or else the one that some words single out."""
    said = [(word, token) for token in clause for word in words_in(token.text)]
    words, elements = [word for word, _ in said], page.elements
    places = [{*[*places_of(label, words)][: len(label)]} for label in map(_label_of, elements)]
    found = [(elements[index], places[index]) for index in _longest(places)]
    for each in mentions(" ".join(words), elements)[:1] if not found else ():
        element = element_named(each.element, page)
        shared = [at for at, word in enumerate(words) if element and word in _label_of(element)]
        if element and shared and each.role != "option":
            found.append((element, {max(shared, key=lambda at: len(words[at]))}))
    named = (_Named(element, said[min(own)][1].start, said[max(own)][1].end) for element, own in found)
    return sorted(named, key=lambda each: each.start)


def _takes_a_value(element: Element) -> bool:
    return is_field(element) and not is_box(element) and "secret" not in element.states


def _parts_of(remark: str, page: Observation) -> Iterator[_Part]:
    labels, part, after_colon = [*map(_label_of, page.elements)], _Part(), False
    for is_mark, tokens in groupby(tokens_of(remark), key=lambda token: token.is_mark):
        clause = [*tokens]
        if is_mark:
            after_colon = clause[-1].text == ":"
            continue
        quoted = [each for each in clause if each.is_quoted and words_in(each.text) not in labels]
        words = [each for each in clause if each not in quoted]
        named = _controls_in(words, page)
        fields = [each for each in named if _takes_a_value(each.element)]
        if part.fields and (fields or (named and not after_colon and not quoted)):
            yield part
            part = _Part()
        part.fields += [each for each in fields if sum(each.start == other.start for other in fields) == 1]
        part.words += words
        part.quotations += [each.text for each in quoted]
    yield part


def _values_for(element: Element, part: _Part) -> list[str]:
    """Returns the options that the part names, or its quotations. As many of those as fields are paired in order."""
    if element.options:
        words = words_in(" ".join([*(each.text for each in part.words), *part.quotations]))
        return [element.options[at] for at in _longest([{*places_of(words_in(e), words)} for e in element.options])]
    typed = [each.element for each in part.fields if not each.element.options]
    options = [words_in(option) for each in part.fields for option in each.element.options]
    quotations = [each for each in part.quotations if each.strip() and words_in(each) not in options]
    return [quotations[typed.index(element)]] if len(quotations) == len(typed) else quotations


def _proposed_for(element: Element, proposed: Sequence[Call]) -> str | None:
    own = (each for each in proposed if isinstance(each, Write | Select) and each.target == element.name)
    return next((each.message.strip() if isinstance(each, Write) else each.option for each in own), None)


def _fields_told(remark: str, proposed: Sequence[Call], task: str, page: Observation) -> dict[str, Told]:
    """Returns the fields that must get a value.

    A field may be named to object to its value, or to say that it is right. So a value that it was to get anyway is
    required only in a list of instructions. A value that is not quoted lies between the names of the fields on either
    side, and for a lone field it may also be in the task.
    """
    fields = [(each, part, _values_for(each.element, part)) for part in _parts_of(remark, page) for each in part.fields]
    fields = [(each, part, values) for each, part, values in fields if values or not each.element.options]
    is_a_list, told = len(fields) > 1, dict[str, Told]()
    for index, (named, part, values) in enumerate(fields):
        element, old = named.element, _proposed_for(named.element, proposed)
        start = fields[index - 1][0].end if index else 0
        end = fields[index + 1][0].start if index + 1 < len(fields) else None
        beside = [remark[start : named.start], remark[named.end : end]]
        if new := [each for each in values if each not in (old, element.value)]:
            told[element.name] = Told(new)
        elif is_negative(" ".join(each.text for each in part.words)) or (old and not is_a_list):
            continue
        elif old and old in values:
            told[element.name] = Told([old])
        elif not values and (old or not element.value):
            sources = [*beside, *([old] if old and not contains(remark, old) else [] if is_a_list else [task])]
            told[element.name] = Told(words="\n".join(map(escaped, sources)))
    return {name: each for name, each in told.items() if each.values or words_in(each.words)}


def _pressed_instead(remark: str, proposed: Sequence[Call], page: Observation) -> list[str]:
    """Returns the links or buttons of the one name that a short remark says in full, and the proposal did not press."""
    words, elements, pressed = words_in(remark), page.elements, {*map(target_of, proposed)}
    places = [{*places_of(_label_of(each), words)} for each in elements]
    named = {at: elements[at] for at in _longest(places)}
    tried = [places[at] for at, each in named.items() if each.name in pressed and each.role in PRESSED_ROLES]
    new = {at: each for at, each in named.items() if places[at] not in tried and "disabled" not in each.states}
    if len({(*_label_of(each),) for each in new.values()}) != 1 or any(map(is_field, new.values())):
        return []
    own = places[min(new)]
    leading = words[max((at + 1 for each in tried for at in each if at < min(own)), default=0) : min(own)]
    is_plain = len(words) - len(own.union(*tried)) <= WORDS_AROUND_A_NAME and not is_closing(remark)
    is_forbidden = is_negative(" ".join(leading) if tried else remark)
    return [each.name for each in new.values() if each.role in PRESSED_ROLES] if is_plain and not is_forbidden else []


def dictated(remark: str, proposed: Sequence[Call], task: str, page: Observation) -> Dictation:
    """Returns what a remark requires of the reply that replaces the `proposed` calls.

    One that turned nothing down presses nothing, since it may speak of a later step.
    """
    fields = _fields_told(remark, proposed, task, page)
    return Dictation(fields, _pressed_instead(remark, proposed, page) if proposed and not fields else ())


def dictated_in(context: Context) -> Dictation:
    """Returns what the user has just dictated. A remark binds only the very next reply."""
    *_, before, last = Step(), Step(), *context.history
    proposed = before.calls if before.is_turned_down else ()
    return dictated(last.remark, proposed, context.task, context.observation) if last.remark else NO_DICTATION
