"""Detects an agent that is in a loop. Unlike doing the same to many items, a loop comes back to the same page."""

from collections import Counter
from collections.abc import Hashable

from backseat_backend.policy._dead_ends import controls_of
from backseat_shared.prompt.compact import format_reply
from backseat_shared.protocol.status import NOT_DONE, CallStatus
from backseat_shared.tables import Turn

WARN_AT = 3
STOP_AT = 6
WARNING = "warning: you have done this {count} times on this same page; do something else, or the task will be stopped"

_NO_EFFECT = {*NOT_DONE, CallStatus.UNCHANGED, CallStatus.NOT_SCROLLED}


def _page_key(turn: Turn) -> Hashable:
    if (page := turn.observation) is None:
        return None
    # What is drawn on a canvas shows nowhere else.
    picture = turn.screenshot if any(each.role == "canvas" for each in page.elements) else None
    return controls_of(page), picture


class LoopDetector:
    def __init__(self) -> None:
        self._counts: Counter[Hashable] = Counter()
        self._in_vain: Counter[Hashable] = Counter()

    def count(self, turn: Turn) -> int:
        """Counts the turn, and returns how often the agent has now made these calls on this very page."""
        if turn.calls and all(call.name in ("wait", "ask_user", "done", "give_up") for call in turn.calls):
            return 0
        step = _page_key(turn), format_reply(turn.calls)
        exactly = step, turn.observation and turn.observation.text
        self._counts[exactly] += 1
        # A clock makes every page's text new, so a run of turns with no effect is counted without it.
        if _NO_EFFECT.issuperset(turn.results):
            self._in_vain[step] += 1
        else:
            self._in_vain.clear()
        return max(self._counts[exactly], self._in_vain[step])

    def forget(self) -> None:
        self._counts.clear()
        self._in_vain.clear()
