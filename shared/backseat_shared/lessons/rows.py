"""Tells the rows of a list from a page's fixed controls, and finds the row that a new task means."""

import re
from collections.abc import Mapping

from backseat_shared.lessons.grounding import element_named, moved, peers_of, picked_by
from backseat_shared.lessons.tokens import with_values, words_in
from backseat_shared.prompt.mentions import FILLERS
from backseat_shared.protocol.calls import Call, Click, target_of
from backseat_shared.protocol.observation import Element, Observation

_TWIN = re.compile(r" \(.*\)$")
"""The extension tells like-named controls apart by their row, as in "Delete (Ada Berg)"."""
_NUMBERED = re.compile(r"[^/?&=#]*\d[^/?&=#]*")


def _words(text: str) -> set[str]:
    return {*words_in(text)} - FILLERS


def _are_like_rows(one: Element, other: Element) -> bool:
    if one.name == other.name or one.role != other.role:
        return False
    if one.href and other.href and one.href != other.href:
        return _NUMBERED.sub("0", one.href) == _NUMBERED.sub("0", other.href)
    return _TWIN.sub("", one.name) == _TWIN.sub("", other.name)


def is_row(call: Call, page: Observation) -> bool:
    """Tells whether its control has twins, or links that differ only in an id."""
    element = element_named(target_of(call), page)
    if element is None or (call.name == "click" and peers_of(call, page)):
        return False
    return any(_are_like_rows(element, each) for each in page.elements)


def _folder(href: str) -> str:
    return re.sub(r"[^/=]*/?$", "", href)


def _neighbours(element: Element, page: Observation) -> set[str]:
    """Returns the links that differ from it only in their last part. They are a menu, or records without ids."""
    folder = element.href and _folder(element.href)
    return {each.name for each in page.elements if each.href and _folder(each.href) == folder}


def _rivals(element: Element, page: Observation) -> list[str]:
    like = [each for each in page.elements if each.role == element.role and each.name != element.name]
    if element.role == "button" and element.form is not None:
        like = [each for each in like if each.form == element.form or _are_like_rows(element, each)]
    return [each.name for each in like]


def _naming(name: str, rivals: list[str], task: str, role: str) -> set[str]:
    """Returns the words of the task that set the name apart from its rivals."""
    if not rivals and role in ("button", "checkbox", "switch"):
        return {word for word in _words(name) & _words(task) if re.search(r"\d", word)}
    common = set.intersection(*map(_words, rivals)) if rivals else set()
    return (_words(name) & _words(task)) - common


def _renamed(name: str, naming: set[str], names: list[str], values: Mapping[str, str], kept: set[str]) -> str | None:
    """Returns the one of `names` that has the new values where `name` had the old. `kept` is the new task's words."""
    fresh, rest = with_values(name, values)
    if (_words(rest) & naming) - kept:
        return None
    exact = [each for each in names if words_in(each) == words_in(fresh)]
    if exact or _words(rest) <= kept:
        return exact[0] if len(exact) == 1 else None
    needed = (_words(fresh) - _words(rest)) | (_words(rest) & naming)
    found = [each for each in names if needed and needed <= _words(each)]
    return found[0] if len(found) == 1 else None


def is_named(call: Call, task: str, page: Observation) -> bool:
    """Tells whether the task's own words picked out the call's row, option or control."""
    element, peers, name = element_named(target_of(call), page), peers_of(call, page), picked_by(call)
    if element is None or (call.name == "write" and not is_row(call, page)):
        return False
    rivals = [each for each in peers.offered if each != name] if peers else _rivals(element, page)
    return bool(_naming(name, rivals, task, element.role))


def retargeted(
    call: Call, old_task: str, old: Observation, task: str, page: Observation, values: Mapping[str, str]
) -> Call | None:
    """Returns the call for the row or option that this task means. None if that is not clear."""
    element, name, said = element_named(target_of(call), old), picked_by(call), _words(task)
    if element is None:
        return None
    same = moved(call, old, page)
    if call.name == "select" and is_row(call, old):
        return None
    if not is_named(call, old_task, old):
        now = same and element_named(target_of(same), page)
        if same is None or now is None or is_row(call, old) or is_row(same, page):
            return None
        others = _neighbours(now, page)
        is_another_named = any(_words(each) & said - _words(old_task) for each in others - {now.name})
        return None if is_another_named or others != _neighbours(element, old) else same

    peers = peers_of(call, old)
    if call.name == "select":
        field = moved(Click(target=call.target), old, page)
        control = field and element_named(target_of(field), page)
        names, same = control.options if control else [], same if control else None
    else:
        control = None
        like = [each for each in page.elements if each.role == element.role and "disabled" not in each.states]
        stem = _TWIN.sub("", name) if is_row(call, old) and _TWIN.search(name) and not element.href else ""
        names = [each.name for each in like if not stem or _TWIN.sub("", each.name) == stem]
    rivals = [each for each in peers.offered if each != name] if peers else _rivals(element, old)
    naming = _naming(name, rivals, old_task, element.role)
    if naming <= said and with_values(name, values)[0] == name:
        new_words = said - _words(old_task) - _words(name)
        fits = [each for each in names if naming <= _words(each)]
        is_outbid = any(_words(each) & new_words for each in (names if is_row(call, old) else fits))
        return None if is_outbid else same
    if (fresh := _renamed(name, naming, names, values, said)) is None:
        return None
    return call.model_copy(update={"target": control.name, "option": fresh} if control else {"target": fresh})
