"""Puts letters in the place of values, so that two sentences are compared by what they ask for alone."""

import re
from collections.abc import Mapping

from backseat_backend.matching.encoder import Span

LETTERS = "XYZWVUTSRQ"
QUOTES = "\"'`“”„«»\u2018\u2019\u201a\u2039\u203a「」"

_QUOTED_LETTER = re.compile(rf"[{QUOTES}] ?([{LETTERS}]) ?[{QUOTES}]")


def letter_for(index: int) -> str:
    return LETTERS[index % len(LETTERS)]


def mask(text: str, letters: Mapping[Span, str]) -> str:
    """Replaces each span of characters by its letter, and drops the quotes around it and a final full stop."""
    for (start, end), letter in sorted(letters.items(), reverse=True):
        text = text[:start] + letter + text[end:]
    return " ".join(_QUOTED_LETTER.sub(r"\1", text).split()).rstrip(".")
