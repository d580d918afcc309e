"""Whether the agent's answer is the expected one."""

import re
import unicodedata
from collections.abc import Sequence

# An answer may be a sentence or two. A longer one could hold the whole page, and the right words by chance.
MAX_EXTRA_WORDS = 40

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese put no space between words
_NUMBER = r"(?:(?<![\w-])-)?(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)*"
_TOKEN = re.compile(rf"({_NUMBER})|([{_UNSPACED}]|[^\W0-9{_UNSPACED}][^\W{_UNSPACED}]*[+#]*)")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")


def _number(written: str) -> str:
    digits = written.replace(",", "")
    return digits.rstrip("0").rstrip(".") if digits.count(".") == 1 else digits


def _words(text: str) -> list[str]:
    return [_number(number) if number else word for number, word in _TOKEN.findall(_folded(text))]


def _holds(given: str, expected: str) -> bool:
    said, wanted = _words(given), _words(expected)
    if len(said) > len(wanted) + MAX_EXTRA_WORDS:
        return False
    if not wanted:  # only symbols
        return _folded(expected) in _folded(given)
    return any(said[start : start + len(wanted)] == wanted for start in range(len(said)))


def is_right(given: str, expected: Sequence[str]) -> bool:
    """Tells whether the answer holds an expected one as whole words and numbers, whatever the case and punctuation."""
    return any(_holds(given, each) for each in expected)
