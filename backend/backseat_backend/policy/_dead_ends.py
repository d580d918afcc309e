"""Finds the steps that have only led back to what the agent had seen, such as closing the menu that it just opened.

Of a cycle, only the step that closed it is to blame. The others led somewhere new, and may be needed again.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import takewhile

from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import USER_FEEDBACK, Step
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Observation

PENALTY = 1e-3
"""Each time that a step has led back divides its likelihood by a thousand. A page may also come back by chance."""
_MEANT_TO_LEAD_NOWHERE = ("wait", "go_back", "ask_user", "done", "give_up")


def controls_of(page: Observation) -> Hashable:
    """Returns a key that is equal where two views have the same controls, in the same places and states."""
    elements = [(each.name, each.value, each.box.y, "checked" in each.states) for each in page.elements]
    return page.url, tuple(elements), page.dialog


def _state_of(page: Observation | None) -> Hashable:
    """A state that cannot be told, such as that of a canvas, equals no other."""
    if page is None or any(each.role == "canvas" for each in page.elements):
        return object()
    return controls_of(page), page.text


def _is_the_agents(step: Step) -> bool:
    return not step.remark and USER_FEEDBACK not in step.feedback


class DeadEnds:
    """Those from the present state, since the user last said or did something."""

    def __init__(self, context: Context) -> None:
        self._steps = [*takewhile(_is_the_agents, reversed(context.history))][::-1]
        self._now = context.observation

    @cached_property
    def _states(self) -> list[Hashable]:
        return [*(_state_of(each.observation) for each in self._steps), _state_of(self._now)]

    def _led_back_from_here(self, at: int) -> bool:
        step, states = self._steps[at], self._states
        was_made = step.performed() == [*step.calls] and step.calls[-1].name not in _MEANT_TO_LEAD_NOWHERE
        return was_made and states[at] == states[-1] and states[at + 1] in states[: at + 1]

    def penalty(self, calls: Sequence[Call]) -> float:
        """Returns the factor for the likelihood of a reply, which is 1 unless it begins with a dead end."""
        repeated = (at for at, e in enumerate(self._steps) if e.calls and [*calls[: len(e.calls)]] == [*e.calls])
        return PENALTY ** sum(map(self._led_back_from_here, repeated))
