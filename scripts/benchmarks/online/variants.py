"""Variants of a workflow that were never shown: a task with one more field, and redesigned pages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from scripts.benchmarks.workflows.development.seeding import make_faker
from scripts.benchmarks.workflows.page_changes import Control, PageChange, plan_changes
from scripts.benchmarks.workflows.workflow import Case, Change, Fact

ExtraField = Callable[[Case, Sequence[Fact], Random], tuple[str, Case]]
"""Returns what is added to the shown sentence, and the case that then holds."""


def _also(case: Case, added: Fact, *removed: Fact) -> Case:
    return replace(case, change=Change({*case.change.added, added}, {*case.change.removed, *removed}))


def _last_name(case: Case, facts: Sequence[Fact], rng: Random) -> tuple[str, Case]:
    old = next(each for each in facts if each[:2] == ("user", case.values["username"]))
    name = f"{make_faker(rng).last_name()}-{old[3]}"
    return f' and their last name to "{name}"', _also(case, (*old[:3], name, *old[4:]), old)


def _ticket_type(case: Case, _facts: Sequence[Fact], rng: Random) -> tuple[str, Case]:
    kind = rng.choice(["Documentation", "Incident"])
    return f" Its type is {kind}.", _also(case, ("type", case.values["title"], kind))


def _assignee(case: Case, _facts: Sequence[Fact], _rng: Random) -> tuple[str, Case]:
    return ", and assign it to morgan", _also(case, ("assigned", case.values["title"], "morgan"))


def _note_tag(case: Case, _facts: Sequence[Fact], rng: Random) -> tuple[str, Case]:
    (note,), tag = case.change.added, make_faker(rng).word()
    return f' with the tag "{tag}"', replace(case, change=Change({(*note[:4], tag, *note[5:])}))


EXTRA_FIELDS: dict[str, ExtraField] = {
    "change_email": _last_name,
    "report_bug": _ticket_type,
    "file_issue": _assignee,
    "post a note": _note_tag,
}
"""For the workflows whose form has another field that the application's facts tell of."""


def redesign(controls: Sequence[Control], rng: Random) -> PageChange:
    """Renames every control that the showing used, adds a banner, and reverses the lists, all at once."""
    changes = [*plan_changes("renamed", controls, rng), *plan_changes("banner", controls, rng)]
    return PageChange("redesigned", [edit for each in changes for edit in each.edits])
