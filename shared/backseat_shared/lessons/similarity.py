"""Whether two tasks are of one kind, and two pages of one sort. Judged by words alone, so it needs no model.

The table of verbs serves the trainer's rule-made data. `advice` decides without it whether a lesson applies.
"""

import re
from functools import lru_cache

from backseat_shared.lessons.grounding import gist
from backseat_shared.prompt.steps import address_of
from backseat_shared.protocol.observation import Observation
from backseat_shared.text.english import FAMILIES, VAGUE_WORDS
from backseat_shared.text.mentions import quotations
from backseat_shared.text.terms import terms_of

SHARED_CONTROLS = 0.6
_FAMILY_OF = {term: min(terms_of(family.split()[0])) for family in FAMILIES for term in terms_of(family)}
VERBS = frozenset(_FAMILY_OF.values())
_EMPTY = terms_of(VAGUE_WORDS)


@lru_cache(maxsize=4096)
def meaning(task: str) -> frozenset[str]:
    """Returns the task's terms, with one term for all verbs of a family. Quotations are values, and are left out."""
    for quoted in quotations(task):
        task = task.replace(quoted, " ")
    return frozenset(_FAMILY_OF.get(term, term) for term in terms_of(task) - _EMPTY if not re.search(r"\d", term))


def _sort_of(page: Observation) -> str:
    return re.sub(r"[^/]*\d[^/]*", "#", address_of(page).partition("/")[2])


def same_sort_of_address(one: Observation, other: Observation) -> bool:
    """Tells whether their addresses differ only in ids."""
    mine, theirs = (re.sub(r"[^/?&=#]*\d[^/?&=#]*", "0", page.url) for page in (one, other))
    return mine == theirs


def pages_alike(one: Observation, other: Observation) -> bool:
    mine, theirs = ({(each.role, gist(each.name)) for each in page.elements} for page in (one, other))
    shared = len(mine & theirs) / max(min(len(mine), len(theirs)), 1)
    return shared >= SHARED_CONTROLS or (shared > 0 and _sort_of(one) == _sort_of(other))


def _subject(task: str, page: Observation, other: Observation) -> frozenset[str]:
    """Returns the words of the task that this page shows and the other does not, such as a product's name."""
    return terms_of(task) & terms_of(f"{page.title}\n{page.text}") - terms_of(f"{other.title}\n{other.text}")


def same_kind(old_task: str, old_page: Observation, task: str, page: Observation) -> bool:
    """Tells whether two tasks ask for the same deed or, if one has no known verb, are about the same sort of thing."""
    old, new = meaning(old_task), meaning(task)
    if old & VERBS and new & VERBS:
        return bool(old & new & VERBS)
    return bool(old & new) or bool(_subject(old_task, old_page, page) and _subject(task, page, old_page))
