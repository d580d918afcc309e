"""Tells the rows of a list from a page's fixed controls, and finds the row that a new task means."""

import re
from collections.abc import Mapping

from backseat_shared.lessons.grounding import gist, moved, peers_of, picked_by
from backseat_shared.lessons.tokens import with_values, words_in
from backseat_shared.protocol.calls import Call, Click, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.text.english import FILLERS

LEAST_ROWS = 3
_TWIN = re.compile(r" \(.*\)$")
"""The extension tells like-named controls apart by their row, as in "Delete (Ada Berg)"."""
_NUMBERED = re.compile(r"[^/?&=#]*\d[^/?&=#]*")


def _words(text: str) -> set[str]:
    return {*words_in(text)} - FILLERS


def _label(element: Element) -> str:
    """Returns the element's name without the suffix that tells it from its twins. Older observations lack `label`."""
    return element.label or _TWIN.sub("", element.name)


def _are_like_rows(one: Element, other: Element) -> bool:
    if one.name == other.name or one.role != other.role:
        return False
    if one.href and other.href and one.href != other.href:
        return _NUMBERED.sub("0", one.href) == _NUMBERED.sub("0", other.href)
    return _label(one) == _label(other)


def is_row(call: Call, page: Observation) -> bool:
    """Tells whether its control has twins, or links that differ only in an id."""
    element = element_named(target_of(call), page)
    if element is None or (call.name == "click" and peers_of(call, page)):
        return False
    return any(_are_like_rows(element, each) for each in page.elements)


def _folder(href: str) -> str:
    return re.sub(r"[^/=]*/?$", "", href)


def _neighbours(element: Element, page: Observation) -> dict[str, str]:
    """Returns the names of what stands in one list with it, each under a key that outlasts a changed count.

    They are a menu, or records without ids: links that differ only in their last part, or a column of loose controls.
    """
    if element.href:
        folder = _folder(element.href)
        links = [(each.href, each.name) for each in page.elements if each.href and _folder(each.href) == folder]
        return {href.removeprefix(folder): name for href, name in links}
    place = (element.role, element.box.x, None)
    column = {gist(each.name): each.name for each in page.elements if (each.role, each.box.x, each.form) == place}
    return column if element.form is None and len(column) >= LEAST_ROWS else {}


def _rivals(element: Element, page: Observation) -> list[str]:
    like = [each for each in page.elements if each.role == element.role and each.name != element.name]
    if element.role == "button" and element.form is not None:
        like = [each for each in like if each.form == element.form or _are_like_rows(element, each)]
    return [each.name for each in like]


def _match_name(name: str, naming: set[str], names: list[str], values: Mapping[str, str], kept: set[str]) -> str | None:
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


def _naming_words(call: Call, task: str, page: Observation) -> set[str]:
    """Returns the words of the task that set the call's row, option or control apart from its rivals."""
    element, peers, name = element_named(target_of(call), page), peers_of(call, page), picked_by(call)
    if element is None or (call.name == "write" and not is_row(call, page)):
        return set()
    rivals = [each for each in peers.offered if each != name] if peers else _rivals(element, page)
    shared = _words(name) & _words(task)
    if rivals:
        return shared - set.intersection(*map(_words, rivals))
    is_control = element.role in ("button", "checkbox", "switch")
    return {word for word in shared if not is_control or re.search(r"\d", word)}


def is_named(call: Call, task: str, page: Observation) -> bool:
    """Tells whether the task's own words picked out the call's row, option or control."""
    return bool(_naming_words(call, task, page))


def _move_unless_record(call: Call, old: Observation, page: Observation, new_words: set[str]) -> Call | None:
    """Carries over a call that its task did not name, unless it picked from a list that may have changed."""
    same = moved(call, old, page)
    then, now = element_named(target_of(call), old), element_named(target_of(same or call), page)
    if same is None or then is None or now is None or is_row(call, old) or is_row(same, page):
        return None
    if call.name != "click" or peers_of(call, old):
        return same
    neighbours = _neighbours(now, page)
    is_another_named = bool(now.href) and any(_words(e) & new_words for e in {*neighbours.values()} - {now.name})
    return None if is_another_named or neighbours.keys() != _neighbours(then, old).keys() else same


def _names_to_pick_from(call: Call, element: Element, old: Observation, page: Observation) -> list[str]:
    if call.name == "select":
        control = moved(Click(target=call.target), old, page)
        found = element_named(target_of(control or call), page)
        return found.options if found else []
    like = [each for each in page.elements if each.role == element.role and "disabled" not in each.states]
    is_twin = is_row(call, old) and not element.href
    return [each.name for each in like if not is_twin or _label(each) == _label(element)]


def retargeted(
    call: Call, old_task: str, old: Observation, task: str, page: Observation, values: Mapping[str, str]
) -> Call | None:
    """Returns the call for the row or option that this task means. None if that is not clear."""
    element, name, said = element_named(target_of(call), old), picked_by(call), _words(task)
    if element is None or (call.name == "select" and is_row(call, old)):
        return None
    naming, new_words = _naming_words(call, old_task, old), said - _words(old_task) - _words(name)
    if not naming:
        return _move_unless_record(call, old, page, new_words)
    names = _names_to_pick_from(call, element, old, page)
    if naming <= said and with_values(name, values)[0] == name:
        rivals = names if is_row(call, old) else [each for each in names if naming <= _words(each)]
        return None if any(_words(each) & new_words for each in rivals) else moved(call, old, page)
    fresh = _match_name(name, naming, names, values, said)
    if fresh is None or call.name != "select":
        return call.model_copy(update={"target": fresh}) if fresh else None
    control = moved(Click(target=call.target), old, page)
    return call.model_copy(update={"target": target_of(control or call), "option": fresh})
