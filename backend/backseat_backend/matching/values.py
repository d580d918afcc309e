"""Turns the words that a slot was given into its value."""

from itertools import groupby

from rapidfuzz import fuzz, process

from backseat_backend.matching.encoder import Span
from backseat_backend.matching.features import Words
from backseat_shared.routines.routine import Parameter

INFLECTED = 75
"""How alike, out of 100, a word and an option must be spelt, besides beginning alike. "bugs" and "bug" have 86."""


def copy_value(words: Words, span: Span, parameter: Parameter, separates: list[bool]) -> str:
    """`separates` tells for each word whether it would stand between two items of a list."""
    runs = find_runs([not each for each in separates], span) if parameter.is_list else []
    items = [words.encoded.text[slice(*words.characters(run))] for run in runs or [span]]
    return "\n".join(choose_option(item, parameter) for item in items)


def find_runs(flags: list[bool], within: Span) -> list[Span]:
    runs = [list(run) for flag, run in groupby(range(*within), key=flags.__getitem__) if flag]
    return [(run[0], run[-1] + 1) for run in runs]


def choose_option(text: str, parameter: Parameter) -> str:
    """Returns the option that the text spells or inflects, or else the text: the page may have more options by now."""
    if parameter.kind != "option" or text in parameter.choices:
        return text
    stem = text.casefold()[:3]
    akin = [each for each in parameter.choices if each.casefold()[:3] == stem and _digits(each) == _digits(text)]
    best = process.extractOne(text, akin, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=INFLECTED)
    return best[0] if best else text


def _digits(text: str) -> list[str]:
    return [each for each in text if each.isdigit()]
