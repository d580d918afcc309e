"""Words as they are matched between a task and a page: by stem, in any script, and worth more when rare."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from backseat_shared.text.english import STOP_WORDS

STEM_LETTERS = 5
# Thai, Hangul, kana and Han. Their words are not set apart by spaces, or carry particles, so pairs of letters serve.
_UNSPACED = "\u0e00-\u0e7f\uac00-\ud7af\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=\w{3})(?:ments?|ings?|ions?|ie[sd]|als?|e[sdn]|(?<!s)s|[aeioy\u0430\u0435\u0443\u044b])$")
_DOUBLED = re.compile(r"(?<=\w{2})(\w)\1$")

Wanted = Mapping[str, float]
"""Terms to look for, each with how sure it is that the task needs it, up to 1."""


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    """Stems a word, crudely: a shared beginning joins its forms in many languages, and a false match costs little."""
    word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))[:STEM_LETTERS] if word.isalpha() else word


def terms_of(text: str) -> frozenset[str]:
    terms: set[str] = set()
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if run:
            pairs = (run[start : start + 2] for start in range(max(len(run) - 1, 1)))
            terms.update(pair for pair in pairs if not _HIRAGANA.fullmatch(pair))  # those are mostly grammar
        elif word not in STOP_WORDS:
            terms.add(_stem(word))
    return frozenset(terms)


def rarities(documents: Iterable[frozenset[str]]) -> dict[str, float]:
    """Weighs each term like IDF: 1 if only one document has it, and less the more of them have it."""
    counts = Counter(term for document in documents for term in document)
    return {term: 1 / (1 + math.log(count) / 1.5) for term, count in counts.items()}
