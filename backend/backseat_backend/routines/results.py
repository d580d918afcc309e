"""Reads each row's result from the store, and writes the results as a CSV table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from backseat_backend.routines.rows import Row
from backseat_shared.protocol.base import Wire
from backseat_shared.store.store import Store
from backseat_shared.tables import RoutineRun, RunState

Status = Literal["done", "skipped", "failed", "partly", "unknown", "pending"]

STATUS_OF: dict[RunState, Status] = {
    RunState.DONE: "done",
    RunState.FAILED: "failed",
    RunState.PARTLY: "partly",
    RunState.UNKNOWN: "unknown",
}
BY_HAND = "You worked on it yourself, so it may have been sent."
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)*")


class Result(Wire):
    status: Status
    answer: str = ""
    reason: str = ""
    episode: str | None = None
    earlier: bool = False
    """It comes from an earlier run, and nothing was done this time."""
    stopped: bool = False
    """The user stopped it."""

    @property
    def is_done(self) -> bool:
        return self.status in ("done", "skipped")


PENDING = Result(status="pending", reason="It was not begun.")


def earlier_result(store: Store, routine_id: str, key: str) -> Result | None:
    """Returns the result that keeps a row from being done again. None if no run of it has sent anything."""
    run = next((each for each in store.routines.runs(routine_id, key) if each.ending != RunState.FAILED), None)
    if run is None:
        return None
    episode = store.episode(run.episode_id) if run.episode_id else None
    day = run.started_at.astimezone().strftime("%Y-%m-%d %H:%M")
    if run.ending == RunState.DONE:
        answer, reason = (episode and episode.answer) or "", f"It was done earlier, on {day}."
        return Result(status="skipped", answer=answer, reason=reason, episode=run.episode_id, earlier=True)
    reason = f"It was begun on {day}, and is not done again. {sent_by(run) if run.sent or run.sending else BY_HAND}"
    return Result(status=STATUS_OF[run.ending], reason=reason, episode=run.episode_id, earlier=True)


def _escape_formula(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def results_table(rows: Sequence[Row], results: Sequence[Result]) -> str:
    """Returns CSV text. Where a parameter has the name of one of our columns, ours takes a prefix."""
    names, text = [*rows[0].values], io.StringIO()

    def unused(name: str) -> str:
        return unused(f"run_{name}") if name in map(str.casefold, names) else name

    table = csv.writer(text)
    table.writerow([unused("line"), *names, *map(unused, ("status", "answer", "reason"))])
    for row, result in zip(rows, results, strict=True):
        cells = [*row.values.values(), result.status, result.answer, result.reason]
        table.writerow([row.line, *map(_escape_formula, cells)])
    return text.getvalue()


def sent_by(run: RoutineRun) -> str:
    """Says what a run that did not reach its end has written."""
    numbers = ", ".join(f"{n} ({count} times)" if count > 1 else str(n) for n, count in Counter(run.sent).items())
    sent = f"Already sent: step {numbers}." if run.sent else ""
    unknown = f"Whether step {run.sending} was sent is unknown: look before you do it again." if run.sending else ""
    return f"{sent} {unknown}".strip() or "Nothing was sent."
