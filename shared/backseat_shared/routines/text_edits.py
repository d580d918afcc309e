"""Keeps a change to a long text as just that change, in the terms of the task's sentence."""

import re
from dataclasses import replace
from itertools import permutations

from backseat_shared.routines.match import QUOTATION
from backseat_shared.routines.moves import Move

_LONG_TEXT = 20
"""A field that held less is simply typed over."""


def _difference(old: str, new: str) -> tuple[str, str]:
    """Returns both texts without the words and marks with which they both begin and end."""
    before, after = (re.findall(r"\w+|\W", text) for text in (old, new))
    for end in (0, -1):
        while before and after and before[end] == after[end]:
            del before[end], after[end]
    return "".join(before), "".join(after)


def _as_said(passage: str, message: str, sentence: str) -> tuple[str, str]:
    """Restates a replacement in the sentence's words. The recorder widens a passage, and may omit retyped words."""
    old, new = _difference(passage, message)
    quoted = [each[each.lastindex or 1] for each in QUOTATION.finditer(sentence)]
    said = (pair for pair in permutations(quoted, 2) if _difference(*pair) == (old, new))
    return next(said, (old, new) if old and old in sentence and new in sentence else (passage, message))


def as_edit(move: Move, sentence: str) -> Move | None:
    """Turns a write into an edit where it is one. Returns None for a long text rewritten in a way that is unclear.

    A model, or an older recorder, writes a whole text to add one line to it.
    """
    call = move.call
    if call.name != "write" or call.insert:
        return move
    if call.passage:
        passage, message = _as_said(call.passage, call.message, sentence)
        return replace(move, call=call.model_copy(update={"passage": passage, "message": message}))
    old = (move.element.value or "") if move.element else ""
    kept = old.removesuffix("…")
    if len(kept) < _LONG_TEXT or not call.message.startswith(kept) or call.message == old:
        return move
    start = len(old)
    if kept != old:  # only the beginning of what the field held is known
        start = call.message.rstrip().rfind("\n")
        words = re.findall(r"\w+", call.message[start:].casefold())
        if start < len(kept) or not words or not {*words} <= {*re.findall(r"\w+", sentence.casefold())}:
            return None
    return replace(move, call=call.model_copy(update={"message": call.message[start:], "insert": "end"}))
