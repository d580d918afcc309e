"""Summarises many calls on one line: how often each kind was made, and on what, the most recent last."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from backseat_shared.prompt.budget import cut
from backseat_shared.prompt.compact import format_call, quote
from backseat_shared.protocol.calls import Call, target_of

ITEM_LENGTH = 40
BLANK = "*"
_TWIN = re.compile(r"(.*?\()(.+)(\))")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})(\D*)")

Readings = list[tuple[str, str]]


@dataclass(frozen=True)
class Tally:
    pattern: str
    """Such as `click("Delete (*)")`."""
    times: int
    items: Sequence[str] = ()
    """What stood in the blank."""


def readings_of(call: Call) -> Readings:
    """Returns the ways to read a call as a pattern and an item, the most telling first."""
    name, target = call.name, cut(target_of(call) or "", 80)
    entered = next(filter(None, (getattr(call, key, "") for key in ("message", "option", "url"))), "")
    entered = cut(entered, ITEM_LENGTH)
    readings = [(cut(format_call(call), 100), "")]
    if entered:
        readings.append((f"{name}({quote(target)}, {BLANK})" if target else f"{name}({BLANK})", entered))
    words = target.split(" ")
    parts = [match.groups() for pattern in (_TWIN, _NUMBERED) if (match := pattern.fullmatch(target))]
    if len(words) > 1:
        parts.append((f"{words[0]} ", " ".join(words[1:]), ""))
    readings += [(f"{name}({quote(head + BLANK + tail)})", cut(item, ITEM_LENGTH)) for head, item, tail in parts]
    if target:
        readings.append((f"{name}({BLANK})", cut(target, ITEM_LENGTH) + (f" = {entered}" if entered else "")))
    return readings


def tallies(calls: Sequence[Call]) -> list[Tally]:
    """Deprecated: use `tallies_of`, for which each call need be read only once."""
    return tallies_of([*map(readings_of, calls)])


def tallies_of(readings: Sequence[Readings]) -> list[Tally]:
    """Groups calls into tallies, ordered by their last call. Each joins its first pattern that enough others share."""
    chosen: dict[int, tuple[str, str]] = {}
    for least in (max(len(readings) // 10, 3), 2):
        waiting = [number for number in range(len(readings)) if number not in chosen]
        shared = Counter(pattern for number in waiting for pattern in dict(readings[number]))
        for number in waiting:
            if reading := next((each for each in readings[number] if shared[each[0]] >= least), None):
                chosen[number] = reading
    groups: dict[str, list[int]] = {}
    for number in range(len(readings)):
        pattern = chosen.setdefault(number, readings[number][0])[0]
        groups[pattern] = [*groups.pop(pattern, []), number]
    return [
        Tally(pattern, len(numbers), [chosen[number][1] for number in numbers if chosen[number][1]])
        if len(numbers) > 1
        else Tally(readings[numbers[0]][0][0], 1)
        for pattern, numbers in groups.items()
    ]


def _with_ranges(items: Sequence[str]) -> list[str]:
    """Collapses numbered runs: `Row 1`, `Row 2`, `Row 3` become `Row 1 to Row 3`."""

    def run(numbered: tuple[int, str]) -> object:
        match = _NUMBERED.fullmatch(numbered[1])
        return (match[1], int(match[2]) - numbered[0], match[3]) if match else numbered

    runs = [[item for _, item in group] for _, group in groupby(enumerate(item for item, _ in groupby(items)), run)]
    return [each for run in runs for each in (run if len(run) < 3 else [f"{run[0]} to {run[-1]}"])]


def _follows(items: Sequence[str], earlier: Sequence[str]) -> bool:
    """Tells whether both lists went through the same things in step, as `Edit (Ann)` and `Save (Ann)` do."""
    in_step = all(one in other or other in one for one, other in zip(items, earlier, strict=False))
    return in_step and len(items) <= len(earlier) + 1


def phrases(groups: Sequence[Tally]) -> list[tuple[str, list[str]]]:
    """Returns each tally's heading and items. If an earlier tally names the same items, only the last is repeated."""
    found = []
    for number, tally in enumerate(groups):
        items = _with_ranges(tally.items)
        if len(items) > 2 and any(_follows(tally.items, earlier.items) for earlier in groups[:number]):
            items = [f"the same, up to {tally.items[-1]}"]
        found.append((f"{tally.pattern} x{tally.times}" if tally.times > 1 else tally.pattern, items))
    return found
