"""Carries a call from the page and task where the user made it to another page and task."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.text.english import SOLD_OUT

CHOICE_ROLES = ("radio", "option", "menuitemradio")


def spoken(name: str) -> str:
    """Returns a control's name without the price or other detail that follows it."""
    return re.split(r"\s*[(,·$€£]|\s[-\u2013—]\s", name)[0] or name


def in_stock(name: str) -> str:
    """Returns a name without words such as "sold out"."""
    return SOLD_OUT.sub(" ", name).strip() or name


@lru_cache(maxsize=65536)
def gist(name: str) -> str:
    """Normalises a control's name, so that it is the same on two visits although its price or count has changed."""
    text = in_stock(name).casefold()
    text = re.sub(r"[$€£¥]\s?\d[\d.,]*|\d[\d.,]*\s?[$€£¥]|\(\d+\)", " ", text)
    return " ".join(re.findall(r"\w+", text)) or name


def is_gone(element: Element) -> bool:
    return "disabled" in element.states or bool(SOLD_OUT.search(element.name))


def _match_name(name: str, names: Iterable[str]) -> str | None:
    """Returns the one of `names` that is the same control or option, or None if none or several could be."""
    names = [*names]
    for key in (str, gist):
        if len(found := [each for each in names if key(each) == key(name)]) == 1:
            return found[0]
    return None


@dataclass(frozen=True)
class Peers:
    """The options among which a call chose."""

    offered: list[str]
    gone: list[str]


def peers_of(call: Call, page: Observation) -> Peers | None:
    """Returns the options among which the call picks, or None if it is no such pick."""
    element = element_named(target_of(call), page)
    if element and call.name == "select" and element.options:
        gone = [each for each in element.options if SOLD_OUT.search(each)]
        return Peers([each for each in element.options if each not in gone], gone)
    if element and call.name == "click" and element.role in CHOICE_ROLES:
        group = [each for each in page.elements if (each.role, each.group) == (element.role, element.group)]
        return Peers([e.name for e in group if not is_gone(e)], [e.name for e in group if is_gone(e)])
    return None


def picked_by(call: Call) -> str:
    """Returns the name of the option or the element that the call chose."""
    return call.option if call.name == "select" else target_of(call) or ""


def same_slot(one: Call, other: Call, page: Observation) -> bool:
    """Tells whether both calls decide the same thing on this page: one field, one box, or one group of options."""
    peers = peers_of(one, page)
    in_group = peers is not None and one.name == other.name == "click" and picked_by(other) in peers.offered
    return in_group or (target_of(one) is not None and target_of(one) == target_of(other))


def moved(call: Call, old: Observation, new: Observation) -> Call | None:
    """Returns the call with the new page's names, or None if its control or option is missing or unavailable there."""
    if (target := target_of(call)) is None:
        return call if getattr(call, "point_2d", None) is None and call.name != "write" else None
    if (before := element_named(target, old)) is None:
        return None
    now = element_named(_match_name(target, (each.name for each in new.elements if each.role == before.role)), new)
    if now is None or is_gone(now):
        return None
    changes = {"target": now.name}
    if call.name == "select" and now.options:
        option = _match_name(call.option, now.options)
        if option is None or SOLD_OUT.search(option):
            return None
        changes["option"] = option
    return call.model_copy(update=changes)
