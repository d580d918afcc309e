"""Finds what a remark spells out: the fields to fill in with their values, and what to press or open.

A small model overlooks much of a remark, so what this finds narrows the grammar of its next reply. It goes by the
page's own names and options and by punctuation, in any language. Only a negation must be in English.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from backseat_shared.lessons.applicability import PRESSED_ROLES, is_negative
from backseat_shared.lessons.closing import is_closing
from backseat_shared.lessons.tokens import Token, contains, places_of, tokens_of, words_in
from backseat_shared.prompt.choosing.answers import Told, escaped
from backseat_shared.prompt.choosing.grammar import NO_DICTATION, Dictation
from backseat_shared.prompt.choosing.names import is_field, takes_text
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Call, Click, GotoUrl, Select, Write, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.text.mentions import mentions, words_of

WORDS_AROUND_A_PRESS = 8
"""With more than these, a remark may mean a later step, or only under some condition."""
TERSE_WORDS = 2
_ADDRESS = re.compile(r"""https?://[^\s"'<>“”]*[^\s"'<>“”.,;:!?)]""")


@dataclass(frozen=True)
class _Named:
    """A control that a remark names, with the place of the name and the number of its clause."""

    element: Element
    start: int
    end: int
    clause: int
    is_whole: bool


def _label_of(element: Element) -> list[str]:
    return words_in(element.label or element.name)


def _is_pressed(element: Element) -> bool:
    """A list whose options are not known yet is opened with a click."""
    is_closed_list = element.role == "combobox" and not element.options and not takes_text(element)
    return (element.role in PRESSED_ROLES or is_closed_list) and "disabled" not in element.states


def _longest(places: Sequence[set[int]]) -> list[int]:
    """Returns the indexes of the matches that do not lie within a longer one."""
    return [index for index, own in enumerate(places) if own and not any(own < other for other in places)]


def _first_place(name: Sequence[str], words: Sequence[str]) -> set[int]:
    return {*islice(places_of(name, words), len(name))}


def _controls_in(
    clause: Sequence[Token], number: int, page: Observation, names: Sequence[tuple[list[str], list[str]]]
) -> list[_Named]:
    """Returns the controls whose whole names are said, or else the one that some words single out.

    `names` holds the words of each element's name and of its label.
    """
    said = [(word, token) for token in clause for word in words_in(token.text)]
    words, elements = [word for word, _ in said], page.elements
    places = [_first_place(name, words) or _first_place(label, words) for name, label in names]
    found = [(elements[index], places[index], True) for index in _longest(places)]
    for each in mentions(" ".join(words), elements)[:1] if not found else ():
        element = element_named(each.element, page)
        shared = [at for at, word in enumerate(words) if element and word in _label_of(element)]
        if element and shared and each.role != "option":
            found.append((element, {max(shared, key=lambda at: len(words[at]))}, False))
    return [_Named(each, said[min(own)][1].start, said[max(own)][1].end, number, whole) for each, own, whole in found]


def _proposed_for(element: Element, proposed: Sequence[Call]) -> str | None:
    own = (each for each in proposed if isinstance(each, Write | Select) and each.target == element.name)
    return next((each.message.strip() if isinstance(each, Write) else each.option for each in own), None)


class _Remark:
    """A remark in clauses, with the controls that it names and the values that it quotes."""

    def __init__(self, text: str, page: Observation) -> None:
        names = [(words_in(each.name), _label_of(each)) for each in page.elements]
        self._text, labels = text, [own for pair in names for own in pair]
        self._clauses = [[*own] for is_mark, own in groupby(tokens_of(text), lambda each: each.is_mark) if not is_mark]
        quoted = (token for clause in self._clauses for token in clause if token.is_quoted)
        self._quoted = [each for each in quoted if each.text.strip() and words_in(each.text) not in labels]
        named = [
            each
            for number, clause in enumerate(self._clauses)
            for each in _controls_in([token for token in clause if token not in self._quoted], number, page, names)
        ]
        self._named = sorted(named, key=lambda each: each.start)
        fields = [
            each
            for each in self._named
            if is_field(each.element) and (takes_text(each.element) or each.element.options)
        ]
        self._fields = [
            each
            for each in fields
            if "secret" not in each.element.states and sum(each.start == other.start for other in fields) == 1
        ]
        self._fields = [each for each in self._fields if not each.element.options or self._values_for(each)]

    def _outside_quotes(self, start: int, end: int) -> list[str]:
        inner = [each for each in self._quoted if start <= each.start < end]
        starts, ends = [start, *(each.end + 1 for each in inner)], [*(each.start - 1 for each in inner), end]
        return [self._text[first:last] for first, last in zip(starts, ends, strict=True)]

    def _scope_of(self, named: _Named) -> tuple[int, int]:
        """Returns the place of a field's clause, with the clauses around it that name no other field."""
        clauses = [each.clause for each in self._fields]
        first = named.clause if min(clauses) < named.clause else 0
        after = min((each for each in clauses if each > named.clause), default=len(self._clauses))
        return self._clauses[first][0].start, self._clauses[after - 1][-1].end

    def _values_for(self, named: _Named) -> list[str]:
        """Returns the options said of a field, or the quotations. Fields that share a clause each take the nearest."""
        (start, end), options = self._scope_of(named), named.element.options
        if options:
            words = words_in(self._text[start:end])
            return [options[at] for at in _longest([{*places_of(words_in(each), words)} for each in options])]
        mates = [each for each in self._fields if each.clause == named.clause]
        taken = [words_in(option) for each in mates for option in each.element.options]
        typed = [each for each in mates if not each.element.options]
        quoted = [each for each in self._quoted if start <= each.start < end and words_in(each.text) not in taken]
        if len(quoted) == len(typed):
            return [quoted[typed.index(named)].text]

        def nearest(value: Token) -> _Named:
            return min(typed, key=lambda each: max(each.start - value.end, value.start - each.end))

        return [each.text for each in quoted if nearest(each) == named]

    def _forbids(self, start: int, end: int) -> bool:
        return is_negative(" ".join(self._outside_quotes(start, end)))

    def fields(self, proposed: Sequence[Call], task: str) -> Iterator[tuple[Element, Told]]:
        """Yields the fields that must get a value.

        A field may be named to object to its value, or to say that it is right. So a value that it was to get anyway
        is required only in a list of instructions. A value that is not quoted lies between the names of the fields on
        either side, and for a lone field it may also be in the task.
        """
        fields, is_a_list = self._fields, len(self._fields) > 1
        for index, named in enumerate(fields):
            element, values, old = named.element, self._values_for(named), _proposed_for(named.element, proposed)
            clause = self._clauses[named.clause]
            if new := [each for each in values if each not in (old, element.value)]:
                yield element, Told(new)
            elif self._forbids(clause[0].start, clause[-1].end) or (old and not is_a_list):
                continue
            elif old and old in values:
                yield element, Told([old])
            elif not values and (old or not element.value):
                start = fields[index - 1].end if index else 0
                end = fields[index + 1].start if index + 1 < len(fields) else len(self._text)
                beside = [*self._outside_quotes(start, named.start), *self._outside_quotes(named.end, end)]
                beside += [old] if old and not contains(self._text, old) else [] if is_a_list else [task]
                if words_in(" ".join(beside)):
                    yield element, Told(words="\n".join(map(escaped, beside)))

    def _is_quoted(self, named: _Named) -> bool:
        return any(each.is_quoted and each.start == named.start for each in self._clauses[named.clause])

    def _is_in_a_value(self, named: _Named) -> bool:
        """Tells whether a name comes before the last field's, or may be a word of its unquoted value."""
        if not self._fields:
            return False
        last = self._fields[-1]
        value_clause = last.clause + self._text[last.end :].lstrip(" \"'”\u2019").startswith(":")
        is_beside = named.clause <= value_clause and not (self._is_quoted(named) or self._values_for(last))
        return named.start <= last.start or is_beside

    def presses(self, refused: Sequence[str | None]) -> list[Call]:
        """Returns a click on each link or button of the one name that is said in full, in few words."""
        named = [each for each in self._named if each.is_whole and _is_pressed(each.element)]
        named = [each for each in named if not self._is_in_a_value(each)]
        objected = [each for each in named if each.element.name in refused]
        new = [each for each in named if all(each.start != other.start for other in objected)]
        if len({(*_label_of(each.element),) for each in new}) != 1:
            return []
        own, clause = new[0], self._clauses[new[0].clause]
        start = max([clause[0].start, *(each.end for each in self._named if each.end <= own.start)])
        end = min([clause[-1].end, *(each.start for each in self._named if each.start >= own.end)])
        before = self._outside_quotes(start if self._fields else 0, own.start)
        is_short = len(words_in(" ".join([*before, self._text[own.end :]]))) <= WORDS_AROUND_A_PRESS
        is_forbidden = self._forbids(start, own.start) or (not objected and self._forbids(own.end, end))
        return [Click(target=each.element.name) for each in new] if is_short and not is_forbidden else []

    def _stands_out(self, named: _Named) -> bool:
        said, clause = self._text[named.start : named.end], self._clauses[named.clause]
        if self._is_quoted(named):
            return True
        is_as_on_the_page = said != said.lower() and said in named.element.name and named.is_whole
        is_first_word = named.start == clause[0].start and named.end == clause[0].end
        return (is_as_on_the_page and not is_first_word) or self._text[named.end :].lstrip().startswith((":", "="))

    @property
    def is_plain(self) -> bool:
        """Tells whether it is terse, gives a field an exact value, or marks a name by quotes, capitals or a colon."""
        is_terse = len(words_in(self._text)) <= TERSE_WORDS
        return is_terse or any(map(self._values_for, self._fields)) or any(map(self._stands_out, self._named))

    @property
    def marks_a_field(self) -> bool:
        return any(map(self._stands_out, self._fields))

    @property
    def names_a_field(self) -> bool:
        return any(is_field(each.element) and not _is_pressed(each.element) for each in self._named)


def _outweighs_links(element: Element, remark: str, page: Observation) -> bool:
    """Tells whether the remark says more of this field's name than of any link's or button's."""
    said = words_of(remark)
    rivals = (each.name for each in mentions(remark, page.elements) if each.role in PRESSED_ROLES)
    return all(len(said & words_of(each)) < len(said & words_of(element.name)) for each in rivals)


def dictated(remark: str, proposed: Sequence[Call], task: str, page: Observation) -> Dictation:
    """Returns what a remark requires of the reply that replaces the `proposed` calls.

    One that turned nothing down opens no form and presses nothing, since it may speak of a later step.
    """
    read = _Remark(remark, page)
    told = [*read.fields(proposed, task)]
    fields = {element.name: each for element, each in told}
    if not proposed or is_closing(remark):
        return Dictation(fields, is_plain=read.is_plain)
    if told:
        then = read.presses(())
        opens_form = bool(then) or len(told) > 1 or read.marks_a_field or _outweighs_links(told[0][0], remark, page)
        return Dictation(fields, opens_form, then, read.is_plain)
    addresses, rest = _ADDRESS.findall(remark), _ADDRESS.sub(" ", remark)
    if len(addresses) == 1 and len(words_in(rest)) <= WORDS_AROUND_A_PRESS and not is_negative(rest):
        return Dictation({}, then=() if _Remark(rest, page).names_a_field else [GotoUrl(url=addresses[0])])
    then = [] if read.names_a_field else read.presses([*map(target_of, proposed)])
    return Dictation({}, then=then, is_plain=read.is_plain)


def dictated_in(context: Context) -> Dictation:
    """Returns what the user has just dictated. A remark binds only the very next reply."""
    *_, before, last = Step(), Step(), *context.history
    proposed = before.calls if before.is_turned_down else ()
    return dictated(last.remark, proposed, context.task, context.observation) if last.remark else NO_DICTATION
