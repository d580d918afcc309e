"""Dates that a sentence words one way and a field takes in another."""

import re
from datetime import datetime

from backseat_shared.errors import BackseatError

FORMATS = {"iso_date": "%Y-%m-%d", "us_date": "%m/%d/%Y", "day_first_date": "%d/%m/%Y", "dotted_date": "%d.%m.%Y"}
_MAX_WORDS = 5


def _parse(text: str) -> datetime | None:
    import dateparser  # it takes a second to import, and few routines need it

    return dateparser.parse(text, settings={"REQUIRE_PARTS": ["day", "month"], "PREFER_DATES_FROM": "future"})


def spell_date(spelling: str, text: str) -> str:
    if (date := _parse(text)) is None:
        raise BackseatError(f"“{text}” is not a date.")
    return date.strftime(FORMATS[spelling])


def date_in(sentence: str, typed: str) -> tuple[tuple[int, int], str] | None:
    """Returns the stretch of the sentence that gives the typed date, and the spelling in which it was typed."""
    if not re.fullmatch(r"\d{2,4}[-/.]\d\d[-/.]\d{2,4}", typed):
        return None
    words = [*re.finditer(r"\w+(?:[-/.]\w+)*", sentence)]
    stretches = [words[start : start + size] for size in range(_MAX_WORDS, 0, -1) for start in range(len(words))]
    found = []
    for stretch in stretches:
        span = stretch[0].start(), stretch[-1].end()
        if re.search(r"\d", text := sentence[slice(*span)]) and (date := _parse(text)):
            names = [name for name, pattern in FORMATS.items() if date.strftime(pattern) == typed]
            # With all of its numbers, and without the words around them.
            found += [((-len(re.findall(r"\d", text)), len(text)), span, name) for name in names[:1]]
    return min(found)[1:] if found else None
