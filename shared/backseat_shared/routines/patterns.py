"""Puts slots where a page's texts and addresses show known values, and compares such templates with another page."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote_plus

from backseat_shared.routines.page import tidy
from backseat_shared.routines.routine import Values
from backseat_shared.routines.templates import literal, parts_of, slot, spell

MIN_TELLING = 3
"""The least length of a telling value. A shorter one, such as a quantity, stands on most pages by chance."""
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_START, _END = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))", rf"(?:(?!{_LETTER})|(?<!{_LETTER}))"
_IN_TEXT = ("", "capital", "lower", "upper", "title", "slug", "snake", "wiki")
_IN_ADDRESS = ("url", "query", "wiki", "slug", "snake")
_ORIGIN = re.compile(r"\w+://[^/?#]*")
_TOKENS = re.compile(r"[^\W_]+|\n|[^\w\s]")


def whole(pattern: str) -> str:
    """Makes a pattern match only whole words, in the scripts that set their words apart."""
    return f"{_START}(?:{pattern}){_END}"


def tokens_of(text: str) -> list[str]:
    return _TOKENS.findall(text)


@lru_cache(maxsize=1024)
def loosely(value: str) -> str:
    """Returns a pattern for the value in any of its spellings: with other marks between its words, or none."""
    return r"[\W_]*".join(map(re.escape, _words(value))) or re.escape(value)


def shows(text: str, value: str) -> bool:
    return re.search(whole(loosely(value)), unicodedata.normalize("NFKC", text), re.IGNORECASE) is not None


def _origin_of(url: str) -> str:
    return found[0] if (found := _ORIGIN.match(url)) else ""


def spelled(text: str, values: Values, *, in_address: bool = False) -> str:
    """Returns typed text or an address as a template that gives it back exactly, with each value in its spelling."""
    origin = _origin_of(text) if in_address else ""
    slots: dict[str, str] = {}
    for name, value in values.items():
        if len(value) >= MIN_TELLING or in_address or len(tokens_of(text)) <= 2:
            for spelling in _IN_ADDRESS if in_address else _IN_TEXT:
                slots.setdefault(spell(value, spelling), slot(name, spelling))
    slots.pop("", None)
    pattern = whole("|".join(map(re.escape, sorted(slots, key=len, reverse=True))) or "(?!)")
    pieces = re.split(f"({pattern})", text[len(origin) :])
    return literal(origin) + "".join(slots[each] if odd % 2 else literal(each) for odd, each in enumerate(pieces))


def templated(text: str, values: Values, shortest: int = MIN_TELLING) -> str:
    """Returns the text as a template for comparing, with a slot wherever it shows one of the values."""
    telling = sorted(((v, name) for name, v in values.items() if len(v) >= shortest), key=lambda pair: -len(pair[0]))
    if not telling:
        return literal(text)
    pattern = whole("|".join(f"({_with_marks(value)})" for value, _ in telling))
    template, position = "", 0
    for found in re.finditer(pattern, text, re.IGNORECASE):
        template += literal(text[position : found.start()]) + slot(telling[(found.lastindex or 1) - 1][1])
        position = found.end()
    return template + literal(text[position:])


@lru_cache(maxsize=1024)
def _with_marks(value: str) -> str:
    """Returns a pattern for the value, exact first, so that its quotes or full stop do not stay behind as constants."""
    return f"{re.escape(value)}|{loosely(value)}"


def readable_address(url: str) -> str:
    return unquote_plus(url)


def templated_address(url: str, values: Values) -> str:
    """Returns the decoded address as a template for comparing. Its origin gets no slots."""
    origin = _origin_of(url)
    return literal(origin) + templated(readable_address(url[len(origin) :]), values, shortest=1)


def _constant(text: str) -> str:
    """Returns a pattern for constant text. Words with digits are counts, ids and times, so any such word matches."""
    return r"[\W_]*".join(r"[^\W_]*\d[^\W_]*" if re.search(r"\d", word) else re.escape(word) for word in _words(text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text))


def fits(template: str, values: Values, text: str) -> bool:
    """Tells whether the text is the filled template, apart from case, marks and the numbers that are not values."""
    pieces = []
    for constant, name, _ in parts_of(template):
        pieces += [_constant(constant), whole(loosely(values.get(name, "\0"))) if name else ""]
    pattern = r"[\W_]*".join(["", *filter(None, pieces), ""])
    return re.fullmatch(pattern, unicodedata.normalize("NFKC", text), re.IGNORECASE) is not None


def shape_of(address: str) -> str:
    """Returns what like pages of a site share: a templated address without its ids, and with only its query's keys."""
    path, _, query = re.sub(r"#(?![/!]).*", "", address).partition("?")
    origin = "".join(_ORIGIN.findall(path)[:1])
    path = re.sub(r"[^/#]*\d[^/]*", "#", path[len(origin) :]).rstrip("/")
    keys = sorted({pair.partition("=")[0] for pair in query.split("&") if pair})
    return tidy(f"{origin}{path} {' '.join(keys)}")
