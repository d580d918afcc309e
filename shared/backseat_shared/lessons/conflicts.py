"""Lessons that contradict one another: a change of mind, or a condition that the user never put into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from backseat_shared.lessons.applicability import PRESSED_ROLES, call_of, carried, is_preference, role_of, stated_cues
from backseat_shared.lessons.copying import copies_in
from backseat_shared.lessons.grounding import CHOICE_ROLES, gist, moved, picked_by, same_slot
from backseat_shared.lessons.similarity import VERBS, meaning, pages_alike, same_kind
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.tables import Keep, Lesson


def is_set(call: Call, page: Observation) -> bool:
    element = element_named(target_of(call), page)
    return element is not None and "checked" in element.states


@dataclass(frozen=True)
class _Outline:
    """A summary of one lesson, which spares most pairs of lessons the comparison of their pages."""

    control: str
    """The gist of its target."""
    text: str | None
    """What it types, if that is the same for every task."""
    rivals: frozenset[str] | None
    """The controls whose older lessons it could contradict, or None for any."""

    @classmethod
    def of(cls, lesson: Lesson, call: Call) -> "_Outline":
        is_fixed = call.name == "write" and not copies_in(call.message, lesson.task, lesson.page)
        is_one_of_many = role_of(call, lesson.page) in (*CHOICE_ROLES, *PRESSED_ROLES)
        control, *proposed = (gist(target_of(each) or "") for each in (call, *lesson.proposed))
        text = call.message if call.name == "write" and is_fixed else None
        return cls(control, text, None if is_one_of_many else frozenset([control, *proposed]))

    def may_agree(self, older: "_Outline", call: Call) -> bool:
        return self.control == older.control and (call.name != "write" or older.text in (None, call.message))

    def may_differ(self, older: "_Outline") -> bool:
        return self.rivals is None or older.control in self.rivals


def _presses_instead(older: Lesson, newer: Lesson, mine: Call, theirs: Call) -> bool:
    """Tells whether both pressed something in place of the same proposal, or the newer in place of the older's."""
    if not all(role_of(call, newer.page) in PRESSED_ROLES for call in (mine, theirs)):
        return False
    displaced = [[gist(picked_by(call)) for call in each.proposed[-1:]] for each in (older, newer)]
    return displaced[0] == displaced[1] or mine in newer.proposed


def _relation(older: Lesson, newer: Lesson, of_one_job: bool) -> str | None:
    """Returns `agree`, `differ`, or None if the lessons are about different things or had different choices."""
    taught, theirs = call_of(older), call_of(newer)
    if taught is None or theirs is None or taught.name != theirs.name:
        return None
    mine = carried(older, newer.task, newer.page)
    if mine is None or not moved(theirs, newer.page, older.page) or not pages_alike(older.page, newer.page):
        return None
    if not of_one_job and not same_kind(older.task, older.page, newer.task, newer.page):
        return None
    if mine == theirs:
        toggled = role_of(mine, newer.page) != "radio" and is_set(taught, older.page) != is_set(theirs, newer.page)
        return "differ" if toggled else "agree"
    left_out = theirs in newer.proposed and mine in newer.proposed
    apart = older.episode_id != newer.episode_id
    rivals = same_slot(mine, theirs, newer.page) or left_out or (apart and _presses_instead(older, newer, mine, theirs))
    return "differ" if rivals else None


def _group_into_topics(lessons: Sequence[Lesson], of_one_job: bool) -> list[list[list[Lesson]]]:
    """Groups lessons into topics. A topic has a side for each answer, and a side lists its lessons oldest first."""
    topics: list[list[list[Lesson]]] = []
    outlines: dict[str, _Outline] = {}
    for lesson in lessons:
        if (call := call_of(lesson)) is None:
            continue
        outline = outlines[lesson.id] = _Outline.of(lesson, call)
        for sides in topics:
            alike = (side for side in sides if outline.may_agree(outlines[side[-1].id], call))
            if agreeing := next((side for side in alike if _relation(side[-1], lesson, of_one_job) == "agree"), None):
                agreeing.append(lesson)
                break
            rivals = (side[-1] for side in sides if outline.may_differ(outlines[side[-1].id]))
            if any(_relation(each, lesson, of_one_job) == "differ" for each in rivals):
                sides.append([lesson])
                break
        else:
            topics.append([[lesson]])
    return topics


def _find_cues(side: Sequence[Lesson], others: Sequence[Lesson]) -> list[str]:
    """Returns the words that all of a side's tasks have, and none of the others'."""
    common = frozenset.intersection(*(meaning(each.task) for each in side))
    return sorted(common.difference(VERBS, *(meaning(each.task) for each in others)))


def _settle_topic(sides: list[list[Lesson]], of_one_job: bool) -> None:
    lessons = sorted((each for side in sides for each in side), key=lambda each: each.created_at)
    side_of = {each.id: number for number, side in enumerate(sides) for each in side}
    runs = [number for number, _ in groupby(side_of[each.id] for each in lessons)]
    for number, side in enumerate(sides):
        # One switch is a change of mind. To come back to an answer suggests that the wording decides.
        if runs.count(number) > 1 and (cues := _find_cues(side, [e for e in lessons if side_of[e.id] != number])):
            for each in side:
                each.cues = each.cues or cues
    for index, older in enumerate(lessons):
        for newer in reversed(lessons[index + 1 :]):
            both_open = not older.cues and not newer.cues
            same_case = both_open or bool({*older.cues} & meaning(newer.task))
            is_rival = side_of[older.id] != side_of[newer.id] and same_case
            if is_rival and _relation(older, newer, of_one_job) == "differ":
                older.replaced_by = newer.id
                break


def reconcile(lessons: Sequence[Lesson], *, of_one_job: bool = False) -> None:
    """Sets `replaced_by` and `cues` anew, for the lessons of one site and profile, given oldest first.

    Unless they are known to be `of_one_job`, the table of verbs guesses which are. The store has no better way.
    """
    for lesson in lessons:
        lesson.replaced_by, lesson.cues = None, stated_cues(lesson)
    preferences = [each for each in lessons if each.keep == Keep.ALWAYS and is_preference(each)]
    for sides in _group_into_topics(preferences, of_one_job):
        _settle_topic(sides, of_one_job)
