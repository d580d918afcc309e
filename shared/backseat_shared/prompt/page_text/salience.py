"""Which passages a task is likeliest to need, judged by rule.

A passage counts for the task's words in it or in a label near it, for the values that it holds, and for being unlike
the rest of what was seen. A word, or a page, counts for less each time that it has won a place, so that one wordy
page or one repeated phrase cannot take all the room.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import fsum

from backseat_shared.prompt.page_text.passages import SHORT, Passage
from backseat_shared.text.english import ASKED_FOR_BY
from backseat_shared.text.mentions import words_of
from backseat_shared.text.terms import Wanted, rarities

WORTH = {"code": 1.0, "address": 0.8, "price": 0.7, "date": 0.7, "name": 0.5, "pair": 0.5, "number": 0.4}
NO_VALUE, LABELLED, NO_MATCH = 0.15, 0.45, 0.3
REACH = (1.0, 0.8, 0.7, 0.6, 0.5, 0.45, 0.4, 0.35)
"""How much of a label's match passes to each of the cells after it."""
NEXT_DOOR, PAST_A_HEADING = 0.5, 0.7
ROW = 4
"""So many cells after a label are taken for its row, and are kept along with it."""
WORD_DECAY, PAGE_DECAY = 0.6, 0.85


@dataclass(frozen=True, slots=True)
class Find:
    sheet: int
    index: int
    needs: tuple[int, ...]
    """The passage and those without which it makes no sense. The first is its label, if it has one."""
    matches: dict[str, float]
    worth: float


def _is_heading(passage: Passage) -> bool:
    """Tells whether the passage is a label that is no value itself, such as the first cell of a row."""
    return passage.is_label and all(kind == "name" for kind, _ in passage.values)


def _labels(passages: Sequence[Passage], index: int) -> Iterator[tuple[int, float]]:
    """Yields the index of each passage that may be this one's label, and how surely."""
    passage = passages[index]
    is_cell, nearer = passage.size <= SHORT, 1.0
    for before, reach in zip(range(index - 1, -1, -1), REACH, strict=False):
        if not passages[before].is_label or not (passage.values or is_cell):
            if before == index - 1 and (passage.values or passages[before].is_label):
                yield before, NEXT_DOOR
            break
        yield before, reach * nearer
        nearer *= PAST_A_HEADING if _is_heading(passages[before]) else 1
    if is_cell and passage.values and index + 1 < len(passages) and passages[index + 1].is_label:
        yield index + 1, NEXT_DOOR  # a figure above its caption


def _needs(passages: Sequence[Passage], index: int, label: int | None) -> tuple[int, ...]:
    """Returns the passages that must be shown with this one: a cell makes sense only with the start of its row."""
    passage, start = passages[index], index
    if passage.values and len(passage.terms) <= 3 and not passage.has_own_label:
        for before in range(index - 1, max(index - ROW, 0) - 1, -1):
            if not passages[before].is_label:
                break
            if _is_heading(passages[before]):
                start = before
                break
    if label is not None and 0 < index - label <= ROW:
        start = min(start, label)
    return tuple(dict.fromkeys([start if label is None else label, *range(start, index + 1)]))


class Salience:
    def __init__(self, wanted: Wanted, request: str, seen: Iterable[Passage]) -> None:
        """Learns what is rare from the passages `seen`. `request` is the user's own words."""
        seen = list(seen)
        self._wanted, self._sought = wanted, frozenset(wanted)
        self._rarity = rarities(passage.terms for passage in seen)
        self._together = Counter(passage.terms & self._sought for passage in seen)
        self._matches_of = cache(self._matches)
        said = words_of(request)
        asked = {kind for kind, words in ASKED_FOR_BY.items() if said & words_of(words)}
        forms = Counter(value for passage in seen for value in passage.values)
        self._worth = {
            (kind, form): WORTH[kind] * (2 if kind in asked else 1) / count**0.15
            for (kind, form), count in forms.items()
        }

    def _matches(self, terms: frozenset[str]) -> dict[str, float]:
        """Scores the wanted terms: higher where little else is said, and for common ones that rarely stand together."""
        shared = terms & self._sought
        ordered, coverage = sorted(shared), len(shared) / max(len(terms), 1)
        matches = {term: self._wanted[term] * self._rarity.get(term, 1) * (1 + coverage) / 1.5 for term in ordered}
        if len(shared) > 1:
            matches[" ".join(ordered)] = (0.5 + coverage) / max(self._together[shared], 1)
        return matches

    def _find(self, sheet: int, passages: Sequence[Passage], index: int, weight: float) -> Find:
        passage = passages[index]
        matches = own = self._matches_of(passage.terms)
        label, best = None, 0.0
        for other, reach in _labels(passages, index):
            if lent := self._matches_of(passages[other].terms):
                if len(passage.terms) > 2 and not _is_heading(passages[other]) and passages[other].values:
                    reach /= 2  # two lines that each make sense alone
                if (gain := reach * sum(share for term, share in lent.items() if term not in own)) > best:
                    label, best = other, gain
                better = {term: reach * share for term, share in lent.items() if reach * share > matches.get(term, 0)}
                matches = matches | better
        value = max((self._worth.get(each, 0) for each in passage.values), default=0)
        if label == index - 1 and _is_heading(passages[label]) and passage.size <= SHORT:
            value = max(value, LABELLED)
        needs = _needs(passages, index, label)
        words = [self._rarity.get(term, 1) for each in needs for term in passages[each].terms if term.isalpha()]
        novelty = fsum(words) / len(words) if words else 0.5
        size = sum(passages[each].size for each in needs)
        return Find(sheet, index, needs, matches, weight * (NO_VALUE + value) * novelty / (size + SHORT) ** 0.5)

    def ranked(self, sheets: Sequence[Sequence[Passage]], weight: Callable[[int, int], float]) -> Iterator[Find]:
        """Yields finds, best first. `weight` takes the numbers of a sheet and a passage; 0 rules the passage out."""
        finds = [
            self._find(sheet, passages, index, given)
            for sheet, passages in enumerate(sheets)
            for index in range(len(passages))
            if (given := weight(sheet, index))
        ]
        words: Counter[str] = Counter()
        pages: Counter[int] = Counter()
        labels: set[tuple[int, int]] = set()

        def score(find: Find) -> float:
            match = sum(share * WORD_DECAY ** words[term] for term, share in find.matches.items())
            return find.worth * (NO_MATCH + match) * PAGE_DECAY ** min(pages[find.sheet], 6)

        # Scores only fall, so one that is still the best when worked out again is the best.
        queue = [(-score(find), number) for number, find in enumerate(finds)]
        heapq.heapify(queue)
        while queue:
            number = heapq.heappop(queue)[1]
            find = finds[number]
            if queue and (now := -score(find)) > queue[0][0] * 0.98:
                heapq.heappush(queue, (now, number))
                continue
            yield find
            if (find.sheet, find.needs[0]) not in labels:  # the rest of a row does not count against its words
                labels.add((find.sheet, find.needs[0]))
                words.update(term for term in find.matches if words[term] < 4)
                pages[find.sheet] += 1
