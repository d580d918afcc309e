"""What the user's own words point at, found by rule and repeated at the end of the prompt.

A very small model cannot be relied on to match "cargo bike" in a task with "Cargo bike ($5)" in a list, or to see
where a quotation begins. It can copy either from the line above its reply. Whether to is still its choice.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from backseat_shared.protocol.observation import Element
from backseat_shared.text.english import FILLERS

MAX_MENTIONS = 4
MAX_QUOTATIONS = 3
_QUOTATION = re.compile(r"""(?<!\w)(?:"(.{1,200}?)"|'(.{1,200}?)'|“(.{1,200}?)”|\u2018(.{1,200}?)\u2019)(?!\w)""")


@dataclass(frozen=True)
class Mention:
    element: str
    role: str
    name: str
    """The element's own name, or that of one of its options."""


@dataclass(frozen=True)
class _Match:
    mention: Mention
    shared: frozenset[str]
    whole: bool
    """All of its name was said, numbers aside."""


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def quotations(utterance: str) -> list[str]:
    found = ["".join(groups) for groups in _QUOTATION.findall(utterance)]
    return [*dict.fromkeys(found)][:MAX_QUOTATIONS]


def mentions(utterance: str, elements: Sequence[Element]) -> list[Mention]:
    """Returns what the utterance singles out, best first. Words that fit several of one role alike name none."""
    said = words_of(utterance) - FILLERS
    candidates = [Mention(each.name, each.role, each.name) for each in elements]
    candidates += [Mention(each.name, "option", option) for each in elements for option in each.options]
    matches = []
    for candidate in candidates:
        own = words_of(candidate.name) - FILLERS
        shared = own & said
        if shared and (shared == own or not all(map(str.isdigit, shared))):  # a number alone may be a price
            matches.append(_Match(candidate, frozenset(shared), whole=all(map(str.isdigit, own - shared))))
    fits = Counter((match.mention.role, match.shared, match.whole) for match in matches)

    def is_singled_out(match: _Match) -> bool:
        rivals = sum(
            count
            for (role, shared, whole), count in fits.items()
            if role == match.mention.role
            and (shared > match.shared or (shared == match.shared and whole >= match.whole))
        )
        return rivals == 1  # itself

    best = sorted(filter(is_singled_out, matches), key=lambda match: (-len(match.shared), not match.whole))
    return [match.mention for match in best[:MAX_MENTIONS]]
