"""Which of a page's elements a task is likeliest to need."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from math import fsum

from backseat_shared.prompt.steps import Step, place_of
from backseat_shared.protocol.calls import target_of
from backseat_shared.protocol.observation import Element, Observation
from backseat_shared.text.mentions import words_of
from backseat_shared.text.terms import Wanted, rarities, terms_of

MATCH, CONTENT, EXACT = 4.0, 0.6, 0.25
STATES = {"offscreen": -1.0, "disabled": -0.75, "focused": 2.0, "editable": 0.3, "expanded": 0.5}
CONTROL, UNLIKE_THE_REST = 0.8, 0.5
USED_ELSEWHERE, DEALT_WITH, RECENT_STEPS = 1.0, -0.5, 4
"""What served on other pages, such as "Next", may serve again. On a list, the items still to do come first."""
APPEARED, FEW_APPEARED = 2.5, 30
"""A dialog or a menu is known by the few elements that came with it."""
NEIGHBOURS = {-2: 0.15, -1: 0.3, 1: 0.4, 2: 0.3, 3: 0.2, 4: 0.1}
SUBMIT, FORM_LENGTH = 0.8, 30
SENDER = 1.0
FIELD_ROLES = ("checkbox", "radio", "select", "combobox", "slider", "file")

_terms = lru_cache(maxsize=8192)(terms_of)


def _content(element: Element) -> frozenset[str]:
    path = (element.href or "").split("//", 1)[-1].partition("/")[2]
    return _terms(" ".join([(element.value or "")[:200], path[:200], *element.options]))


def _matches(elements: Sequence[Element], wanted: Wanted, said: set[str]) -> list[float]:
    names, contents = [_terms(element.name) for element in elements], [*map(_content, elements)]
    rarity = rarities(map(frozenset.union, names, contents))
    scores = []
    for element, name, content in zip(elements, names, contents, strict=True):
        shared = [term for term in name if term in wanted]
        score = fsum(wanted[term] * rarity[term] for term in shared) * (1 + len(shared) / max(len(name), 1)) / 2
        if shared:
            words = words_of(element.name)
            score *= 1 + EXACT * len(words & said) / max(len(words), 1)
        score += CONTENT * max((wanted[term] * rarity[term] for term in content - name if term in wanted), default=0)
        scores.append(MATCH * score)
    return scores


def _is_field(element: Element) -> bool:
    return "editable" in element.states or element.role in FIELD_ROLES or bool(element.options)


def _senders(elements: Sequence[Element], index: int) -> list[int]:
    """Returns the offsets from a field to the next two buttons that send its form, however far down they are."""
    form, later = elements[index].form, enumerate(elements[index:])
    found = (offset for offset, each in later if each.role == "button" and each.form == form)
    return [] if form is None else [*islice(found, 2)]


def _nearness(elements: Sequence[Element], pulls: Sequence[float]) -> list[float]:
    """Scores elements for standing by a wanted one, or in the rest of a wanted field's form, up to its button."""
    near = [0.0] * len(elements)
    for index, pull in enumerate(pulls):
        if not pull:
            continue
        shares = dict(NEIGHBOURS)
        if _is_field(elements[index]):
            buttons = 0
            for offset, other in enumerate(elements[index + 1 : index + FORM_LENGTH], start=1):
                buttons += other.role == "button"
                if buttons > 2:
                    break
                if other.role == "button" or (_is_field(other) and not buttons):
                    shares[offset] = SUBMIT if buttons else NEIGHBOURS[1]
            shares |= dict.fromkeys(_senders(elements, index), SENDER)
        for offset, share in shares.items():
            # In a list of links, one has nothing to do with the next.
            if 0 <= index + offset < len(near) and {elements[index].role, elements[index + offset].role} != {"link"}:
                near[index + offset] = max(near[index + offset], share * min(pull, MATCH))
    return near


def _appeared(history: Sequence[Step], page: Observation) -> set[str]:
    """Returns the element names that the page's latest change brought, if they are few."""
    names = {element.name for element in page.elements}
    for earlier in filter(None, (step.observation for step in reversed(history[-RECENT_STEPS:]))):
        if place_of(earlier) != place_of(page):
            break
        if new := names - {element.name for element in earlier.elements}:
            return new if len(new) <= FEW_APPEARED else set()
    return set()


def _targets(steps: Iterable[Step]) -> set[str | None]:
    return {target_of(call) for step in steps for call in step.calls}


def scores_of(page: Observation, history: Sequence[Step], wanted: Wanted, said: set[str]) -> list[float]:
    """Scores each element by how likely the task is to need it. `said` is the user's exact words."""
    elements = page.elements
    matches = _matches(elements, wanted, said)
    latest = _targets(history[-RECENT_STEPS:])
    used_elsewhere = _targets(step for step in history if step.observation and step.observation.url != page.url)
    dealt_with = _targets(history) - latest - used_elsewhere
    in_use = ["focused" in element.states or element.name in latest for element in elements]
    near = _nearness(elements, [max(match, MATCH / 2 * active) for match, active in zip(matches, in_use, strict=True)])
    appeared = _appeared(history, page)
    rarity = rarities(_terms(element.name) for element in elements)

    def own(element: Element) -> float:
        return (
            sum(STATES.get(state, 0) for state in element.states)
            + CONTROL * (element.role != "link")
            + APPEARED * (element.name in appeared or element.role in ("dialog", "alertdialog"))
            + USED_ELSEWHERE * (element.name in used_elsewhere)
            + DEALT_WITH * (element.name in dealt_with)
            + UNLIKE_THE_REST * min((rarity[term] for term in _terms(element.name)), default=0)
        )

    return [match + nearness + own(each) for each, match, nearness in zip(elements, matches, near, strict=True)]
