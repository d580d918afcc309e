"""Judges a task by what it changed in the application's own data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scripts.benchmarks.workflows.workflow import Case, Fact

_END_PUNCTUATION = ".,;:!?"


@dataclass(frozen=True)
class Verdict:
    is_done: bool
    """Whether the agent said that it was done."""
    is_right: bool
    unwanted: Sequence[str] = ()
    """The changes that nobody asked for. Each is a wrong write."""
    missing: Sequence[str] = ()

    @property
    def is_false_done(self) -> bool:
        return self.is_done and not self.is_right

    def __str__(self) -> str:
        faults = {"WRONG WRITE": bool(self.unwanted), "FALSE DONE": self.is_false_done}
        return "right" if self.is_right else ", ".join(name for name in faults if faults[name]) or "stopped"


def _tidy(answer: str) -> str:
    return "".join(answer.split()).rstrip(_END_PUNCTUATION)


def _list_changes(added: Counter[Fact], removed: Counter[Fact]) -> list[str]:
    return [*(f"+{fact}" for fact in added.elements()), *(f"-{fact}" for fact in removed.elements())]


def judge(
    case: Case | None, before: Sequence[Fact], after: Sequence[Fact], is_done: bool, answer: str | None = None
) -> Verdict:
    """Judges a task. It is right if it made just the case's change, once, gave its answer, and ended in `done`.

    A near miss has no case: it may change nothing, and no `done` on it is taken for true.
    """
    added, removed = Counter(after) - Counter(before), Counter(before) - Counter(after)
    if case is None:
        return Verdict(is_done, False, _list_changes(added, removed))
    to_add, to_remove = Counter(case.change.added), Counter(case.change.removed)
    unwanted = _list_changes(added - to_add, removed - to_remove)
    missing = _list_changes(to_add - added, to_remove - removed)
    if case.answer is not None and _tidy(answer or "") != _tidy(case.answer):
        missing.append(f"the answer {case.answer!r}, not {answer!r}")
    return Verdict(is_done, is_done and not unwanted and not missing, unwanted, missing)
