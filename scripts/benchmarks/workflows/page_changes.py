"""Changes an application's pages as a new release might, aiming at the controls that the showing used."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from random import Random
from typing import Literal

from playwright.async_api import Locator, Page

from scripts.benchmarks.workflows.workflow import Values

_SCRIPT = Path(__file__).with_suffix(".js").read_text().strip().removesuffix(";")
_RENAMINGS = """
    add: create, apply: confirm, body: text, cancel: call off, change: modify, close: shut, comment: remark,
    confirm: approve, content: text, create: add, delete: remove, description: details, done: finished, edit: modify,
    email: mail, filter: narrow down, go: run, message: note, move: relocate, name: title, new: add, ok: confirm,
    publish: make live, remove: delete, rename: retitle, save: store, search: find, send: submit, settings: options,
    submit: send, summary: short note, tags: keywords, title: heading, update: save, users: accounts, view: show,
    yes: confirm
"""
_SYNONYMS = dict(pair.strip().split(": ") for pair in _RENAMINGS.split(","))
_LEAD_INS = {"link": "Go to", "field": "Set", "submit": "Now", "button": "Now"}
"""The words that are put before a label that has no synonym, by the kind of control."""

ChangeKind = Literal["renamed", "moved", "banner"]


@dataclass(frozen=True)
class Control:
    tag: str
    kind: Literal["field", "submit", "link", "button"]
    words: str
    """Its label. Empty if it has none, or one that depends on the case."""
    parent: str
    rows: str
    """The shape of the list in which it was picked, if it was."""
    is_in_record: bool


@dataclass
class PageChange:
    summary: str
    edits: Sequence[Mapping[str, object]]
    """The edits for `page_changes.js` to make. A trial counts only if the first was applied."""
    applied: set[str] = field(default_factory=set)

    @property
    def is_applied(self) -> bool:
        return self.edits[0]["way"] in self.applied

    async def install(self, page: Page) -> None:
        await page.expose_function("notePageChange", lambda way: self.applied.add(way))
        await page.add_init_script(f"{_SCRIPT}.apply({json.dumps(self.edits)}, (way) => notePageChange(way));")


async def describe_control(target: Locator, values: Values) -> Control:
    items = [item for value in values.values() for item in (value, *re.split(r", | and ", value)) if len(item) > 2]
    script = f"(target, values) => {{ const page =\n{_SCRIPT};\nreturn page.describe(target, values) }}"
    return Control(**await target.evaluate(script, items))


def _reword(control: Control) -> tuple[str, str]:
    """Returns a word of the label, and what takes its place."""
    words = re.findall(r"[^\W\d_]+", control.words)
    for word in words:
        if synonym := _SYNONYMS.get(word.lower()):
            return word, synonym.capitalize() if word[0].isupper() else synonym
    return words[0], f"{_LEAD_INS[control.kind]} {words[0].lower()}"


def plan_changes(kind: ChangeKind, controls: Sequence[Control], random: Random) -> Iterator[PageChange]:
    """Yields the changes of that kind, in the order in which to try them."""
    fixed = [*dict.fromkeys(control for control in controls if control.words)]
    random.shuffle(fixed)
    if kind == "renamed":
        # Another word is a harder change than an added one, so those come first.
        for control in sorted(fixed, key=lambda each: _reword(each)[0].lower() not in _SYNONYMS):
            old, new = _reword(control)
            edit = {"way": "rename", "control": asdict(control), "old": old, "replacement": new}
            yield PageChange(f"{control.words!r} has {new!r} for {old!r}", [edit])
    elif kind == "moved":
        # A scripted button, or the text area under an editor, may stop working outside its place. Those come last.
        for control in sorted(fixed, key=lambda each: each.kind == "button" or each.tag == "textarea"):
            if not control.is_in_record:
                yield PageChange(f"{control.words!r} is moved", [{"way": "move", "control": asdict(control)}])
    else:
        lists = sorted({control.rows for control in controls if control.rows})
        yield PageChange(f"a banner, and reversed: {lists}", [{"way": "banner"}, {"way": "rows", "lists": lists}])
