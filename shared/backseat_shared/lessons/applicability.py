"""What one lesson asks for, and whether it asks for it of this task on this page."""

import re
from collections.abc import Iterator

from backseat_shared.lessons.copying import afresh, copies_in
from backseat_shared.lessons.grounding import (
    CHOICE_ROLES,
    gist,
    is_gone,
    moved,
    peers_of,
    picked_by,
    spoken,
)
from backseat_shared.lessons.similarity import VERBS, meaning, pages_alike, same_kind
from backseat_shared.lessons.tokens import contains
from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.calls import Call, Click, Select, Write, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.tables import Lesson
from backseat_shared.text.english import CONDITION, NEGATION
from backseat_shared.text.mentions import mentions, quotations
from backseat_shared.text.terms import terms_of

PRESSED_ROLES = ("button", "link", "menuitem", "tab")


def _plainly_asked(remark: str, page: Observation) -> Iterator[Call]:
    texts, buttons = quotations(remark), _buttons_named(page, remark)
    named = [(each, element_named(each.element, page)) for each in mentions(remark, page.elements)]
    fields = [each for _, each in named if each and "editable" in each.states and contains(remark, each.label)]
    texts = texts if len(fields) < 2 else []  # which of them is to get a quotation is not plain
    for each, element in named:
        assert element is not None
        if each.element != each.name:
            yield Select(target=each.element, option=each.name)
        elif "editable" in element.states and len(texts) == 1 and not _is_named(each.name, texts[0]):
            yield Write(target=each.name, message=texts[0])
        elif is_gone(element) or (each.role == "checkbox" and "checked" in element.states):
            continue
        elif each.role in (*CHOICE_ROLES, "checkbox") or each.name in buttons:
            yield Click(target=each.name)


def is_negative(remark: str) -> bool:
    """Tells whether an English remark forbids something. It only ever holds a step back."""
    return bool(NEGATION.search(remark))


def call_of(lesson: Lesson) -> Call | None:
    """Returns the lesson's call. For a remark that has led to none, it is the one call plainly asked for, if any."""
    if lesson.call or not lesson.remark or is_negative(lesson.remark):
        return lesson.call
    calls = [call for call in _plainly_asked(lesson.remark, lesson.page) if call not in lesson.proposed]
    return calls[0] if len(calls) == 1 and not is_secret(calls[0], lesson.page) else None


def stated_cues(lesson: Lesson) -> list[str]:
    """Returns the task's words that the lesson's remark makes a condition of, as in "if it is urgent, use air"."""
    condition = " ".join(CONDITION.findall(lesson.remark or ""))
    return sorted(meaning(condition) & meaning(lesson.task) - VERBS - terms_of(lesson.page.text))


def role_of(call: Call, page: Observation) -> str:
    element = element_named(target_of(call), page)
    return element.role if element else ""


def _is_named(name: str, words: str) -> bool:
    terms = terms_of(spoken(name))
    return bool(terms) and terms <= terms_of(words)


def _buttons_named(page: Observation, words: str) -> list[str]:
    """Returns the buttons that are quoted, or named by all of their distinctive words. A common verb names none."""
    buttons = {each.name: meaning(each.name) for each in page.elements if each.role == "button"}
    own = {
        name: terms.difference(VERBS, *(buttons[each] for each in buttons if each != name))
        for name, terms in buttons.items()
    }
    return [name for name, terms in own.items() if name in quotations(words) or (terms and terms <= meaning(words))]


def asked_for(call: Call, page: Observation, words: str) -> set[str]:
    """Returns the gists of the call's alternatives, its own choice included, that the words name."""
    if peers := peers_of(call, page):
        return {gist(each.name) for each in mentions(words, page.elements) if each.name in peers.offered}
    if role_of(call, page) == "button":
        return {*map(gist, _buttons_named(page, words))}
    target = target_of(call) or ""
    return {gist(target)} if _is_named(target, words) else set()


def _values_given(task: str) -> int:
    return len(quotations(task)) + len(re.findall(r"\d[\d.,]*", task))


def is_preference(lesson: Lesson) -> bool:
    """Tells whether the lesson shows a preference, rather than the user only doing what their task said."""
    if (call := call_of(lesson)) is None:
        return False
    if call.name == "write":
        return not any(copy.in_task for copy in copies_in(call.message, lesson.task, lesson.page))
    return gist(picked_by(call)) not in asked_for(call, lesson.page, lesson.task)


def carried(lesson: Lesson, task: str, page: Observation) -> Call | None:
    """Returns the lesson's call adapted to this task and page, or None if it cannot be made here."""
    call = call_of(lesson)
    call = call and moved(call, lesson.page, page)
    if call is None or call.name != "write":
        return call
    message = afresh(call.message, lesson.task, lesson.page, task, page)
    return None if message is None else call.model_copy(update={"message": message})


def _was_second_best(lesson: Lesson, taught: Call, call: Call, page: Observation) -> bool:
    """Tells whether an option that was unavailable then is available now, so that the user may want that one."""
    then, now = peers_of(taught, lesson.page), peers_of(call, page)
    return bool(then and now and {*map(gist, then.gone)} & {*map(gist, now.offered)})


def has_cue(lesson: Lesson, task: str) -> bool:
    return not lesson.cues or bool(meaning(task) & {*lesson.cues})


def concerns(lesson: Lesson, task: str, page: Observation) -> bool:
    """Tells whether the lesson is about this kind of task, by the table of verbs. Only for rule-made training data."""
    return has_cue(lesson, task) and same_kind(lesson.task, lesson.page, task, page)


def wanted(lesson: Lesson, task: str, page: Observation, remarks: str = "") -> Call | None:
    """Returns the lesson's call if the lesson holds here. What this task and its remarks say outranks it."""
    taught, call = call_of(lesson), carried(lesson, task, page)
    if taught is None or call is None or not concerns(lesson, task, page) or not pages_alike(lesson.page, page):
        return None
    return call if is_left_open(lesson, call, task, page, remarks) else None


def is_left_open(lesson: Lesson, call: Call, task: str, page: Observation, remarks: str = "") -> bool:
    """Tells whether the user has the same choice as then, and has not made it in the task or its remarks."""
    taught = call_of(lesson)
    if taught is None or _was_second_best(lesson, taught, call, page):
        return False
    own, then = gist(picked_by(call)), asked_for(taught, lesson.page, lesson.task)
    now = asked_for(call, page, f"{task}\n{remarks}")
    if call.name == "write":
        has_its_own = now - then or _values_given(task) > _values_given(lesson.task)
        return not (has_its_own and is_preference(lesson))
    if own in then:
        return own in now
    if role_of(call, page) not in (*CHOICE_ROLES, *PRESSED_ROLES, "select") and own in now:
        return False  # a box that the task speaks of, for or against
    return not now - then - {own}
