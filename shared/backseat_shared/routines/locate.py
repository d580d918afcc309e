"""Describes an element by many properties, and finds it again by their weighted similarity.

This follows Similo (Nass et al., 2023), with two departures. A value of the task must match exactly, and two like
candidates are a stop, where Similo takes the better.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from rapidfuzz import fuzz

from backseat_shared.protocol.observation import Element, Observation
from backseat_shared.routines.page import Page, fold
from backseat_shared.routines.patterns import fits, readable_address, templated, templated_address
from backseat_shared.routines.routine import Description, Row, Values
from backseat_shared.routines.rows import MARGIN, Missing, in_row
from backseat_shared.routines.templates import fill, literal, names_in

_WEIGHTS = {
    "label": 3,
    "id": 2,
    "field": 2,
    "href": 2,
    "path": 1.5,
    "classes": 1,
    "hint": 0.7,
    "near": 0.7,
    "form": 0.7,
    "tag": 0.5,
}
_SAME_LABEL_AT, _RENAMED_AT, _RIVAL_AT = 0.45, 0.62, 0.4
"""The least similarity of a control with the same label; of a renamed one, without its label; and of a like one."""
_MAX_OTHERS, _NEAR_LENGTH = 40, 60
_KINS = (("button", "link", "menuitem", "tab", "menu"), ("textbox", "combobox"), ("checkbox", "switch"))
CHOICE_ROLES = ("radio", "option", "menuitemradio", "menuitemcheckbox", "treeitem")


@dataclass(frozen=True)
class Found:
    element: Element
    is_renamed: bool = False


@lru_cache(maxsize=16384)
def gist_of(label: str) -> str:
    """Returns a label without its counts, its shortcut and its marks, unless that is all that it has."""
    plain = re.sub(r"\[[^\]]{1,16}\]$", "", label.casefold())
    return " ".join(re.findall(r"[^\W\d_]+", plain)) or fold(label)


def _are_kin(role: str, other: str) -> bool:
    return role == other or any(role in kin and other in kin for kin in _KINS)


def _overlap(one: Sequence[str], other: Sequence[str]) -> float:
    return len({*one} & {*other}) / max(len({*one} | {*other}), 1)


def path_similarity(path: str, other: str) -> float:
    """Compares level by level, and as a whole, which forgives an added wrapper."""
    levels, others = ([re.findall(r"[#.\[]?[^#.\[]+", each) for each in text.split()] for text in (path, other))
    aligned = [_overlap(a, b) for a, b in zip_longest(levels, others, fillvalue=())]
    whole = _overlap([part for each in levels for part in each], [part for each in others for part in each])
    return max(sum(aligned) / max(len(aligned), 1), whole)


def _without_numbers(texts: Sequence[str]) -> list[str]:
    return [re.sub(r"\d+", "", each) for each in texts]


def _properties(element: Element, page: Page) -> dict[str, str]:
    found = {
        "label": element.label or element.name,
        "field": element.key,
        "hint": element.hint,
        "href": element.href or "",
        "form": element.action,
    }
    node = page.node_of(element)
    if node is not None and page.is_outlined:
        before = page.text_before(node)
        found |= {
            "tag": page.tag(node),
            "id": page.id(node),
            "classes": " ".join(page.classes(node)),
            "path": page.path(page.parent(node)),
            "near": "" if before is None else page.text(before)[-_NEAR_LENGTH:],
        }
    # A link to the page itself, such as "#", says nothing of the link.
    if found["href"].partition("#")[0] == page.url.partition("#")[0] and not found["href"].partition("#")[2]:
        found["href"] = ""
    return found


def _compare(name: str, template: str, values: Values, text: str) -> float:
    if name == "path":
        return path_similarity(template, text)
    if name == "classes":
        return _overlap(_without_numbers(template.split()), _without_numbers(text.split()))
    if name == "tag":
        return float(template == text)
    text, wanted = readable_address(text) if name in ("href", "form") else text, fill(template, values)
    if fold(wanted) == fold(text) or (name == "label" and not names_in(template) and gist_of(wanted) == gist_of(text)):
        return 1.0
    if name in ("id", "field"):
        return 0.7 * (_without_numbers([wanted]) == _without_numbers([text]) or fits(template, values, text))
    if name in ("href", "form"):
        wanted, text = (re.sub(r".*?://[^/]*", "", each, count=1) for each in (wanted, text))
        return 0.9 if fits(re.sub(r".*?://[^/]*", "", template, count=1), values, text) else _nearly(wanted, text)
    return _nearly(wanted, text)


def _nearly(one: str, other: str) -> float:
    return 0.7 * (fuzz.ratio(one.casefold(), other.casefold()) / 100) ** 2


def _similarities(description: Description, values: Values, element: Element, page: Page) -> dict[str, float]:
    """Scores the element's likeness to the description in each property that both of them know."""
    own = _properties(element, page)
    if not page.is_outlined:
        own = {name: own[name] for name in ("label", "href")}
    known = ((name, getattr(description, name)) for name in own)
    return {name: _compare(name, template, values, own[name]) for name, template in known if template}


def _weighted(similarities: dict[str, float], *without: str) -> float:
    weights = {name: _WEIGHTS[name] for name in similarities if name not in without}
    return sum(weight * similarities[name] for name, weight in weights.items()) / (sum(weights.values()) or 1)


def _likeness(description: Description, values: Values, element: Element, page: Page) -> float:
    """Scores how like the described element this one is, apart from its label."""
    return _weighted(_similarities(description, values, element, page), "label")


def describe(element: Element, page: Page, values: Values, row: Row | None = None) -> Description:
    own = _properties(element, page)
    plain = {name: own.pop(name, "") for name in ("tag", "classes", "path")}
    addresses = {name: templated_address(own.pop(name), values) for name in ("href", "form")}
    texts = {name: templated(text, values) for name, text in own.items() if name not in ("label", "field")}
    label, field = literal(own["label"]), literal(own["field"])
    description = Description(role=element.role, label=label, field=field, row=row, **plain, **addresses, **texts)
    twins = [each for each in page.elements if (each.role, each.label) == (element.role, element.label)]
    others = [each.label for each in rivals_of(description, values, page) if each is not element]
    return description.model_copy(update={"others": [*dict.fromkeys(others)], "place": twins.index(element)})


def rivals_of(description: Description, values: Values, page: Page) -> list[Element]:
    """Returns the elements that could be taken for the described one under another label, likeliest first."""
    kin = [each for each in page.elements if _are_kin(each.role, description.role)]
    scores = [_likeness(description, values, each, page) for each in kin]
    ranked = sorted(zip(scores, kin, strict=True), key=lambda pair: -pair[0])
    return [each for score, each in ranked if score >= _RIVAL_AT][:_MAX_OTHERS]


def _may_be_renamed(description: Description, element: Element, similar: dict[str, float]) -> bool:
    """Tells whether the element may be the described one, renamed. A known other is not: Reopen is no renamed Close."""
    if gist_of(element.label) in {*map(gist_of, description.others)} or _weighted(similar, "label") < _RENAMED_AT:
        return False
    if description.role in (*CHOICE_ROLES, "checkbox"):
        return similar.get("id") == 1 and not re.search(r"\d", description.id)
    if "href" in similar:  # with another number in it, it leads to another record
        return similar["href"] == 1 or (similar["href"] >= 0.9 and not _is_one_of_many(description))
    is_marked = 1 in (similar.get("id"), similar.get("field"))
    is_in_its_form = similar.get("form", 0) >= 0.9 and similar.get("classes", 1) >= 0.5 and similar.get("tag") == 1
    return is_marked or is_in_its_form or (similar.get("path", 0) >= 0.8 and not _is_one_of_many(description))


def _is_one_of_many(description: Description) -> bool:
    """Tells whether it stood in a list whose entries differ by label alone, so that its label may be a record's."""
    return description.row is None and len(description.others) > 4 and not description.form


def _candidates(description: Description, values: Values, page: Page, renamed: bool) -> dict[str, float]:
    """Scores the elements that have the described label, or with `renamed` those that may have been given another."""
    kin = [each for each in page.elements if _are_kin(each.role, description.role)]
    if names_in(description.label):
        kin = [each for each in kin if fits(description.label, values, each.label)]
        exact = [each for each in kin if fold(each.label) == fold(fill(description.label, values))]
        same_case = [each for each in exact if each.label == fill(description.label, values)]
        kin = same_case or exact or kin
    elif description.label and not renamed:
        wanted = fill(description.label, values)
        kin = [each for each in kin if gist_of(each.label) == gist_of(wanted)]
        # Where like labels differed only by a number, as Room 1 and Room 2 do, the number is no count.
        has_like = any(each != wanted and gist_of(each) == gist_of(wanted) for each in description.others)
        is_choice = description.role in CHOICE_ROLES and not re.search(r"\d\)$", wanted)
        if description.row is None and (has_like or is_choice):
            kin = [each for each in kin if fold(each.label) == fold(wanted)]
    scores = {}
    for element in kin:
        similar = _similarities(description, values, element, page)
        if names_in(description.label):
            similar["label"] = 1
        if _may_be_renamed(description, element, similar) if renamed else _weighted(similar) >= _SAME_LABEL_AT:
            scores[element.name] = _weighted(similar)
    return scores


def _do_the_same(description: Description, elements: Sequence[Element]) -> bool:
    """Tells whether the elements act alike: links to one address, or a form's top and bottom buttons, as before."""
    first = elements[0]
    if first.href and not re.search(r"#$|^javascript:", first.href):
        return all(each.href == first.href for each in elements)
    had_twin = description.row is None and first.label in description.others and first.form is not None
    return had_twin and all((e.label, e.form, e.key) == (first.label, first.form, first.key) for e in elements)


def _choose(description: Description, values: Values, scores: dict[str, float], page: Page) -> Element | Missing:
    label = fill(description.label, values) or description.role
    elements = [each for each in page.elements if each.name in scores]
    if description.row:
        by_node = {node: each for each in elements if (node := page.node_of(each)) is not None}
        nodes = in_row(description.row, values, {node: scores[each.name] for node, each in by_node.items()}, page)
        if isinstance(nodes, Missing):
            return nodes
        best, label = [by_node[node] for node in nodes], fill(description.row.cell, values)
    elif not elements:
        return Missing(f"the page has no “{label}”", wants_row=bool(names_in(description.label)))
    else:
        best = [each for each in elements if scores[each.name] > max(scores.values()) - MARGIN]
        if names_in(description.label):  # two records of one name are told apart by nothing but chance
            best = [each for each in elements if each in best or each in page.peers(best[0])]
    if len(best) > 1 and not _do_the_same(description, best):
        return Missing(f"the page has {len(best)} of “{label}”, and nothing tells which is meant")
    return best[min(description.place, len(best) - 1)]


def locate(description: Description, values: Values, page: Page, *, may_be_renamed: bool = True) -> Found | Missing:
    scores = _candidates(description, values, page, renamed=False)
    is_renamed = not scores and may_be_renamed and bool(description.label) and not names_in(description.label)
    if is_renamed:
        scores = _candidates(description, values, page, renamed=True)
    chosen = _choose(description, values, scores, page)
    return chosen if isinstance(chosen, Missing) else Found(chosen, is_renamed)


def _renamed(control: Element, own: Observation, other: Observation) -> Element | None:
    """Finds a control under another name in another state of its page, since typing may rename it."""
    page = Page(own)
    outlined = page.named(control.name) if control.role != "link" else None
    found = outlined and locate(describe(outlined, page, {}), {}, Page(other))
    return found.element if isinstance(found, Found) and not page.named(found.element.name) else None
