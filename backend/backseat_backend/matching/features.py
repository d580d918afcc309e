"""The span scorer's input features for a sentence and a template, besides their hidden states."""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from rapidfuzz import fuzz

from backseat_backend.matching.encoder import Encoded, Span
from backseat_backend.matching.masking import QUOTES
from backseat_shared.routines.routine import Parameter

SHAPES = 23
TRAITS = 3 * SHAPES + 7
CHOICE_MARKS = 4

_QUOTED = re.compile(rf"(?<!\w)[{QUOTES}](.+?)[{QUOTES}](?!\w)", re.DOTALL)


@dataclass(frozen=True)
class Words:
    encoded: Encoded
    shapes: torch.Tensor
    """Words by `SHAPES`: case, digits, marks, spaces and quotes."""
    hashes: torch.Tensor
    """A hash of each word that ignores its case."""

    def __len__(self) -> int:
        return len(self.encoded.words)

    def within(self, characters: Span) -> list[int]:
        return [i for i, (start, end) in enumerate(self.encoded.words) if start < characters[1] and end > characters[0]]

    def characters(self, words: Span) -> Span:
        return self.encoded.words[words[0]][0], self.encoded.words[words[1] - 1][1]


@dataclass(frozen=True)
class Slot:
    parameter: Parameter
    place: Span
    """The characters of its example."""
    regions: torch.Tensor
    """Which of the template's words are: the example, its first word, its last word, the nearest fixed word before it,
    the second nearest, the nearest after it, another slot's example, and any fixed word."""
    traits: torch.Tensor
    label: Words | None


@dataclass(frozen=True)
class Shown:
    """A template that is filled with its examples."""

    words: Words
    slots: list[Slot]
    fixed: torch.Tensor
    """Which words are neither a value nor a mark."""


def describe_words(encoded: Encoded) -> Words:
    text, quoted = encoded.text, [match.span(1) for match in _QUOTED.finditer(encoded.text)]
    shapes, hashes = [], []
    for index, (start, end) in enumerate(encoded.words):
        word = text[start:end]
        hashes.append(zlib.crc32(word.casefold().encode(errors="replace")))
        shape = [
            not word[0].isalnum(),
            word.islower(),
            word[0].isupper(),
            word[1:] != word[1:].lower(),
            word.isdigit(),
            any(map(str.isdigit, word)),
            "_" in word,
            *(word in marks for marks in (QUOTES, ",;、", ".!。", ":", "?¿", "()[]", "-/@")),
            start == 0 or text[start - 1].isspace(),
            end == len(text) or text[end].isspace(),
            index == 0,
            index == len(encoded.words) - 1,
            any(first <= start < last for first, last in quoted),
            any(first <= start and not text[first:start].strip() for first, _ in quoted),
            any(end <= last and not text[end:last].strip() for _, last in quoted),
            bool(quoted),
            text.islower(),
        ]
        shapes.append(shape)
    return Words(encoded, torch.tensor(shapes).float().view(-1, SHAPES), torch.tensor(hashes, dtype=torch.long))


def describe_template(
    words: Words, places: Mapping[str, Span], parameters: Sequence[Parameter], labels: Mapping[str, Words]
) -> Shown:
    """Computes each slot's features. `places` has each example's characters; one with no word there gets no slot."""
    inside = {name: found for name, place in places.items() if (found := words.within(place))}
    valued = {index for indices in inside.values() for index in indices}
    fixed = [index for index in range(len(words)) if index not in valued and not words.shapes[index, 0]]
    slots = []
    for parameter in parameters:
        if not (own := inside.get(parameter.name)):
            continue
        before, after = [i for i in fixed if i < own[0]], [i for i in fixed if i > own[-1]]
        members = [own, own[:1], own[-1:], before[-1:], before[-2:-1], after[:1], list(valued - set(own)), fixed]
        regions = torch.tensor([[index in each for index in range(len(words))] for each in members])
        facts = [math.log(len(own)), parameter.is_list, parameter.kind == "option", parameter.kind == "row"]
        facts += [not after, own[0] == min(valued), own[-1] == max(valued)]
        shapes = words.shapes[own]
        traits = torch.cat([torch.tensor(facts), shapes.mean(0), shapes[0], shapes[-1]])
        slots.append(Slot(parameter, places[parameter.name], regions, traits, labels.get(parameter.label)))
    return Shown(words, slots, torch.tensor([index in fixed for index in range(len(words))]))


def mark_choices(words: Words, parameter: Parameter) -> torch.Tensor:
    """Tells for each word if it is inside, first or last in an option, and how like an option's word it is spelt."""
    marks = torch.zeros(len(words), CHOICE_MARKS)
    if parameter.kind != "option" or not parameter.choices:
        return marks
    text = words.encoded.text
    for choice in filter(str.strip, parameter.choices):
        for match in re.finditer(rf"(?<!\w){re.escape(choice)}(?!\w)", text, re.IGNORECASE):
            found = words.within(match.span())
            marks[found, 0] = marks[found[0], 1] = marks[found[-1], 2] = 1
    offered = {word for choice in parameter.choices for word in choice.lower().split()}
    for index, (start, end) in enumerate(words.encoded.words):
        marks[index, 3] = max((fuzz.ratio(text[start:end].lower(), word) for word in offered), default=0) / 100
    return marks
