"""Exports routines to a JSON file, and imports them from one, which is untrusted."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, Field, ValidationError

from backseat_backend.table_reader import read_at_most
from backseat_shared.errors import BackseatError, summarise
from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.messages import MAX_SENTENCE
from backseat_shared.routines.routine import Routine, Step, Values
from backseat_shared.routines.templates import SPELLINGS, parts_of
from backseat_shared.sites import site_of, with_scheme
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.store.store import Store

MAX_FILE_BYTES, MAX_ROUTINES, MAX_WORDINGS = 32 * 2**20, 1000, 1000
FORBIDDEN_CALLS = ("done", "give_up", "upload")

_NOT_TEMPLATES = {"parameters", "example", "others", "complaints", "gained", "lost", "joiner", "keys"}
_NOT_TEMPLATES |= {"target", "start_target", "end_target", "role", "tag", "classes", "path", "column"}
_USERS_WORDS = ("sentence", "message", "passage")
"""The fields in which an address stays as it is when the routine is moved."""


class Entry(Wire):
    """A routine as it travels: the version in force, without its grant, its runs or its earlier versions."""

    name: str = Field(default="", max_length=MAX_SENTENCE)
    wordings: list[Annotated[str, Field(max_length=MAX_SENTENCE)]] = Field(default=[], max_length=MAX_WORDINGS)
    routine: Routine


class _File(Wire):
    format: Literal["backseat-routines"]
    version: Literal[1]
    routines: list[Entry] = Field(min_length=1, max_length=MAX_ROUTINES)


def exported(routines: Sequence[Current]) -> bytes:
    """Returns the content of a file that `read_entries` reads."""
    if not 0 < len(routines) <= MAX_ROUTINES:
        raise BackseatError(f"A file holds 1 to {MAX_ROUTINES} routines, and there are {len(routines)} to export.")
    entries = [Entry(name=each.row.name, wordings=each.templates[1:], routine=each.body) for each in routines]
    content = _File(format="backseat-routines", version=1, routines=entries).model_dump_json(indent=1).encode()
    if len(content) >= MAX_FILE_BYTES:
        raise BackseatError(f"The file would be larger than {MAX_FILE_BYTES // 2**20} MB. Name fewer routines.")
    return content + b"\n"


def _templates_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, BaseModel):
        yield from _templates_in([each for name, each in value if name not in _NOT_TEMPLATES])
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _templates_in(each)


def _check_slots(part: object, known: Collection[str], where: str) -> None:
    for template in _templates_in(part):
        for _, name, spelling in parts_of(template):
            if name and name not in known:
                raise BackseatError(f"{where} has the slot {name[:40]}, which is not a parameter")
            if spelling and spelling not in SPELLINGS:
                raise BackseatError(f"{where} has the unknown spelling {spelling[:40]}")


def _with_examples(template: str, examples: Values) -> str:
    return "".join(text + (examples.get(name, "x") if name else "") for text, name, _ in parts_of(template))


def _check_address(template: str, where: str) -> None:
    """Refuses an address whose site is not written out, since a routine's sites decide where it may act unasked."""
    if (site := site_of(template)) is None:
        raise BackseatError(f"{where} has an address that is not http or https")
    if site != site_of(_with_examples(template, {})):
        raise BackseatError(f"{where} has an address with a slot in its host")


def _check_step(step: Step, routine: Routine, known: Collection[str], where: str) -> None:
    if step.call.name in FORBIDDEN_CALLS:
        raise BackseatError(f"{where} is `{step.call.name}`, which a routine may not hold")
    if step.repeats and step.repeats not in {each.name for each in routine.parameters if each.is_list}:
        raise BackseatError(f"{where} repeats for {step.repeats}, which is not a list")
    _check_slots(step, known, where)
    if step.call.name == "goto_url" and site_of(_with_examples(step.call.url, routine.examples)) is None:
        raise BackseatError(f"{where} opens an address that is not http or https")
    for address in {step.address, step.expects.address} - {"", "about:blank"}:  # as a new tab is
        _check_address(address, where)


def _check_entry(entry: Entry) -> None:
    routine, names = entry.routine, [each.name for each in entry.routine.parameters]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BackseatError(f"two parameters are named {twice[0]}")
    if not routine.sentence.strip():
        raise BackseatError("its sentence is empty")
    if not routine.steps and not routine.answer:
        raise BackseatError("it has no steps")
    _check_slots(routine.sentence, names, "its sentence")
    _check_slots(entry.wordings, names, "a wording")
    _check_slots(routine.start, names, "its start")
    _check_address(routine.start, "its start")
    known = {*names}
    for number, step in enumerate(routine.steps, start=1):
        known |= {*step.reads}
        _check_step(step, routine, known, f"step {number}")
    _check_slots([routine.answer, routine.end_record], known, "its last page")


def read_entries(path: Path) -> list[Entry]:
    """Returns all routines of the file, or refuses the whole file and names its first fault."""
    data = read_at_most(path, MAX_FILE_BYTES)
    foreign = f"{path} is not a file that this release's `backseat routines export` writes"
    try:
        # pydantic's parser limits the nesting, which Python's own would follow until the stack ends.
        entries = _File.model_validate_json(data.decode(json.detect_encoding(data))).routines
    except UnicodeDecodeError as error:
        raise BackseatError(f"{foreign}: it is not UTF-8 text.") from error
    except ValidationError as error:
        raise BackseatError(f"{foreign}: {summarise(error)[:600]}.") from error
    for number, entry in enumerate(entries, start=1):
        try:
            _check_entry(entry)
        except BackseatError as error:
            raise BackseatError(f"{path}, routine {number}: {error}. Nothing was imported.") from error
    return entries


def _origin_of(url: str) -> str:
    parts = urlsplit(url.strip())
    return f"{parts.scheme}://{parts.netloc}"


def _typed_origin(typed: str) -> str:
    """Returns the origin as a browser writes it, since that is what a routine's addresses are compared with."""
    url = with_scheme(typed).lower()
    parts = re.fullmatch(r"(https?)://([\w.-]+|\[[\da-f:]+\])(?::(\d+))?/?", url)
    if not parts or not site_of(url):
        raise BackseatError(f"--site takes a scheme, a host and a port, like http://localhost:8000, not {typed!r}.")
    scheme, host, port = parts[1], parts[2].encode("idna").decode(), parts[3]
    is_default = not port or (scheme, int(port)) in (("http", 80), ("https", 443))
    return f"{scheme}://{host}" if is_default else f"{scheme}://{host}:{int(port)}"


def moved(entries: Sequence[Entry], site: str) -> list[Entry]:
    """Returns the routines with `site` in place of the origin at which they begin. Other origins stay."""
    new, (old, *others) = _typed_origin(site), sorted({_origin_of(each.routine.start) for each in entries})
    if others:
        raise BackseatError(f"--site moves one site, and these routines begin at {old} and {others[0]}.")
    replacements = {old: new, quote(old, safe=""): quote(new, safe="")}  # the second is in a return address
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, replacements))})(?![\w-]|\.\w|:\d|%3A\d)")

    def move(value: object) -> object:
        if isinstance(value, dict):
            return {key: each if key in _USERS_WORDS else move(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(move, value)]
        return pattern.sub(lambda found: replacements[found[0]], value) if isinstance(value, str) else value

    try:
        bodies = [Routine.model_validate(move(each.routine.model_dump())) for each in entries]
    except ValidationError as error:
        raise BackseatError(f"The routines cannot be moved to {new}: {summarise(error)}.") from error
    return [entry.model_copy(update={"routine": body}) for entry, body in zip(entries, bodies, strict=True)]


def import_entries(store: Store, entries: Sequence[Entry]) -> list[tuple[Current, bool]]:
    """Stores each routine unless some version of a stored one equals it. Returns each, and whether it is new."""
    rules, imported = store.sites.rules(), []
    for site in sorted({site for entry in entries for site in sites_of(entry.routine)}):
        if not rules.allow("store", [site]):
            raise BackseatError(f"{site} is blocked, or has storing switched off. See `backseat sites`.")
    with store.lock():
        stored = {
            version.body.model_dump_json(): each
            for each in store.routines.all()
            for version in store.routines.versions(each.id)
        }
        for entry in entries:
            content = entry.routine.model_dump_json()
            if is_new := content not in stored:
                stored[content] = store.routines.create(entry.routine, name=entry.name)
                for wording in dict.fromkeys(entry.wordings):
                    store.routines.add_wording(stored[content], wording)
            imported.append((stored[content], is_new))
    return imported
