"""Splits a task into words, codes, quotations and marks, with no knowledge of its language."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

# Thai, kana and Han are written without spaces, so each letter counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}+(?:(?:[./:@'\u2019-]|(?<=\d),(?=\d)){_LETTER}+)*")
_TOKEN = re.compile(
    rf"""(?<!{_LETTER})(?:"([^"]+)"|'(.+?)'|[“„](.+?)[”“]|\u2018(.+?)\u2019|«(.+?)»|「(.+?)」)(?!{_LETTER})"""
    rf"|({_WORD.pattern})|([,;:?\n\uff0c\uff1f]|[.!\u3002](?=.*\w))"
)
_AS_WORD, _AS_MARK = 7, 8


@dataclass(frozen=True)
class Token:
    text: str
    """A quotation is one token, without its quotes."""
    start: int
    end: int
    is_quoted: bool
    is_mark: bool

    @property
    def word(self) -> str:
        return self.text.casefold()

    @property
    def is_code(self) -> bool:
        """Tells whether it holds a digit or an @, as a number, a date, an id or a mail address does."""
        return not self.is_quoted and bool(re.search(r"[\d@]", self.text))


def tokens_of(task: str) -> list[Token]:
    groups = ((found, found.lastindex or 0) for found in _TOKEN.finditer(task.rstrip()))
    return [Token(found[n], *found.span(n), n < _AS_WORD, n == _AS_MARK) for found, n in groups]


def words_in(text: str) -> list[str]:
    """Returns the text's words, casefolded and in order, including those that it quotes."""
    return _WORD.findall(text.casefold())


def places_of(part: Sequence[str], whole: Sequence[str]) -> Iterator[int]:
    """Yields the index of each word of `whole` that lies in an occurrence of `part`."""
    for start in range(len(whole) - len(part) + 1):
        if whole[start : start + len(part)] == part:
            yield from range(start, start + len(part))


def contains(text: str, part: str) -> bool:
    """Tells whether the part stands in the text as whole words, in any case. "12" is not in "Invoice 112"."""
    return any(True for _ in places_of(words_in(part), words_in(text)))


def with_values(text: str, values: Mapping[str, str]) -> tuple[str, str]:
    """Returns the text with the new values in place of the old, and the rest of the text, which held none."""
    if not values:
        return text, text
    keys = sorted(values, key=len, reverse=True)
    either = "|".join(f"({re.escape(key)})" for key in keys)
    pattern = re.compile(rf"(?<!{_LETTER})(?<!\w[.,/:-])(?:{either})(?!{_LETTER}|[.,/:-]\w)", re.IGNORECASE)

    def fresh(found: re.Match[str]) -> str:
        value = values[keys[(found.lastindex or 1) - 1]]
        return found[0] if value.casefold() == found[0].casefold() else value

    return pattern.sub(fresh, text), pattern.sub(" ", text)
