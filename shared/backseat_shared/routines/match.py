"""Reads a sentence as a known wording with other values. It needs no model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from backseat_shared.routines.page import fold, tidy
from backseat_shared.routines.patterns import whole
from backseat_shared.routines.routine import Parameter, Routine, Values
from backseat_shared.routines.templates import fill, literal, names_in, parts_of, slot

QUOTES = {'"': '"', "'": "'", "“": "”", "„": "“", "«": "»", "「": "」", "`": "`", "\u2018": "\u2019"}
_MARKS = "".join({*QUOTES, *QUOTES.values()})
QUOTATION = re.compile("|".join(rf"(?<!\w){a}(.+?){b}(?!\w)" for a, b in QUOTES.items()), re.DOTALL)
_STOPS = ".!。 "
_MAX_READINGS = 50
_SHORT_WORDS, _LONGER_BY = 6, 1.5
"""Unquoted text is long if it has more than `_SHORT_WORDS`, and over `_LONGER_BY` times those of the example."""
_CONDITION = re.compile(
    r"[,;](\s|$)|[?\"“”„«»]|\s[-\u2013—(]|n['\u2019]t\b"
    r"|\b(if|unless|only|but|except|not|never|when|whenever|once|until|after|before|then|provided|instead|without"
    r"|wenn|falls|nur|aber|nicht|si|sauf|mais|pero|solo)\b",
    re.IGNORECASE,
)
"""Finds signs of a condition in a value. As a guard it fails towards asking, and never calls a sentence safe."""


@dataclass(frozen=True)
class Reading:
    values: dict[str, str]
    is_doubtful: bool
    """A value may have swallowed a condition, or the sentence can be split in two ways."""
    is_requoted: bool = False
    """A value's quotes are not where the wording has them, so words around the value may have been taken into it."""


def _unquoted(text: str) -> str | None:
    found = QUOTATION.fullmatch(text)
    inner = found and found[found.lastindex or 1]
    return inner if inner and not (QUOTES[text[0]] in inner and text[0] not in "'\u2018") else None


def _constant(text: str) -> str:
    if not text.strip():
        return r"\s+" if text else ""
    return r"\s+".join(map(re.escape, re.split(r"\s+", text)))


def _splits(constants: Sequence[re.Pattern[str]], sentence: str) -> Iterator[list[str]]:
    """Yields each way to cut the sentence into the constants and the stretches between them."""
    dead_ends: set[tuple[int, int]] = set()

    def from_slot(index: int, start: int) -> Iterator[list[str]]:
        if index == len(constants):
            if start == len(sentence):
                yield []
            return
        if (index, start) in dead_ends:
            return
        position, is_dead = start + 1, True
        while position <= len(sentence) and (found := constants[index].search(sentence, position)):
            for rest in from_slot(index + 1, found.end()):
                is_dead = False
                yield [sentence[start : found.start()].strip(), *rest]
            position = max(found.start() + 1, found.end() if not found[0].strip() else 0)
        if is_dead:
            dead_ends.add((index, start))

    if opening := constants[0].match(sentence):
        yield from from_slot(1, opening.end())


def split_list(text: str, joiner: str) -> list[str]:
    quoted = [each[each.lastindex or 1] for each in QUOTATION.finditer(text)]
    if quoted and not re.search(r"\w", re.sub(whole(re.escape(joiner or ",")), "", QUOTATION.sub("", text))):
        return quoted
    *first, last = re.split(r"\s*[,;]\s+|\n", text)
    if joiner:
        return [*first, *filter(None, re.split(rf"(?:^|\s+){re.escape(joiner)}\s+", last, flags=re.IGNORECASE))]
    return [*first, last]


def _may_hide_a_condition(parameter: Parameter, value: str) -> bool:
    """Tells whether an unquoted value may hide a condition. A row or an option cannot: it must be on the page."""
    if parameter.kind in ("row", "option") or fold(value) == fold(parameter.example):
        return False
    longest = max(len(each.split()) for each in parameter.example.split("\n"))
    return len(value.split()) > max(_SHORT_WORDS, _LONGER_BY * longest) or bool(_CONDITION.search(value))


def _reading(routine: Routine, slots: Sequence[tuple[str, bool]], texts: Sequence[str]) -> tuple[float, Reading] | None:
    """Returns a reading with its cost, which is lower where values are quoted or offered by the page."""
    parameters = {each.name: each for each in routine.parameters}
    values: dict[str, str] = {}
    cost, is_doubtful, is_requoted = 0.0, False, False
    for (name, was_quoted), text in zip(slots, texts, strict=True):
        parameter, quoted = parameters[name], _unquoted(text)
        items = split_list(text, routine.joiner) if parameter.is_list else [quoted or text]
        value = "\n".join(dict.fromkeys(item.strip() for item in items))
        if not value.strip() or values.setdefault(name, value) != value:
            return None
        is_quoted = bool(quoted) or (parameter.is_list and bool(QUOTATION.match(text)))
        if not is_quoted:
            is_free = parameter.kind in ("text", "address")
            is_requoted |= (was_quoted and is_free) or bool(re.search(r"[\"“«]", value))
            is_doubtful |= is_requoted or any(_may_hide_a_condition(parameter, item) for item in items)
            is_offered = fold(value) in map(fold, parameter.choices)
            cost += 0 if is_offered else 1 + bool(re.search(r"[\"“”«»]", value))
            cost += abs(len(value.split()) - len(parameter.example.split())) / 1000
    return cost, Reading(values, is_doubtful, is_requoted)


def read_as(template: str, routine: Routine, sentence: str) -> Reading | None:
    """Reads the sentence as the template with values. Case, spacing, kinds of quotes and a full stop do not matter."""
    parts = [*parts_of(template)]
    texts, slots = [text for text, _, _ in parts], []
    for index, name in enumerate(names_in(template)):
        was_quoted = bool(texts[index]) and QUOTES.get(texts[index][-1], "\0") == texts[index + 1][:1]
        if was_quoted:
            texts[index], texts[index + 1] = texts[index][:-1], texts[index + 1][1:]
        slots.append((name, was_quoted))
    sentence, ending = sentence.strip(), texts[-1].rstrip(_STOPS)
    keeps_stop = bool(slots) and not texts[-1] and routine.examples[slots[-1][0]].endswith((".", "!"))
    if not keeps_stop:
        sentence = sentence.rstrip(_STOPS)
    if ending.endswith("?"):
        ending, sentence = ending.rstrip("? "), sentence.rstrip("? ")
    patterns = [*map(_constant, texts[:-1]), _constant(ending) + r"\Z"]
    splits = islice(_splits([re.compile(each, re.IGNORECASE) for each in patterns], sentence), _MAX_READINGS)
    readings = sorted(filter(None, (_reading(routine, slots, each) for each in splits)), key=lambda pair: pair[0])
    if not readings:
        return None
    (cost, best), *others = readings
    is_ambiguous = any(int(other) == int(cost) and each.values != best.values for other, each in others)
    return replace(best, is_doubtful=best.is_doubtful or is_ambiguous or (sentence.endswith("?") and not ending))


def fixed_length(template: str) -> int:
    """Counts a template's characters outside its slots. Of two wordings that fit a sentence, the longer is meant."""
    return sum(len(text.strip()) for text, _, _ in parts_of(template))


def wording_of(sentence: str, routine: Routine, values: Values) -> str | None:
    """Returns the sentence as a template, if reading it back gives just these values."""
    spans: list[tuple[int, int, str]] = []
    for parameter in sorted(routine.parameters, key=lambda each: -len(values[each.name])):
        items = values[parameter.name].split("\n") if parameter.is_list else [values[parameter.name]]
        marks = f"[{_MARKS}]?" if parameter.is_list else ""
        pattern = whole(marks + ".{1,12}?".join(map(re.escape, items)) + marks)
        found = (each.span() for each in re.finditer(pattern, sentence, re.IGNORECASE))
        free = [(start, end) for start, end in found if all(end <= a or start >= b for a, b, _ in spans)]
        if not free:
            return None
        spans.append((*max(free, key=lambda span: sentence[span[0] - 1 : span[0]] in QUOTES), parameter.name))
    template = template_of(sentence, spans)
    reading = read_as(template, routine, sentence)
    same = reading and all(fold(reading.values[name]) == fold(tidy(value)) for name, value in values.items())
    return template if same and re.search(r"\w", fill(template, dict.fromkeys(values, ""))) else None


def template_of(sentence: str, spans: Sequence[tuple[int, int, str]]) -> str:
    """Puts a slot in place of each span, which is a start, an end and a name."""
    template, position = "", 0
    for start, end, name in sorted(spans):
        template, position = template + literal(sentence[position:start]) + slot(name), end
    return template + literal(sentence[position:])
