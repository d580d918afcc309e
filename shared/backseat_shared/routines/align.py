"""Finds which stretches of a task's sentence the user typed, chose or clicked. Those become the parameters."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from urllib.parse import urlsplit

from backseat_shared.protocol.observation import Element
from backseat_shared.routines._markup import ROW_MARKUP, is_entry, is_marked_row
from backseat_shared.routines.dates import date_in
from backseat_shared.routines.locate import CHOICE_ROLES, gist_of
from backseat_shared.routines.match import QUOTATION, template_of
from backseat_shared.routines.moves import Move
from backseat_shared.routines.page import Page, fold, tidy
from backseat_shared.routines.patterns import loosely, readable_address, shows, whole
from backseat_shared.routines.routine import Parameter
from backseat_shared.text.english import FILLERS

Span = tuple[int, int]

_MENU_MARKUP = r"^(nav|header)\b|\[(navigation|toolbar|tablist|menubar)\]"
_MAX_HEIGHT, _MAX_ROW_NODES, _MAX_CHOICES = 8, 250, 60
_SEARCH_REACH = 3
"""A text that is typed so few calls before a row is clicked may be only the beginning of that row's."""


def scope_of(element: Element, page: Page) -> list[int]:
    """Returns the element's node and its ancestors, up to its row: the last without a twin of it, short of the page."""
    peers = page.peers(element)
    twins = [each for each in peers if gist_of(each.label) == gist_of(element.label)]
    taken, with_peer = ({node for each in some for node in page.lineage(each.node)} for some in (twins, peers))
    scope: list[int] = []
    for node in page.lineage(page.node_of(element)):
        inside = [*page.below(node)]
        is_page = page.parent(node) < 0 or page.tag(node) == "main" or any(page.tag(e) == "h1" for e in inside)
        if scope and (node in taken or is_page or len(scope) > _MAX_HEIGHT or len(inside) > _MAX_ROW_NODES):
            break
        scope.append(node)
        is_repeated = any(each != node and each in with_peer for each in page.children(page.parent(node)))
        if page.tag(node) == "tr" or (not twins and is_repeated and is_entry(node, page)):
            break
    return scope


def cells_in(scope: Sequence[int], page: Page) -> Iterator[tuple[int, int]]:
    """Yields each cell in the scope with the height at which it is met, nearest first. Another list's are left out."""
    for height, holder in enumerate(scope):
        waiting = [holder]
        while waiting:
            node = waiting.pop()
            if node != holder and (node in scope or (height and page.is_list_item(node))):
                continue
            if node in page.cells:
                yield height, node
            waiting += reversed(page.children(node))


@dataclass
class _Claim:
    span: Span
    parameter: Parameter


class Alignment:
    """Collects the parameters of one sentence, as they are found."""

    def __init__(self, sentence: str) -> None:
        self.sentence = sentence
        self._claims: list[_Claim] = []
        self._quoted = [found.span(found.lastindex or 1) for found in QUOTATION.finditer(sentence)]
        self.dates: dict[str, tuple[str, str]] = {}
        """For a typed date that the sentence words differently, its parameter and its spelling."""

    @property
    def parameters(self) -> list[Parameter]:
        return [each.parameter for each in sorted(self._claims, key=lambda each: each.span)]

    @property
    def spans(self) -> dict[str, Span]:
        return {each.parameter.name: each.span for each in sorted(self._claims, key=lambda each: each.span)}

    @property
    def values(self) -> dict[str, str]:
        return {each.name: each.example for each in self.parameters}

    @property
    def template(self) -> str:
        return template_of(self.sentence, [(*span, name) for name, span in self.spans.items()])

    def _is_free(self, span: Span) -> bool:
        return all(span[1] <= each.span[0] or span[0] >= each.span[1] for each in self._claims)

    def _find(self, text: str, *, in_any_spelling: bool = False) -> Span | None:
        """Returns a free stretch that says the text: a quoted one, or else one in the same case, or else the last."""
        if not re.search(r"\w", text):
            return None
        exact = r"\s+".join(map(re.escape, text.split()))
        for pattern in [exact, loosely(text)] if in_any_spelling else [exact]:
            found = [each.span() for each in re.finditer(whole(pattern), self.sentence, re.IGNORECASE)]
            cut = [s for s in found if any(a <= s[0] and s[1] <= b and (a, b) != s for a, b in self._quoted)]
            if free := [span for span in found if self._is_free(span) and span not in cut]:
                same = [span for span in free if span in self._quoted or self.sentence[slice(*span)] == text]
                return max(same, key=lambda span: (span in self._quoted, -span[0])) if same else free[-1]
        return None

    def _choose_name(self, label: str, span: Span) -> str:
        nearest = re.findall(r"[^\W\d]+", self.sentence[: span[0]])[-1:]
        leading = [each for each in nearest if each.islower() and len(each) > 2 and each not in FILLERS]
        words = re.findall(r"[^\W\d_]+", label.lower())
        if not words or len(words) > 2:  # a prompt such as "Leave a comment"
            words = leading or ["text" if label else "name"]
        stem = "_".join(words)[:30]
        return next(name for n in range(1, 999) if (name := stem if n == 1 else f"{stem}_{n}") not in self.values)

    def _claim(self, span: Span, kind: str, label: str = "", choices: Sequence[str] = ()) -> str:
        fields = {"name": self._choose_name(label, span), "kind": kind, "example": self.sentence[slice(*span)]}
        offered = [each for each in dict.fromkeys(map(tidy, choices)) if re.search(r"\w", each)][:_MAX_CHOICES]
        parameter = Parameter.model_validate({**fields, "label": label.rstrip(":* "), "choices": offered})
        self._claims.append(_Claim(span, parameter))
        return parameter.name

    def keep_only(self, names: Collection[str]) -> None:
        self._claims = [each for each in self._claims if each.parameter.name in names]

    def known(self, text: str) -> str | None:
        """Returns the name of the parameter that the text spells."""
        return next((n for n, v in self.values.items() if re.fullmatch(loosely(v), text.strip(), re.I)), None)

    def _stands_out(self, span: Span, text: str) -> bool:
        """Tells a name from an ordinary word of the sentence: it is quoted, has a digit, or keeps the page's case."""
        said = self.sentence[slice(*span)]
        return span in self._quoted or bool(re.search(r"\d", said)) or (span[0] > 0 and said == text)

    def _part_of(self, text: str) -> Span | None:
        """Returns a stretch of the sentence that is a telling part of the text."""
        for span in self._quoted:
            if self._is_free(span) and shows(text, self.sentence[slice(*span)]):
                return span
        ours, theirs = ([*re.finditer(r"\w+", each)] for each in (self.sentence, text))
        said_words, page_words = ([each[0].casefold() for each in side] for side in (ours, theirs))
        start, _, size = SequenceMatcher(None, said_words, page_words, autojunk=False).find_longest_match()
        span = (ours[start].start(), ours[start + size - 1].end()) if size else (0, 0)
        said = self.sentence[slice(*span)]
        is_most = len(said) > 2 and 2 * len(fold(said)) > len(fold(text))
        is_name = span[0] > 0 and said in text and bool(re.search(r"\d", said) or (said[:1].isupper() and size > 1))
        return span if size and self._is_free(span) and (is_most or is_name) else None

    def _claim_typed(self, move: Move, text: str, later: Sequence[Move]) -> None:
        label = move.element.label if move.element else ""
        if move.element and (move.element.action.startswith("get") or label == move.element.key):
            label = ""  # a search box, or a field's internal name, does not say what the value is
        if span := self._find(text, in_any_spelling=True):
            rows = (s for each in later[:_SEARCH_REACH] for s in self._rows_of(each))
            wider = next((s for s, _ in rows if s[0] <= span[0] and span[1] <= s[1] and s != span), None)
            others = [each.call.message for each in later if each.call.name == "write"]
            if not wider or any(shows(self.sentence[slice(*wider)], each) for each in others if each.strip()):
                self._claim(span, "text", label)
        elif self.known(text):
            return
        elif (date := date_in(self.sentence, text)) and self._is_free(date[0]):
            self.dates[text] = self._claim(date[0], "text", label), date[1]
        else:
            while span := self._part_of(text):
                self._claim(span, "text", label)

    def _is_choice(self, element: Element, page: Page, span: Span) -> bool:
        """Tells whether a clicked word is a value, which mostly takes peers: "Add" in "Add a page" has none."""
        peers = [each for each in page.peers(element) if each.label != element.label]
        if element.role in CHOICE_ROLES or page.is_within(element.node, r"\[(listbox|option)\]"):
            return True
        if element.role == "checkbox":
            return span in self._quoted or any(each.key == element.key for each in peers)
        is_listed = bool(peers) or page.is_within(element.node, ROW_MARKUP) or not page.is_outlined
        if span in self._quoted:
            return is_listed or element.role == "link"
        is_record = element.role == "link" and not page.is_within(element.node, _MENU_MARKUP)
        if element.form is not None or (element.role in ("tab", "menuitem") and len(peers) < 2):
            return False
        is_name = is_record or not element.label.islower() or bool(re.search(r"\d", element.label))
        return is_listed and is_name and self._stands_out(span, element.label)

    def _rows_of(self, move: Move) -> Iterator[tuple[Span, list[str]]]:
        """Yields the stretches that name the clicked element or its row, with what the other rows said there."""
        element, page = move.element, move.before
        if element is None or move.call.name not in ("click", "hover", "drag", "write", "select"):
            return
        is_pressed, peers = move.call.name not in ("write", "select"), page.peers(element)
        label = re.sub(r"\s*\(\d+\)$", "", element.label)
        is_twin = any(each.label == element.label for each in peers)
        if is_pressed and not is_twin:
            span = self._find(label, in_any_spelling=" " not in label)
            if span and self._is_choice(element, page, span):
                yield span, [each.label for each in (element, *peers)]
                return
        scope = scope_of(element, page)
        is_row = bool(scope) and (bool(peers) or is_marked_row(scope[-1], page))
        controls = {fold(each.label) for each in page.elements if each.role != "link" or each is element}
        counts = [fold(text) for text in page.cells.values()]
        texts = [page.cells[node] for _, node in cells_in(scope, page)] if is_row and (is_pressed or is_twin) else []
        texts = [each for each in texts if fold(each) not in controls]
        has_row = any(self.known(each) for each in (label, *texts))
        for text in sorted(texts, key=len, reverse=True):
            # An ordinary word that other rows have too is their status or their kind.
            is_word = text.isalpha() and text.islower()
            is_common = is_twin and counts.count(fold(text)) > (1 if is_word else max(len(peers), 2))
            span = None if is_common else self._find(text)
            is_name = span is not None and (self._stands_out(span, text) or " " in text)
            if span and is_name and (not has_row or span in self._quoted or not text.islower()):
                has_row = True
                yield span, []
        if has_row:
            return
        for text in [*texts, label] if is_row and is_pressed else texts:
            span = self._part_of(text)
            if span and (self._stands_out(span, text) or (span[0] > 0 and text.count(" ") > 3)):
                yield span, []
                return

    def _claim_address(self, url: str, page: Page) -> None:
        """Takes the parts of an address that name what the page is about, and not the site's own route words."""
        parts = urlsplit(url)
        values = [each.partition("=")[2] for each in parts.query.split("&")]
        for part in map(readable_address, [*parts.path.split("/"), *values, *parts.fragment.split("/")]):
            for piece in dict.fromkeys([part, *part.split(":")]):
                if (span := self._find(piece, in_any_spelling=True)) and span[0] > 0:
                    said = self.sentence[slice(*span)]
                    is_title = any(shows(each, said) for each in page.headings)
                    is_name = not said.islower() or not said.isalpha() or piece in values
                    if span in self._quoted or re.search(r"\d", said) or (is_title and is_name):
                        self._claim(span, "address")

    def find_parameters(self, moves: Sequence[Move]) -> None:
        """Claims the values that the moves used. Typed ones come first, since a row may join several of them."""
        for index, move in enumerate(moves):
            if move.call.name == "write":
                for text in filter(None, (move.call.passage, move.call.message)):
                    self._claim_typed(move, text.strip(), moves[index + 1 :])
            elif move.call.name == "dialog" and move.call.text:
                self._claim_typed(move, move.call.text.strip(), ())
            elif move.call.name == "select" and move.element:
                option = re.sub(r"\s*\(.*\)$", "", move.call.option)
                if span := self._find(move.call.option) or self._find(option):
                    self._claim(span, "option", move.element.label, move.element.options)
        for move in moves:
            if move.call.name == "goto_url":
                self._claim_address(move.call.url, move.after)
            for span, choices in [*self._rows_of(move)]:
                if self._is_free(span) and not self.known(self.sentence[slice(*span)]):
                    is_option = move.element is not None and move.element.role in (*CHOICE_ROLES, "checkbox")
                    self._claim(span, "option" if is_option and choices else "row", choices=choices)
        if moves and moves[0].call.name != "goto_url":
            self._claim_address(moves[0].before.url, moves[0].before)

    def find_row_of_answer(self, scope: Sequence[int], answer: str, page: Page) -> None:
        for _, node in cells_in(scope, page):
            text = page.cells[node]
            span = None if fold(text) == fold(answer) or self.known(text) else self._find(text)
            if span and self._stands_out(span, text) and page.tag(node) not in ("th", "dt", "label"):
                self._claim(span, "row")
                return
