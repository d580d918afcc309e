"""Parses a reply as it grows: what of it may be shown yet, where it stops, and its tool calls."""

import codecs
import json
import re
from collections.abc import Sequence

from backseat_backend.chat.grammar import CALL_TAIL
from backseat_shared.prompt.forms import OPEN

_HEAD = re.compile(rf'\n?{OPEN}\n\{{"name": "([^"]*)", "arguments": ')


class StreamParser:
    def __init__(self, stops: Sequence[str], has_tools: bool, lead: str = "") -> None:
        """`lead` is the space that some chat templates leave for the reply to write."""
        self._stops, self._lead = [*filter(None, stops)], lead
        self._marks = [*self._stops, OPEN] if has_tools else self._stops
        self._decoder, self._text = codecs.getincrementaldecoder("utf-8")("replace"), ""
        self._shown = 0

    def take(self, piece: bytes) -> None:
        self._text += self._decoder.decode(piece)

    def _split(self) -> tuple[str, str | None, str]:
        """Splits the text at the first mark, a stop sequence or a call's opening: the words, the mark, and the rest."""
        text = self._text.removeprefix(self._lead)
        # By where it ends, so that the pieces' sizes make no difference.
        found = [(text.find(mark) + len(mark), text.find(mark), mark) for mark in self._marks if mark in text]
        _, start, mark = min(found) if found else (0, len(text), None)
        return text[:start], mark, text[start:]

    @property
    def is_stopped(self) -> bool:
        """Whether a stop sequence has come. One inside a call does not count."""
        return self._split()[1] in self._stops

    def news(self, is_over: bool = False) -> str:
        """Returns the words that have not been shown, less any that may yet turn out to begin a mark."""
        words, mark, _ = self._split()
        if mark is None and not is_over:
            beginnings = (each[:size] for each in self._marks for size in range(min(len(each), len(words) + 1)))
            words = words.removesuffix(max(filter(words.endswith, beginnings), key=len, default=""))
        if not words.strip() and (mark == OPEN or not is_over):
            return ""
        news, self._shown = words[self._shown :], len(words)
        return news

    def calls(self) -> list[tuple[str, str]]:
        """Returns the name and the arguments of each complete tool call."""
        rest, calls = "" if self.is_stopped else self._split()[2], []
        while head := _HEAD.match(rest):
            try:
                end = json.JSONDecoder().raw_decode(rest, head.end())[1]
            except (ValueError, RecursionError):
                break
            calls.append((head[1], rest[head.end() : end]))
            rest = rest[end:].removeprefix(CALL_TAIL)
        return calls
