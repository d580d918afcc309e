"""The steps so far, folded to fit: the newest in full, older ones brief, and the oldest in one summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from backseat_shared.prompt.budget import CountTokens, cost, cut, largest
from backseat_shared.prompt.compact import format_call, quote
from backseat_shared.prompt.steps import READ_PREFIX, Place, Step, heading_of, place_of, short_names, text_read
from backseat_shared.prompt.summary import Readings, Tally, phrases, readings_of, tallies_of
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Observation
from backseat_shared.protocol.status import NOT_DONE, statuses_of

FEEDBACK_NEW, FEEDBACK_OLD, BRIEF = 512, 300, 80
NEWEST_SHARE = 0.6
MESSAGE_LINES = 3
"""More new lines than this are a new view, not a message."""


@dataclass(frozen=True)
class _Entry:
    """A call with what came of it."""

    step: int
    call: Call | None
    did: str
    feedback: str
    page: Observation | None
    worked: bool

    @cached_property
    def place(self) -> Place | None:
        return place_of(self.page) if self.page else None

    @cached_property
    def readings(self) -> Readings:
        return readings_of(self.call) if self.call else []

    @cached_property
    def full(self) -> str:
        return f"{self.did} -> {self.feedback}"

    @cached_property
    def brief(self) -> str:
        return cut(self.did, BRIEF) + ("" if self.worked else f" -> {cut(self.feedback, BRIEF // 2)}")


def _passing_message(before: Observation | None, after: Observation | None, now: Observation) -> str:
    """Returns a note of the message that a step brought onto its page, if that is gone again."""
    if before is None or after is None or after is now or place_of(before) != place_of(after):
        return ""
    old = set(before.text.split("\n"))
    new = [line for line in after.text.split("\n") if line.strip() and line not in old]
    gone = [line for line in new if line not in now.text] if len(new) <= MESSAGE_LINES else []
    return f"; then it showed {quote(cut(' | '.join(gone), 120))}" if gone else ""


def _entries(history: Sequence[Step], now: Observation) -> Iterator[_Entry]:
    pages = [step.observation for step in history]
    for number, step in enumerate(history):
        length = FEEDBACK_NEW if number == len(history) - 1 else FEEDBACK_OLD
        after = next(filter(None, pages[number + 1 :]), now)
        statuses = statuses_of(step.feedback, step.statuses)
        for position, (call, feedback) in enumerate(step.results(), start=1):
            if (text := text_read(call, feedback)) is not None:
                feedback = f"{READ_PREFIX}{len(text.splitlines())} lines"
            feedback = cut(feedback, length)
            if position == len(step.feedback):
                feedback += _passing_message(step.observation, after, now)
            did = cut(format_call(call), FEEDBACK_OLD) if call else "(no call)"
            worked = call is not None and statuses[position - 1] not in NOT_DONE
            yield _Entry(number, call, did, feedback, step.observation, worked)


def remark_lines(history: Sequence[Step]) -> list[str]:
    return [f"User: {step.remark}" for step in history if step.remark]


class History:
    """Renders the steps within a budget. `lines` leaves out the remarks, never cut, and `with_remarks` adds them."""

    def __init__(self, history: Sequence[Step], now: Observation, count: CountTokens) -> None:
        self._steps, self._count = history, count
        self._entries = list(_entries(history, now))
        pages = [entry.page for entry in self._entries if entry.page]
        self._names = short_names([*pages, now])
        self._travelled = len(self._names) > 1
        self._steps_of: dict[tuple[str, ...], list[int]] = {}

    def _render(self, entries: Sequence[_Entry], brief: int = 0) -> list[tuple[int, str]]:
        """Returns the entries' lines, each with the number of its step. The first `brief` entries are brief."""
        lines, last = [], None
        for number, entry in enumerate(entries):
            if self._travelled and entry.page and (place := entry.place) and place != last:
                lines.append((entry.step, f"On {self._names[place] if number < brief else heading_of(entry.page)}:"))
                last = place
            lines.append((entry.step, entry.brief if number < brief else entry.full))
        return lines

    def _cost(self, lines: Sequence[tuple[int, str]]) -> int:
        return cost((line for _, line in lines), self._count)

    def _count_fitting(self, entries: Sequence[_Entry], budget: int, brief: bool) -> int:
        """Counts how many of the last entries fit the budget."""
        later = None
        for fitting, entry in enumerate(reversed(entries)):
            lines = self._render([entry], brief)
            budget -= self._cost(lines[-1:] if fitting and entry.place == later else lines)
            if budget < 0:
                return fitting
            later = entry.place
        return len(entries)

    def _summary(self, entries: Sequence[_Entry], budget: int) -> list[str]:
        if not entries:
            return []
        worked = [entry for entry in entries if entry.worked]
        groups = tallies_of([entry.readings for entry in worked])
        visits = [name for name, _ in groupby(self._names[entry.place] for entry in worked if entry.place)]
        if self._travelled and visits:
            groups.append(Tally("pages", 1, [*dict.fromkeys(visits)]))
        parts = phrases(groups)
        failures = f", {len(entries) - len(worked)} without effect" if len(worked) < len(entries) else ""

        def render(items: int, kinds: int = len(parts)) -> list[str]:
            kept = sorted(sorted(range(len(parts)), key=lambda each: (groups[each].times, each))[len(parts) - kinds :])
            texts = ["…"] if kinds < len(parts) else []
            for heading, named in (parts[each] for each in kept):
                shown = ["…", *named[-items:]] if len(named) > items else named
                texts.append(f"{heading}: {', '.join(shown)}" if named else heading)
            if not kinds:
                return [f"({len(entries)} earlier steps{failures or ' left out'})"]
            return [f"({len(entries)} earlier steps{failures}: {'; '.join(texts)})"]

        longest = max((len(named) for _, named in parts), default=0)
        all_kinds = largest(range(1, longest + 2), render, budget, self._count)
        return all_kinds or largest(range(len(parts) + 1), lambda kinds: render(1, kinds), budget, self._count)

    def _render_newest(self, entries: Sequence[_Entry], budget: int) -> tuple[int, list[tuple[int, str]]]:
        """Returns how many of the newest step's calls fit in full, and their lines. The last is cut if it must be."""
        last = entries[-1]
        if kept := self._count_fitting([entry for entry in entries if entry.step == last.step], budget, brief=False):
            return kept, self._render(entries[-kept:])

        def render(length: int) -> list[str]:
            return [replace(last, did=cut(last.did, length), feedback=cut(last.feedback, length)).full]

        lines = largest(range(16, FEEDBACK_NEW + 1, 16), render, budget, self._count)
        return len(lines), [(last.step, line) for line in lines]

    def _questions(self, entries: Sequence[_Entry], budget: int) -> list[tuple[int, str]]:
        """Returns the newest `ask_user` calls that fit. An answer stays, and means little without its question."""
        asked = [entry for entry in entries if entry.call and entry.call.name == "ask_user" and entry.worked]
        lines = [(entry.step, entry.brief) for entry in asked]
        while lines and self._cost(lines) > budget:
            del lines[0]
        return lines

    def _render_oldest(self, entries: Sequence[_Entry], budget: int) -> list[tuple[int, str]]:
        questions = self._questions(entries, budget // 2)
        summary = self._summary(entries, budget - self._cost(questions))
        return [*questions, *((entries[-1].step, line) for line in summary)]

    def _stages(self, entries: Sequence[_Entry], budget: int) -> tuple[int, int]:
        """Returns where the brief entries begin, and where the full ones do. Those before both are summarised."""
        spare = budget - self._cost(self._render(entries, len(entries)))
        if spare >= 0:
            return 0, len(entries) - self._count_fitting(entries, spare, brief=False)
        # How many and which were done matters more than the detail of any, so the summary is paid for first.
        spare = budget - self._cost(self._render_oldest(entries, budget))
        full = len(entries) - self._count_fitting(entries, spare // 2, brief=False)
        spare -= self._cost(self._render(entries[full:]))
        return full - self._count_fitting(entries[:full], spare, brief=True), full

    def _fold(self, budget: int) -> list[tuple[int, str]]:
        # Calls dropped after another one failed would only push that failure out of sight.
        entries = [each for each in self._entries if not each.feedback.startswith("not done: an earlier")]
        if not entries:
            return []
        kept, newest = self._render_newest(entries, int(budget * NEWEST_SHARE) if len(entries) > 1 else budget)
        older = entries[: len(entries) - kept]
        budget -= self._cost(newest)
        brief, full = self._stages(older, budget)
        middle = self._render(older[brief:], full - brief)
        if middle and len(newest) > kept and older[-1].place == entries[-kept].place:
            del newest[0]  # its heading: it is still on the same page
        return [*self._render_oldest(older[:brief], budget - self._cost(middle)), *middle, *newest]

    def lines(self, budget: int) -> list[str]:
        told = self._render(self._entries)
        if self._cost(told) > budget:
            told = self._fold(budget)
        lines = [line for _, line in told]
        self._steps_of[tuple(lines)] = [step for step, _ in told]
        return lines

    def with_remarks(self, lines: Sequence[str]) -> list[str]:
        """Merges the user's remarks into a result of `lines`, each at its step."""
        remarks = [(number, line) for number, step in enumerate(self._steps) for line in remark_lines([step])]
        told = zip(self._steps_of[tuple(lines)], lines, strict=True)
        return [line for _, line in sorted([*remarks, *told], key=lambda pair: pair[0])]
