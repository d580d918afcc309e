"""Reads a routine's values from `--set` flags and from the rows of a file, and gives each row its key."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from backseat_backend.routines.requests import checked_values
from backseat_backend.table_reader import DELIMITERS, read_rows
from backseat_shared.errors import BackseatError
from backseat_shared.routines.routine import Parameter, Routine, Values
from backseat_shared.routines.templates import spell, substitute
from backseat_shared.store.routines import Current
from backseat_shared.tables import new_id

MAX_ROWS = 10_000
_COLUMNS_NAMED = 30
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_FENCE = "```"  # ends a table that was copied out of Markdown


@dataclass(frozen=True)
class Row:
    values: dict[str, str]
    key: str
    line: int | None = None
    """Its line in the file, or None if the values came from flags alone."""


def _plain(heading: str) -> str:
    """Drops case and punctuation, so that "Due date: *" is due_date."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold()))


def _match_headings(parameters: Sequence[Parameter], headings: Collection[str]) -> dict[str, list[str]]:
    """Returns the headings that give each parameter: by its name, or else by a label that no other one has."""
    taken = Counter(each for parameter in parameters for each in {_plain(parameter.name), _plain(parameter.label)})
    found = {}
    for parameter in parameters:
        name, label = _plain(parameter.name), _plain(parameter.label)
        by_name = [each for each in headings if each and _plain(each) == name]
        by_label = [each for each in headings if label and taken[label] == 1 and _plain(each) == label]
        if by_name or by_label:
            found[parameter.name] = by_name or by_label
    return found


def _well_formed(text: str) -> str:
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def read_flags(routine: Routine, flags: Sequence[str]) -> dict[str, str]:
    """Reads each NAME=VALUE. A list takes an item from each flag that names it."""
    values: dict[str, str] = {}
    for flag in flags:
        typed, equals, value = _well_formed(flag).partition("=")
        if not equals:
            raise BackseatError(f"--set takes NAME=VALUE, not {typed[:80]!r}.")
        named = [each for each in routine.parameters if each.name == typed]
        named += [each for each in routine.parameters if each.name in _match_headings(routine.parameters, [typed])]
        if not named:
            names = ", ".join(routine.examples) or "none"
            raise BackseatError(f"The routine has no parameter {typed[:80]}. It has: {names}.")
        if (name := named[0].name) in values and not named[0].is_list:
            raise BackseatError(f"--set gives {name} twice, and it is not a list.")
        values[name] = f"{values[name]}\n{value}" if name in values else value
    return values


def _spellings_in(routine: Routine) -> set[tuple[str, str]]:
    """Returns each parameter's name with each spelling in which the routine uses it."""
    found = set()

    def note(name: str, spelling: str) -> str:
        found.add((name, spelling))
        return ""

    substitute(routine, {name: partial(note, name) for name in routine.examples})
    return found


def _check_spellings(routine: Routine, values: Values, spellings: Collection[tuple[str, str]]) -> None:
    """Refuses a value that a step cannot format, such as an invalid date."""
    lists = {each.name for each in routine.parameters if each.is_list}
    for name, spelling in spellings:
        for item in values[name].split("\n") if name in lists else [values[name]]:
            spell(item, spelling)


def lone_row(routine: Routine, given: Values) -> Row:
    """Returns the one row of a run without a file. Its key is new each time, so it is never skipped."""
    _check_spellings(routine, values := checked_values(routine, given), _spellings_in(routine))
    return Row(values, new_id())


def single_row(routine: Routine, given: Values) -> Row:
    """As `lone_row`, but a missing value is asked for by the command line's flags."""
    if missing := [name for name in routine.examples if name not in given]:
        raise BackseatError(f"Give {' '.join(f'--set {name}=VALUE' for name in missing)}, or a file with --csv.")
    return lone_row(routine, given)


def _missing_columns(path: Path, routine: Routine, needed: Sequence[str], headings: Collection[str]) -> BackseatError:
    missing = [name for name in needed if name not in _match_headings(routine.parameters, headings)]
    found = ", ".join(each[:40] for each in [*filter(None, headings)][:_COLUMNS_NAMED])
    return BackseatError(
        f"{path} has no column for {', '.join(missing)}. Needed: {', '.join(needed)}. Found: {found or 'none'}. "
        "Name the columns in the first line, or give one value for all rows with --set."
    )


def _records(path: Path, routine: Routine, needed: Sequence[str]) -> list[tuple[int, dict[str, object]]]:
    tried: list[Collection[str]] = []

    def count_needed(headings: Collection[str]) -> int:
        return len({*needed} & {*_match_headings(routine.parameters, headings)})

    def is_header(headings: Collection[str]) -> bool:
        tried.append(headings)
        return count_needed(headings) == len(needed)

    try:
        return read_rows(path, is_header)
    except BackseatError:
        if not tried or count_needed(tried[-1]) == len(needed):
            raise
    first_line = max([each for each in tried if any(each)][: len(DELIMITERS)], key=len, default=())
    raise _missing_columns(path, routine, needed, max([first_line, *tried], key=count_needed))


def _text_of(cell: object, parameter: Parameter) -> str:
    """Returns a cell as text. In a JSON file it may be a list, or null."""
    if isinstance(cell, list) and parameter.is_list and all(isinstance(each, str) for each in cell):
        cell = "\n".join(cell)
    if not isinstance(cell, str | None):
        raise BackseatError(f"The value for {parameter.name} is not text.")
    if control := _CONTROL.search(cell or ""):
        raise BackseatError(f"The value for {parameter.name} holds the control character {control[0]!r}.")
    return _well_formed(cell or "")


def _values_in(record: Mapping[str, object], routine: Routine, given: Values) -> dict[str, str]:
    values, columns = {**given}, _match_headings(routine.parameters, record)
    for parameter in routine.parameters:
        headings = columns.get(parameter.name, [])
        if headings and parameter.name in given:
            raise BackseatError(f"Both a column and --set give {parameter.name}. Leave one of them out.")
        if len(headings) > 1:
            raise BackseatError(f"Both {headings[0]} and {headings[1]} could give {parameter.name}. Rename one.")
        if headings:
            values[parameter.name] = _text_of(record[headings[0]], parameter)
    return checked_values(routine, values)


def read_file(path: Path, routine: Current, given: Values) -> list[Row]:
    """Returns every row, or refuses the whole file and names its first fault.

    A key is a hash of the row's values and of how many equal rows came before it. So it outlasts saving, renaming and
    reordering the file, and renaming a parameter.
    """
    body = routine.body
    if not (needed := [name for name in body.examples if name not in given]):
        raise BackseatError("The routine has no parameter that is left for a file to give. Leave --csv out.")
    records = [(line, record) for line, record in _records(path, body, needed) if [*record.values()] != [_FENCE]]
    if not 0 < len(records) <= MAX_ROWS:
        raise BackseatError(f"A file has 1 to {MAX_ROWS} rows below its header, and {path} has {len(records)}.")
    rows, seen, spellings = [], Counter[str](), _spellings_in(body)
    for line, record in records:
        try:
            _check_spellings(body, values := _values_in(record, body, given), spellings)
        except BackseatError as error:
            raise BackseatError(f"{path}, line {line}: {error}") from error
        content = json.dumps([" ".join(each.split()) for each in values.values()])
        seen[content] += 1
        rows.append(Row(values, hashlib.sha256(f"{routine.id} {seen[content]} {content}".encode()).hexdigest(), line))
    return rows
