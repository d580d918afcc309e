"""The rows of a JSON, JSON Lines, CSV or TSV file, each with its line number. The content decides, not the name."""

import csv
import io
import json
import logging
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path

from backseat_shared.errors import BackseatError

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 64 * 2**20
DELIMITERS = ",;\t|"
HEADER_WITHIN = 20
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b")

Row = tuple[int, dict[str, object]]
IsHeader = Callable[[Collection[str]], bool]

_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff]*")  # files that were joined have a byte-order mark inside
_SPACE_AFTER_QUOTE = re.compile(r'(?<!")" +$', re.MULTILINE)


class BadLine(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def _name(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def read_at_most(path: Path, most_bytes: int) -> bytes:
    """Reads a file that the user has named, which may be a pipe."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise BackseatError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > most_bytes:
        raise BackseatError(f"{path} is larger than {most_bytes // 2**20} MB. Split it.")
    return data


def _text_of(path: Path) -> str:
    data = read_at_most(path, MAX_FILE_BYTES)
    if data.startswith(WORKBOOKS):
        raise BackseatError(f"{path} is a workbook, a Parquet file or an archive. Save it as CSV or JSON Lines.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        log.warning("%s is not UTF-8, so it is read as Windows-1252.", path)
        text = data.decode("cp1252", errors="replace")
    return re.sub(r"\r+\n?", "\n", text)


def _json_rows(text: str) -> Iterator[Row]:
    """Yields the JSON objects of a text, in an array or one after another."""
    # Numbers stay as they are written: an id of 1.10 is not 1.1.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _nan: None)
    at, end, line, counted = 0, len(text.rstrip()), 1, 0
    if text.lstrip().startswith("["):
        if text[end - 1] != "]":
            raise BadLine(text.count("\n", 0, end) + 1, "the JSON array is not closed; is the file cut short?")
        at, end = text.index("[") + 1, end - 1
    while (gap := _BETWEEN_OBJECTS.match(text, at)) and (at := gap.end()) < end:
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            further = f" on line {error.lineno}" if error.lineno != line else ""
            raise BadLine(line, f"not valid JSON ({error.msg}{further})") from error
        except RecursionError as error:
            raise BadLine(line, "the JSON is nested too deeply") from error
        if not isinstance(row, dict):
            raise BadLine(line, "a task must be a JSON object")
        yield line, {_name(key): value for key, value in row.items()}


def _records(text: str, delimiter: str, quoted: bool = True) -> list[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(_SPACE_AFTER_QUOTE.sub('"', text)),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    records, line = [], 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        # Spreadsheets quote cells in a TSV file, but programs do not, and a task may begin with a quote.
        if quoted and delimiter == "\t":
            return _records(text, delimiter, quoted=False)
        raise BadLine(line, f'{error}. Quote the whole cell, and write a quote inside it as ""') from error
    return records


def _find_header(text: str, is_header: IsHeader) -> tuple[int, str] | None:
    """Returns the header's line number and delimiter. A title may stand above it."""
    for number, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN), start=1):
        for delimiter in DELIMITERS:
            if is_header([_name(cell.strip().strip('"')) for cell in line.split(delimiter)]):
                return number, delimiter
    return None


def _table_rows(text: str, first: int, delimiter: str) -> Iterator[Row]:
    (_, header), *records = _records("\n" * (first - 1) + text.split("\n", first - 1)[-1], delimiter)
    names = [*map(_name, header)]
    if len(set(filter(None, names))) < len([*filter(None, names)]):
        raise BadLine(first, "two columns have the same name")
    for line, cells in records:
        if any(map(str.strip, cells[len(names) :])):
            raise BadLine(line, f"it has more cells than the header. Put a cell that holds {delimiter!r} in quotes")
        if [*map(_name, cells)] != names:  # tables that were joined repeat the header
            yield line, dict(zip(names, cells, strict=False))
        elif len(names) == 1:
            raise BadLine(line, "it repeats the header. Delete it, or add a second column if it is a value")


def read_rows(path: Path, is_header: IsHeader) -> list[Row]:
    """Returns the file's rows. Field names come in lower case, with underscores for spaces."""
    text = _text_of(path)
    try:
        if not text.strip() or text.lstrip().startswith(("{", "[")):
            return [*_json_rows(text)]
        if header := _find_header(text, is_header):
            return [*_table_rows(text, *header)]
    except BadLine as error:
        raise BackseatError(f"{path}, {error}.") from error
    raise BackseatError(
        f"{path} does not begin as JSON does, and has no header with a column for the task and one for the URL. "
        "A table begins with a line such as: task,url"
    )
