"""A page's text as passages that are kept or dropped whole, each marked with the values that it seems to hold."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from backseat_shared.text.terms import terms_of

# In UTF-8 bytes, which follow the cost in tokens across scripts better than characters do.
SHORT, SENTENCE, LONG = 48, 80, 180

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_CAPITALISED = r"[A-ZÀ-Þ\u0410-\u042f][a-zß-ž\u0430-\u044f]+"
_VALUE = re.compile(
    r"(?P<address>\b[\w.+-]{1,64}@[\w-]+\.[\w.]+|https?://\S+)"
    r"|(?P<price>[$€£¥₹₩] ?\d[\d.,]*|\b\d[\d.,]* ?(?:[€£円元원₽]|USD|EUR|GBP|CHF|kr\b|dollars|euros))"
    rf"|(?P<date>\b\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}\b|\b\d\d?(?:st|nd|rd|th)? {_MONTH}|\b{_MONTH} \d\d?"
    r"|\d+月\d+日|\b\d\d?:\d\d|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)"
    r"|(?P<code>\b(?:(?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Za-z])\w[\w-]{3,}|\d[\d -]{3,}\d|[A-Z][A-Z-]{4,}\b))"
    r"|(?P<number>\d[\d.,]*)"
    rf"|(?P<name>\b{_CAPITALISED} {_CAPITALISED}|(?<=[a-z,:] ){_CAPITALISED}|[\"“「][^\"”」]{{2,40}}[\"”」])",
    re.ASCII,
)
_PAIR = re.compile(r"^[^:=]{2,40}(?::| =) ?[^:]{1,40}$")
_PAIRED = ("pair", ":")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{2}[^\WA-Z][.!?] )|(?<=\d[.!?] )(?=[A-Z])|(?<=[。\uff01\uff1f])")
_PAUSE = re.compile(r"(?<=[,;] )|(?<=[、\uff0c])")
_WORD_END = re.compile(r"(?<= )")


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    """It ends in a space if its line goes on."""
    starts_line: bool
    terms: frozenset[str]
    values: tuple[tuple[str, str], ...]
    """The kind and the form of each value in it, such as `("code", "A-9")` for QX-4471."""
    size: int
    is_label: bool
    """It reads like a heading, a cell or a question, so what follows may belong to it."""

    @property
    def has_own_label(self) -> bool:
        return _PAIRED in self.values


def _form(value: str) -> str:
    return re.sub(r"\d+", "9", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", value)))


@lru_cache(maxsize=32768)
def _passage(text: str, starts_line: bool) -> Passage:
    plain, size = unicodedata.normalize("NFKC", text).strip(), _size(text)
    values = [(match.lastgroup or "", _form(match[0])) for match in _VALUE.finditer(plain)]
    if _PAIR.match(plain):
        values.append(_PAIRED)
    is_label = plain.endswith((":", "?")) or (size <= SHORT and not plain.endswith((".", "!", "。")))
    return Passage(text, starts_line, terms_of(text), tuple(dict.fromkeys(values)), size, is_label)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _pieces(text: str, breaks: Sequence[re.Pattern[str]] = (_PAUSE, _WORD_END)) -> Iterator[str]:
    """Splits a long sentence at its best breaks. Put together, the pieces are the text again."""
    if _size(text) <= LONG:
        yield text
    elif not breaks:
        yield from (text[start : start + LONG // 4] for start in range(0, len(text), LONG // 4))
    else:
        piece = ""
        for part in (part for each in breaks[0].split(text) for part in _pieces(each, breaks[1:])):
            if piece and _size(piece + part) > LONG // 2:
                yield piece
                piece = ""
            piece += part
        yield piece


@lru_cache(maxsize=512)
def passages_of(text: str) -> tuple[Passage, ...]:
    """Splits a text into passages. It is cached, because every turn reads all the pages before it again."""
    passages = []
    for line in filter(None, (" ".join(line.split()) for line in text.split("\n"))):
        sentences = _SENTENCE_END.split(line) if _size(line) > SENTENCE else [line]
        pieces = [piece for sentence in sentences if sentence for piece in _pieces(sentence)]
        passages += [_passage(piece, index == 0) for index, piece in enumerate(pieces)]
    return tuple(passages)


def joined(passages: Sequence[Passage], indexes: Iterable[int], gap: str = " | ") -> str:
    """Joins the chosen passages on one line, in their own order, with `gap` where some are left out."""
    text, last = "", None
    for index in sorted(indexes):
        passage = passages[index]
        if last is not None and last != index - 1:
            text = text.rstrip() + gap
        elif last is not None and passage.starts_line:
            text = text.rstrip() + " | "
        text += passage.text
        last = index
    return text.rstrip()
