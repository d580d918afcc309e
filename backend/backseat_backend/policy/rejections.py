"""What may be proposed on a page where the user has pressed Reject.

A Reject of a whole form does not say which field is wrong. So the steps then come one at a time, and each answer does.
"""

from collections.abc import Sequence
from itertools import takewhile

from backseat_shared.lessons.steps import are_rivals, is_already_so, is_enter, is_filling
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step, place_of
from backseat_shared.protocol.calls import Call, Click


def is_worth_a_guess(call: Call) -> bool:
    """Tells whether a runner-up may be this. The model keeps a little chance for each rare call, wherever it is."""
    is_plain_click = call.name == "click" and call == Click(target=call.target)
    return is_plain_click or is_enter(call) or call.name in ("write", "select", "done", "dialog")


class Rejections:
    def __init__(self, context: Context) -> None:
        self._page = page = context.observation

        def counts(step: Step) -> bool:
            return not step.remark and (step.observation is None or place_of(step.observation) == place_of(page))

        steps = [*takewhile(counts, reversed(context.history))]
        self._newest = [[*each.calls] for each in takewhile(lambda step: step.is_turned_down, steps)]
        lone = [each.calls[0] for each in steps if each.is_turned_down and len(each.calls) == 1]
        self._wrong = [each for each in lone if is_filling(each, page)]
        """A value stays wrong. A press may only have come too early."""
        self._made = [call for each in steps for call in each.performed()]

    def __bool__(self) -> bool:
        return bool(self._newest or self._wrong)

    def _is_settled(self, call: Call) -> bool:
        return is_already_so(call, self._page) or any(are_rivals(call, each, self._page) for each in self._made)

    def left_of(self, calls: Sequence[Call]) -> list[Call]:
        """Returns what can be proposed of a reply, which may be nothing. No form is sent less a rejected value."""
        has_wrong = any(each in self._wrong for each in calls)
        if not self._newest and not has_wrong:
            return [*calls]
        open_ones = [each for each in calls if each not in self._wrong and not self._is_settled(each)][:1]
        is_too_early = has_wrong and open_ones and not is_filling(open_ones[0], self._page)
        return [] if is_too_early or open_ones in self._newest else open_ones
