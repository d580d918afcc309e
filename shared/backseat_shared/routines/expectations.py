"""What a step is expected to lead to, and which record a page is about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal

from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Element
from backseat_shared.routines.page import Page, fold
from backseat_shared.routines.patterns import (
    MIN_TELLING,
    loosely,
    readable_address,
    shape_of,
    shows,
    templated,
    templated_address,
    tokens_of,
    whole,
)
from backseat_shared.routines.routine import Evidence, Expectation, Values
from backseat_shared.routines.templates import fill, literal, names_in, parts_of, slot

_Source = Literal["heading", "address", "field", "text"]

_PER_GROUP, _FEATURE_LENGTH = 30, 80
_GROUP_WEIGHT = {"at": 3, "control": 3, "markup": 3, "text": 2}
"""A group of features counts for this much, or for as many as it has. Texts are mostly a record's own."""
_EVIDENCE_WEIGHT = 3
"""The weight of a value that came or went as expected, and of a request that was sent."""
_MET_AT, _SURELY_AT = 0.5, 0.75
_SHOWN_WORDS = 5
"""Pages cut a long value short, so only its beginning is looked for."""
_PART_ENDS = "\n&#?"
_ERROR_MARKUP = re.compile(r"(?:^|[-_])(?:errors?|invalid|danger|negative|fail(?:ed|ure)?)(?:$|[-_]|list|note|box)")
_WARNING_MARKUP = re.compile(r"(?:^|[-_])warn(?:ing)?(?:$|[-_]|box)")
_MESSAGE_MARKUP = re.compile(r"alert|flash|message|msg|noti[cf]|toast|callout|snackbar")
"""Finds the markup of a message. A warning counts only there, since a badge in a list may have its colour too."""


def _features(page: Page, values: Values) -> list[str]:
    def plain(text: str) -> str:
        return re.sub(r"\w*\d\w*", "#", templated(text, values).casefold())

    features = [f"at:{shape_of(templated_address(page.url, values))}"]
    features += [f"control:{e.role} {plain(e.label)}" for e in page.elements if len(e.label) <= _FEATURE_LENGTH]
    for node in page.nodes:
        if page.tag(node):
            marks = filter(None, (page.id(node), *page.classes(node)))
            features += [f"markup:{re.sub(r'[0-9]+', '', mark)}" for mark in marks]
        elif len(text := page.text(node)) <= _FEATURE_LENGTH:
            features.append(f"text:{plain(text)}")
    # Values are compared as slots, which must outlast the renaming and binding of templates.
    return [*dict.fromkeys(re.sub(r"\{[^{}]*\}|[{}]", "*", each) for each in features)]


def _by_group(features: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for feature in features:
        groups.setdefault(feature.partition(":")[0], []).append(feature)
    return groups


def _sample(features: Iterable[str]) -> list[str]:
    return [each for group in _by_group(features).values() for each in group[:_PER_GROUP]]


def _complaints(page: Page) -> dict[str, str]:
    """Returns the texts that the page's own markup calls errors or warnings, by that markup. A red button is none."""
    controls = {each.node for each in page.elements}
    found: dict[str, str] = {}
    for node in page.nodes:
        marks = [each for each in page.classes(node) if _ERROR_MARKUP.search(each.lower())]
        if warnings := [each for each in page.classes(node) if _WARNING_MARKUP.search(each.lower())]:
            is_message = _MESSAGE_MARKUP.search(f"{page.selector(node)} {page.selector(page.parent(node))}".lower())
            marks += warnings if is_message else []
        if marks and page.text(node) and controls.isdisjoint(page.lineage(node)):
            found.setdefault(marks[0], page.text(node)[:200])
    return found


def new_complaint(before: Page, page: Page, expected: Iterable[str] = ()) -> str | None:
    """Returns a text that the page marks up as an error, in any language, with markup that it did not have before."""
    known = {*expected, *_complaints(before)}
    return next((text for mark, text in _complaints(page).items() if mark not in known), None)


def _is_shown(value: str, page: Page) -> bool:
    beginning = " ".join(value.split()[:_SHOWN_WORDS])
    texts = (page.text(root) for root in page.children(-1))
    return any(shows(text, beginning) for text in (*texts, *page.cells.values(), page.observation.title))


def _count_cells(value: str, page: Page) -> int:
    return sum(fold(text) == fold(value) for text in page.cells.values())


def expect(before: Page, after: Page, values: Values, used: Values) -> Expectation:
    """Returns what a step is expected to lead to. `used` are the values that the steps so far have typed or picked."""
    address = templated_address(after.url, values)
    if after.observation.dialog or not after.elements:
        return Expectation(address=address)
    old, new = _features(before, values), _features(after, values)
    if not (before.is_outlined and after.is_outlined):  # only what is in view was stored, and no markup
        old, new = ([each for each in side if not each.startswith("text:")] for side in (old, new))
    was, now, in_old, in_new = before.observation, after.observation, {*old}, {*new}
    telling = {name: value for name, value in used.items() if len(value) >= MIN_TELLING}
    hidden = [name for name, value in telling.items() if _count_cells(value, before) and not _count_cells(value, after)]
    # A list that is loaded again may gain a query, such as its page's size.
    stayed = len({shape_of(each.partition("?")[0]) for each in (templated_address(before.url, values), address)}) == 1
    return Expectation(
        address=address,
        gained=_sample(each for each in new if each not in in_old),
        lost=_sample(each for each in old if each not in in_new),
        shows=[slot(name) for name, value in telling.items() if _count_cells(value, after)],
        hides=[slot(name) for name in hidden if stayed and after.is_outlined],
        complaints=[*_complaints(after)],
        sent=now.sent_at > was.sent_at and now.rejected_at <= was.rejected_at,
    )


def _resemblance(expected: Expectation, values: Values, page: Page) -> list[tuple[float, float]]:
    """Returns a weight and a share for each group of the features that were to come or to go."""
    present = {*_features(page, values)}
    shares = []
    for features, wanted in ((expected.gained, True), (expected.lost, False)):
        for name, group in _by_group(features).items():
            weight = _GROUP_WEIGHT.get(name, 1) if name == "at" else min(len(group), _GROUP_WEIGHT.get(name, 1))
            share = sum((each in present) == wanted for each in group) / len(group)
            # That something has gone says less than that something has come: any other page would do.
            shares.append((weight if wanted else weight / 2, share))
    return shares


def _mean(shares: Sequence[tuple[float, float]]) -> float:
    total = sum(weight for weight, _ in shares)
    return sum(weight * share for weight, share in shares) / total if total else 1


def looks_as_expected(expected: Expectation, values: Values, page: Page) -> bool:
    return _mean(_resemblance(expected, values, page)) >= _MET_AT


def unmet(expected: Expectation, each_values: Sequence[Values], before: Page, page: Page) -> str | None:
    """Says how the page after a step that writes differs from the expected one. There are values for each item."""
    was, now = before.observation, page.observation
    if now.dialog:
        return None if not expected.gained else f"the page asks: {now.dialog.message[:200]}"
    if complaint := new_complaint(before, page, expected.complaints):
        return f"the page says: {complaint}"
    if expected.sent and now.rejected_at > was.sent_at and now.rejected_at >= now.sent_at:
        return "the site answered with an error"
    shares = _resemblance(expected, each_values[0], page)
    # A list that a form leads to may have the record on another of its pages.
    has_arrived = any(each.startswith("at:") for each in expected.gained) and _mean(shares) >= _SURELY_AT
    for values in each_values:
        for value in (fill(each, values) for each in expected.shows):
            if not has_arrived and not _is_shown(value, page):
                return f"the page does not show “{value}”"
        for value in (fill(each, values) for each in expected.hides):
            if _count_cells(value, page):
                return f"“{value}” is still there"
    if expected.hides:
        shares.append((_EVIDENCE_WEIGHT, 1))
    if expected.sent:
        if now.sent_at <= was.sent_at and now.text == was.text and now.url == was.url:
            return "the page did not react, and may have refused a field"
        shares.append((_EVIDENCE_WEIGHT, now.sent_at > was.sent_at))
    return None if _mean(shares) >= _MET_AT else "the page is not the one that it led to before"


def holds_value(element: Element, call: Call, checked: bool | None) -> bool | None:
    """Tells whether a field is as the call should have left it. None if that cannot be seen."""
    if checked is not None:
        return ("checked" in element.states) == checked
    if element.value is None or not (call.name == "write" or (call.name == "select" and element.options)):
        return None
    is_cut, held = element.value.endswith("…"), fold(element.value.removesuffix("…"))
    if call.name == "select":
        return fold(call.option) in map(fold, [element.value, *element.value.split(", ")])
    if call.is_edit:
        return None if is_cut else fold(call.message) in held
    # A field may set its own marks between the digits of a number.
    typed = fold(call.message)
    is_same = re.sub(r"\W", "", typed) == re.sub(r"\W", "", held) and not re.search(r"[.,]\d", typed)
    return typed == held or is_same or (is_cut and typed.startswith(held))


def _texts_of(source: _Source, page: Page) -> Iterable[str]:
    if source == "heading":
        return page.headings
    if source == "address":
        return [readable_address(re.sub(r"^\w+://[^/]*", "", page.url))]
    if source == "field":
        return [each.value for each in page.elements if each.value and each.role == "textbox"]
    # A list beside the record, such as of recent pages, names other records too.
    links = {page.node_of(each) for each in page.elements if each.role == "link"}
    listed = {node for link in links if link is not None and page.is_list_item(link) for node in page.below(link)}
    return [text for node, text in page.cells.items() if node not in listed]


def _sightings(name: str, values: Values, source: _Source, page: Page) -> Iterator[Evidence]:
    for text in _texts_of(source, page):
        parts = [*parts_of(templated(f"\n{text}\n", {name: values[name]}, shortest=1))]
        for (before, found, _), (after, _, _) in pairwise(parts):
            left, right = (literal("".join(each)) for each in (tokens_of(before)[-1:], tokens_of(after)[:1]))
            if found:
                yield Evidence(source=source, text=f"{left} {slot(name)} {right}")


def record_of(page: Page, values: Values) -> list[Evidence]:
    """Returns for each value the surest kind of place in which the page shows it, if it does."""
    record: list[Evidence] = []
    tiers: tuple[tuple[_Source, ...], ...] = (("heading", "address"), ("field",), ("text",))
    for name, value in values.items():
        for tier in tiers[: 3 if len(value) >= MIN_TELLING else 1]:
            if found := [each for source in tier for each in _sightings(name, values, source, page)]:
                apart = [each for each in found if not re.search(r"\w", fill(each.text, {name: ""}))]
                record += [*dict.fromkeys(apart or found)][:6]
                break
    return record


def _holds(evidence: Evidence, values: Values, page: Page) -> bool:
    pieces: list[str] = []
    for constant, name, _ in parts_of(evidence.text):
        for token in tokens_of(constant):
            if evidence.source == "address" and pieces and token in _PART_ENDS:  # a query may gain or lose parts
                pieces.append(f"[{_PART_ENDS}]")
            else:
                pieces.append(r"\w*\d\w*" if re.search(r"\d", token) else re.escape(token))
        if name:
            pieces.append(whole(f"{re.escape(values[name])}|{loosely(values[name])}"))
    pattern = re.compile("[ _]*".join(pieces), re.IGNORECASE)
    return any(pattern.search(f"\n{text}\n") for text in _texts_of(evidence.source, page))


def wrong_record(record: Sequence[Evidence], values: Values, page: Page) -> str | None:
    """Says which value the page should be about and is not."""
    for name in dict.fromkeys(name for each in record for name in names_in(each.text)):
        if not any(_holds(each, values, page) for each in record if name in names_in(each.text)):
            return f"this page is not about “{values[name]}”"
    return None
