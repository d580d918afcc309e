"""Ranks the whole page against the task: the fields to ask about, and the elements and texts to point out."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from math import fsum

from backseat_shared.prompt.budget import CountTokens, fit
from backseat_shared.prompt.choosing.names import Sheet, _is_ticked, is_box, is_field, sheets_on, shortened
from backseat_shared.prompt.choosing.page import LINE_LENGTH, texts_on
from backseat_shared.prompt.ranking import scores_of
from backseat_shared.prompt.steps import Step, last_performed
from backseat_shared.protocol.calls import target_of
from backseat_shared.protocol.observation import Element, Observation
from backseat_shared.text.mentions import words_of
from backseat_shared.text.terms import rarities, terms_of

MOST_FORMS, MOST_FIELDS, MOST_ELEMENTS, MOST_OPTIONS, MOST_TEXTS = 8, 20, 5, 2, 3
FOR_EACH_FIELD = 0.5
"""What a form's rank gains by its size, since a task often names none of the fields that it is about."""
FOR_EACH_PLACE = 0.15
"""What a field's rank loses by its place, since a form asks first for what matters most."""
MANY_BOXES = 6
"""Of more boxes than this in one group, such as those of a table's rows, only the named ones are asked about."""
WORTH_TELLING = 0.4
"""A match is pointed out if it is at least this share of the best one."""
LABEL_LENGTH, ROW_LENGTH = 40, 280
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")


class Matches:
    def __init__(self, page: Observation, elements: Mapping[str, Element], history: Sequence[Step], request: str):
        self._page, self._elements, self._asked, self._said = page, elements, terms_of(request), words_of(request)
        self._clicked = {target_of(each) for each in last_performed(history).performed() if each.name == "click"}
        scores = scores_of(page, history, dict.fromkeys(self._asked, 1.0), self._said)
        self._scores = {element.name: score for element, score in zip(page.elements, scores, strict=True)}

    def _said_whole(self, name: str) -> frozenset[str]:
        """Returns the terms of those texts within the element, such as a row's cells, that the task says in full."""
        if (node := self._elements[name].node if name in self._elements else None) is None:
            return frozenset()
        inside = takewhile(lambda each: each[0] >= node, self._page.outline[node + 1 :])
        return terms_of(" ".join(text for _, _, text in inside if words_of(text) <= self._said))

    def _weigh(self, texts: Sequence[str]) -> list[float]:
        """Scores texts by the task's terms in them. Rare terms count more, and so does a text that has no others.

        In an element's name, a cell counts as such a text. Otherwise the row of "Ann Lee-Cook" may lead "Ann Lee"'s.
        """
        terms = [*map(terms_of, texts)]
        rarity, weights = rarities(terms), list[float]()
        for text, own in zip(texts, terms, strict=True):
            shared = own & self._asked
            whole = self._said_whole(text) if shared else frozenset()
            weights.append(fsum(rarity[term] * (2 if term in whole else 1 + len(shared) / len(own)) for term in shared))
        return weights

    def _best(self, texts: Sequence[str], most: int) -> list[int]:
        weights = self._weigh(texts)
        ranking = sorted(range(len(texts)), key=lambda index: -weights[index])[:most]
        return [index for index in ranking if weights[index] > WORTH_TELLING * weights[ranking[0]]]

    def _fields_to_ask(self, fields: Mapping[str, Element], keep: Collection[str]) -> dict[str, Element]:
        groups = Counter(each.key for each in fields.values() if is_box(each) and each.key)
        crowd = [name for name, each in fields.items() if is_box(each) and groups[each.key] > MANY_BOXES]
        unnamed = {*crowd} - {crowd[index] for index in self._best(crowd, MANY_BOXES)}
        wanted = [name for name, each in fields.items() if name not in unnamed or each.name in keep]
        scores = {name: self._scores[fields[name].name] - FOR_EACH_PLACE * n for n, name in enumerate(wanted)}
        ranking = sorted(wanted, key=lambda name: (fields[name].name not in keep, -scores[name]))
        return {name: fields[name] for name in wanted if name in ranking[:MOST_FIELDS]}

    def sheets(self, keep: Collection[str]) -> list[Sheet]:
        """Returns the likeliest forms, each with the fields to ask about in page order."""

        def score(sheet: Sheet) -> float:
            best = max(self._scores[each.name] for each in (*sheet.fields.values(), *sheet.buttons.values()))
            return best + FOR_EACH_FIELD * min(len(sheet.fields), MANY_BOXES)

        cut = (Sheet(self._fields_to_ask(each.fields, keep), each.buttons) for each in sheets_on(self._elements))
        ranking = sorted((each for each in cut if each.fields), key=score, reverse=True)
        later = (each for each in ranking[MOST_FORMS:] if any(field.name in keep for field in each.fields.values()))
        return [*ranking[:MOST_FORMS], *later]

    def _was_followed(self, name: str) -> bool:
        """Tells the link that the last step clicked. Pointed out, it is clicked again. A button may need confirming."""
        return self._elements[name].role == "link" and self._elements[name].name in self._clicked

    def element_line(self, budget: int, count: CountTokens) -> list[str]:
        """Repeats the best-matching links, buttons and options, which the page's own lines may have had no room for."""
        names = [name for name, each in self._elements.items() if not is_field(each)]
        best = (names[index] for index in self._best(names, MOST_ELEMENTS) if not self._was_followed(names[index]))
        named = [f"{name} (selected)" if _is_ticked(self._elements[name]) else name for name in best]
        options = [(name, option) for name, each in self._elements.items() for option in each.options]
        spoken = [
            (name, option) for name, option in dict.fromkeys(options) if (own := words_of(option)) and own <= self._said
        ]
        named += [f"{name}: {shortened(option, 40)}" for name, option in spoken[:MOST_OPTIONS]]
        kept = [named[index] for index in fit([count(f" {each}") + 1 for each in named], range(len(named)), budget - 3)]
        return [f"Matches: {' | '.join(kept)}"] if kept else []

    def text_line(self, shown: str, budget: int, count: CountTokens) -> list[str]:
        """Quotes the best-matching texts of the whole page that `shown` lacks. A label brings the line after it."""
        lines = [
            shortened(piece, ROW_LENGTH)
            for line in texts_on(self._page, whole=True)
            for piece in (_SENTENCE_END.split(line) if len(line) > LINE_LENGTH else [line])
        ]
        found = []
        for index in self._best(lines, MOST_TEXTS):
            after = lines[index + 1 : index + 2] if len(lines[index]) <= LABEL_LENGTH else []
            passage = [lines[index], *(shortened(each, LINE_LENGTH // 2) for each in after)]
            found += [" | ".join(passage)] if any(each not in shown for each in passage) else []
        kept = [found[index] for index in fit([count(f" {each}") + 1 for each in found], range(len(found)), budget - 3)]
        return [f"Found: {' | '.join(kept)}"] if kept else []
