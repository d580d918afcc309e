"""Reads the model-written wordings in `wordings/`, and fills them with made-up values."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from faker import Faker

from scripts.benchmarks.matching.values import AWKWARD_STYLES, STYLES, draw_value

FOLDER = Path(__file__).with_name("wordings")
HELD_OUT_EVERY = 8
"""Every so-manieth subject is kept from training, for calibration."""
QUOTED_SHARE = 0.07

_MARK = re.compile(r"\s*\[([-+?]?)(\w+)(?:=([^\]]+))?\]")
_SLOT = re.compile(r"\{(\w+)\}")
_MORE_SORTS: dict[str, Callable[[Random, Faker], str]] = {
    "street": lambda r, f: f.street_address().replace("\n", " "),
    "postcode": lambda r, f: f.postcode(),
    "country": lambda r, f: r.choice(["Canada", "Spain", "New Zealand", "Kenya", "Japan", "Brazil", "Norway", "India"]),
    "state": lambda r, f: r.choice(["Ohio", "Bavaria", "New South Wales", "Texas", "Ontario", "Kent", "Oregon"]),
    "password": lambda r, f: f.password(r.randint(8, 12), special_chars=False),
}

Value = str | bool
"""A text or an option, or whether a box is to be ticked."""


def alternatives(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"\n| \| ", text) if each.strip(" |")]


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text())


def lines_of(path: str) -> list[str]:
    """Returns the wordings at a path such as `generic.goals.delete`: a file's name, and then its keys."""
    name, *keys = path.split(".")
    found: Any = _table(name)
    for key in keys:
        found = found[key]
    return alternatives(found)


def put_in(template: str, slots: Mapping[str, object]) -> str:
    return _SLOT.sub(lambda found: str(slots[found[1]]), template)


def say(path: str, rng: Random, **slots: object) -> str:
    """Draws one of the wordings at `path` that these slots can fill."""
    return put_in(rng.choice([each for each in lines_of(path) if {*slots_in(each)} <= {*slots}]), slots)


def slots_in(template: str) -> list[str]:
    return _SLOT.findall(template)


def split_marks(template: str) -> tuple[str, dict[str, Value], str]:
    """Returns a template's words, the values that its marks imply, and the field that it asks about."""
    marks = _MARK.findall(template)
    implied: dict[str, Value] = {key: option or sign == "+" for sign, key, option in marks if sign != "?"}
    return _MARK.sub("", template), implied, next((key for sign, key, _ in marks if sign == "?"), "")


def value_of_sort(sort: str, rng: Random) -> str:
    styles = (AWKWARD_STYLES if rng.random() < 0.2 else STYLES).get(sort) or [_MORE_SORTS[sort]]
    return draw_value(rng.choice(styles[:1] if sort == "person" else styles), rng)


def as_said(value: str, rng: Random, is_option: bool = False) -> str:
    """Returns a value as a sentence has it. People seldom quote one, and seldom keep an option's capitals."""
    if rng.random() < QUOTED_SHARE:
        return f'"{value}"'
    return value.lower() if is_option and rng.random() < 0.6 else value


@dataclass(frozen=True)
class Field:
    labels: Sequence[str]
    said: Sequence[str]
    values: Sequence[str] = ()
    options: Sequence[str] = ()
    sort: str = ""
    box: bool = False
    long: bool = False

    def draw(self, rng: Random) -> Value:
        if self.box:
            return rng.random() < 0.5
        if self.long and rng.random() < 0.25:
            return value_of_sort("text", rng)
        return value_of_sort(self.sort, rng) if self.sort else rng.choice(self.options or self.values)


@dataclass(frozen=True)
class Subject:
    """A kind of record, a one-off request or a page of settings, with the ways in which people ask for it."""

    id: str
    kind: str
    fields: Mapping[str, Field]
    words: Mapping[str, Sequence[str]] = field(repr=False)

    @property
    def key(self) -> str:
        """The field that names a record."""
        return next(iter(self.fields))

    def word(self, template: str, rng: Random, **given: str) -> tuple[str, dict[str, Value]]:
        """Fills one of its templates, and returns the sentence with the values that it asks for."""
        words, values, _ = split_marks(template)
        drawn = {key: self.fields[key].draw(rng) for key in slots_in(words) if key not in given}
        said = {key: as_said(str(value), rng, bool(self.fields[key].options)) for key, value in drawn.items()}
        return put_in(words, said | given), values | drawn


def _field(given: Mapping[str, Any]) -> Field:
    lists: dict[str, Any] = {
        name: alternatives(each) if isinstance(each, str) and name != "sort" else each for name, each in given.items()
    }
    return Field(**lists)


@cache
def subjects(held_out: bool = False) -> list[Subject]:
    every = [
        Subject(
            name,
            given["kind"],
            {key: _field(each) for key, each in given["fields"].items()},
            {key: alternatives(each) for key, each in given.items() if key != "fields"},
        )
        for path in sorted(FOLDER.glob("subjects_*.toml"))
        for name, given in _table(path.stem).items()
    ]
    return [each for number, each in enumerate(every) if (number % HELD_OUT_EVERY == 3) == held_out]


@dataclass(frozen=True)
class Control:
    """One purpose of a link or a button."""

    labels: tuple[str, ...]
    goals: tuple[str, ...]


@cache
def controls(name: str = "*") -> list[Control]:
    lines = (line for path in sorted(FOLDER.glob(f"controls_{name}.txt")) for line in path.read_text().splitlines())
    halves = (line.split(" => ") for line in lines if " => " in line)
    return [Control(tuple(alternatives(labels)), tuple(alternatives(goals))) for labels, goals in halves]


def join_clauses(opening: str, clauses: Sequence[str], rng: Random) -> str:
    """Makes one request of an opening and clauses, with the punctuation of one of several kinds of writer."""
    clauses = rng.sample(clauses, len(clauses))
    between, last = rng.choice([(", ", " and "), (", ", ", "), (", ", ", and "), ("; ", "; "), (". ", ". ")])
    body = between.join(clauses[:-1]) + last + clauses[-1] if len(clauses) > 1 else clauses[0]
    opening = opening.rstrip(".?!")
    if rng.random() < 0.15:
        return f"{body}{rng.choice(['. ', ', then ', ' - '])}{opening}"
    return opening + rng.choice([": ", ", ", ". ", " - "]) + body + rng.choice(["", "", ".", ", thanks", " please"])


def clause_for(said: str, value: Value, is_option: bool, rng: Random) -> str:
    if isinstance(value, bool):
        return say(f"generic.goals.{'on' if value else 'off'}", rng, said=said)
    kind = "choose" if is_option else "clause"
    return say(f"generic.goals.{kind}", rng, said=said, value=as_said(value, rng, is_option))
