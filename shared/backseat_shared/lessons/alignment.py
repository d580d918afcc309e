"""Lines a task up with a lesson's task, to see whether they differ only in their values, and which those are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from backseat_shared.lessons.grounding import peers_of, picked_by, spoken
from backseat_shared.lessons.rows import is_row
from backseat_shared.lessons.tokens import Token, places_of, tokens_of, words_in
from backseat_shared.protocol.calls import target_of
from backseat_shared.protocol.observation import Observation
from backseat_shared.tables import Lesson

EXTRA_WORDS = 2
"""By how much an unquoted value may outgrow the old one. A longer one may have swallowed a condition."""
MAX_TOKENS = 200


class _Kind(IntEnum):
    """Why a word of the old task may be a value. The higher outranks the lower."""

    NONE = 0
    CLICKED = 1  # it names a link, which may be a record or a deed
    SUBJECT = 2  # the page was about it
    PICKED = 3  # it names an option or a row, or the agent put it into a field
    TYPED = 4  # by the user
    CODE = 5
    QUOTED = 6


@dataclass(frozen=True)
class Alignment:
    values: dict[str, str]
    """The new value for each old one, whose key is casefolded. A value without a clear counterpart is missing."""
    is_same_job: bool
    """The wording alone shows that both tasks are the same job. False leaves the question open."""
    restated: str
    """The lesson's task, about this page's subject. A model that compares the two is then not misled by that."""


def _subject_words(page: Observation) -> set[str]:
    """Returns the words that a page shows, without those of its controls."""
    controls = {word for each in page.elements for word in words_in(each.name)}
    return {*words_in(page.title)} | {*words_in(page.text)} - controls


def _typed_or_chosen(lesson: Lesson, episode: Sequence[Lesson]) -> Iterator[tuple[str, _Kind]]:
    """Yields each text that was typed or chosen in the lesson's episode."""
    rewritten = {target_of(each.call) for each in episode if each.call}
    for each in episode:
        standing = [call for call in each.proposed if call.name != "click" and target_of(call) not in rewritten]
        for call in filter(None, [each.call, *standing]):
            if call.name == "write":
                yield call.message, _Kind.TYPED if call == each.call else _Kind.PICKED
            elif peers := peers_of(call, each.page):
                yield from ((spoken(option), _Kind.PICKED) for option in [*peers.offered, *peers.gone])
            elif is_row(call, each.page):
                name = picked_by(call)
                yield from ((part, _Kind.PICKED) for part in (name, *re.findall(r"\(([^()]+)\)", name)))
            elif call.name == "click":
                yield picked_by(call), _Kind.CLICKED
    yield from ((each.value, _Kind.PICKED) for each in lesson.page.elements if each.value and "editable" in each.states)


def _classify_tokens(tokens: Sequence[Token], lesson: Lesson, episode: Sequence[Lesson]) -> list[_Kind]:
    subjects, words = _subject_words(lesson.page), [each.word for each in tokens]
    kinds = [_Kind.SUBJECT if word in subjects else _Kind.NONE for word in words]
    for text, kind in _typed_or_chosen(lesson, episode):
        for place in places_of(words_in(text), words):
            kinds[place] = max(kinds[place], kind)
    if kinds[0] != _Kind.TYPED:
        kinds[0] = _Kind.NONE  # so often the deed itself, which a page shows and offers too
    for place, token in enumerate(tokens):
        if token.is_quoted or token.is_code:
            kinds[place] = _Kind.QUOTED if token.is_quoted else _Kind.CODE
    return kinds


def _group_tokens(tokens: Sequence[Token], kinds: Sequence[_Kind]) -> Iterator[tuple[_Kind, list[Token]]]:
    for kind, run in groupby(zip(tokens, kinds, strict=True), key=lambda pair: pair[1]):
        members = [token for token, _ in run]
        if kind in (_Kind.NONE, _Kind.CODE, _Kind.QUOTED):
            yield from ((kind, [token]) for token in members)
        else:
            yield kind, members


def _text(task: str, tokens: Sequence[Token]) -> str:
    return task[tokens[0].start : tokens[-1].end]


def _may_stand_for(kind: _Kind, old: Sequence[Token], new: Sequence[Token], then: set[str], now: set[str]) -> bool:
    """Tells whether the new tokens can take the place of the old. `then` and `now` are the pages' subject words."""
    was, words = [each.word for each in old], [each.word for each in new]
    if was == words or kind == _Kind.NONE:
        return was == words
    if len(new) == 1 and new[0].is_quoted:
        return True
    if kind in (_Kind.CODE, _Kind.QUOTED):
        return len(new) == 1 and new[0].is_code
    if sum(each.is_mark or each.is_quoted for each in new) > sum(each.is_mark for each in old):
        return False
    if kind == _Kind.SUBJECT:
        return {*words} <= now and not ({*words} - {*was}) & then and not ({*was} - {*words}) & now
    return True


def _sole_counterparts(old: Iterable[Token], new: Iterable[Token]) -> dict[str, str]:
    """Pairs the values of two differently worded tasks. Only a sole quotation, or a sole code, can be paired."""
    mine, theirs, values = [*old], [*new], {}
    for is_quoted in (True, False):
        was, now = ([t for t in each if (t.is_quoted if is_quoted else t.is_code)] for each in (mine, theirs))
        if len(was) == len(now) == 1:
            values[was[0].word] = now[0].text
    return values


def _sole_run(tokens: Sequence[Token], words: set[str]) -> list[Token]:
    """Returns the one stretch of the task, past its first word, that consists of these words. Empty if not one."""
    runs = [[*run] for is_in, run in groupby(tokens[1:], key=lambda token: token.word in words) if is_in]
    return runs[0] if len(runs) == 1 else []


def align(lesson: Lesson, episode: Sequence[Lesson], task: str, page: Observation) -> Alignment:
    """Compares the task with the lesson's. `episode` is all the lessons that came from the same one."""
    old, new = tokens_of(lesson.task), tokens_of(task)
    if not old or max(len(old), len(new)) > MAX_TOKENS:
        return Alignment({}, lesson.task == task, lesson.task)
    then, now = _subject_words(lesson.page), _subject_words(page)
    pieces = [*_group_tokens(old, _classify_tokens(old, lesson, episode))]

    # For each number of the new task's tokens that the pieces so far can cover, up to two ways of doing so.
    ways: dict[int, list[tuple[Sequence[Token], ...]]] = {0: [()]}
    for kind, members in pieces:
        earlier, ways = ways, {}
        for start, found in earlier.items():
            for end in range(start + 1, min(start + len(members) + EXTRA_WORDS, len(new)) + 1):
                if _may_stand_for(kind, members, new[start:end], then, now):
                    ways[end] = [*ways.get(end, []), *((*way, new[start:end]) for way in found)][:2]
    if not (complete := ways.get(len(new))):
        was, subject = _sole_run(old, then - now), _sole_run(new, now - then)
        restated = lesson.task
        if was and subject:
            restated = lesson.task[: was[0].start] + _text(task, subject) + lesson.task[was[-1].end :]
        return Alignment(_sole_counterparts(old, new), is_same_job=False, restated=restated)

    is_identical = [each.word for each in old] == [each.word for each in new]
    way = [members for _, members in pieces] if is_identical else complete[0]
    pairs = [
        (kind, _text(lesson.task, members).casefold(), _text(lesson.task if is_identical else task, fresh))
        for (kind, members), fresh in zip(pieces, way, strict=True)
        if kind != _Kind.NONE
    ]
    is_sure = all(kind != _Kind.CLICKED or was == fresh.casefold() for kind, was, fresh in pairs)
    has_own_words = any(kind == _Kind.NONE and not members[0].is_mark for kind, members in pieces)
    is_clear = is_identical or len(complete) == 1
    values = {was: fresh for _, was, fresh in pairs if is_clear and all(fresh == b for _, a, b in pairs if a == was)}
    return Alignment(values, is_identical or (is_sure and has_own_words), lesson.task)
