"""A simulated user who knows one way to do a task, and shows nothing. They only answer proposals.

What they know is a routine, from a store that the agent never opens.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from backseat_backend.routines.progress import Progress
from backseat_backend.wording import describe
from backseat_shared.lessons.steps import is_enter, sending_index
from backseat_shared.protocol.calls import Call, Done, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.routines.expectations import holds_value
from backseat_shared.routines.grounding import ground, is_filling
from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Routine, Values
from backseat_shared.routines.rows import Missing
from backseat_shared.tables import Turn
from scripts.benchmarks.online import remarks
from scripts.benchmarks.workflows.user import ALLOW, REJECT, STOP

MOST_REJECTS, MOST_REMARKS = 5, 2
"""For one step. Then the user stops the task."""


@dataclass(frozen=True)
class Voice:
    """The wordings of each kind of call, and what joins two of them."""

    words: Mapping[str, Sequence[str]]
    joints: Sequence[str]


_WORDS = {
    "click": ('click "{name}"', "go with {name}", "you need {name} now"),
    "write": ('put "{text}" in {name}', '{name} should be "{text}"'),
    "select": ("choose {text} for {name}", "{name} should be {text}"),
    "leave": ("leave {name} alone",),
    "done": ("that is all, you have finished",),
}
VOICES = {"development": Voice(_WORDS, [", then "]), "test": Voice(remarks.WORDS, remarks.JOINTS)}


def _name_of(call: Call, page: Observation) -> str:
    """Returns the control's label, or its whole name where another of its role has that label too."""
    if (element := element_named(target_of(call), page)) is None:
        return ""
    is_shared = sum((each.role, each.label) == (element.role, element.label) for each in page.elements) > 1
    return (element.name if is_shared else element.label or element.name).rstrip(" :*")


def _in_words(call: Call, page: Observation, words: Mapping[str, Sequence[str]], rng: Random) -> str:
    if call.name not in words:
        return describe(call)
    text = getattr(call, "message", getattr(call, "option", ""))
    return rng.choice(words[call.name]).format(name=_name_of(call, page), text=text.strip())


def _is_same(call: Call, wanted: Call) -> bool:
    if call.name == "write" and wanted.name == "write":
        return len({(each.target, each.insert, each.message.strip()) for each in (call, wanted)}) == 1
    return call == wanted or call.name == wanted.name == "done"


def _is_same_press(calls: Sequence[Call], wanted: Call, typed: Sequence[Call], page: Observation) -> bool:
    """Takes a link to the same address, and a form's button for Enter."""
    own, theirs = (element_named(target_of(each), page) for each in (calls[-1], wanted))
    is_same_link = calls[-1].name == "click" and own and theirs and own.href and own.href == theirs.href
    sends_it = is_enter(wanted) and typed and sending_index(calls, typed[-1], page) is not None
    return bool(_is_same(calls[-1], wanted) or (is_same_link and own and own.href != "#") or sends_it)


class Critic:
    def __init__(
        self, routine: Routine, values: Values, in_words: bool, rng: Random, voice: Voice = VOICES["development"]
    ) -> None:
        self._voice = voice
        self._progress, self._in_words, self._rng, self._objections = Progress(routine, values), in_words, rng, 0

    def _wanted(self, page: Observation) -> tuple[dict[int, Call], list[Call], tuple[int, Call] | None]:
        """Returns the fields that are still to be set by their steps, all of the page's, and the press after them."""
        progress, fills, typed = self._progress, dict[int, Call](), list[Call]()
        for index in range(progress.cursor, len(progress.plan)):
            step = progress.step(index)
            if isinstance(found := ground(step, progress.values_at(index), Page(page)), Missing):
                return fills, typed, None
            if not is_filling(step):
                return fills, typed, (index, found.call)
            typed.append(found.call)
            is_held = found.element and holds_value(found.element, found.call, step.checked)
            fills |= {} if is_held or index in progress.settled else {index: found.call}
        return fills, typed, (len(progress.plan), Done())

    def __call__(self, turn: Turn) -> str:
        """Returns the button to press, or a remark."""
        page, calls = turn.observation, turn.calls
        assert page is not None
        if all(each.name in ("scroll", "wait") for each in calls):
            return ALLOW
        fills, typed, press = self._wanted(page)
        made = {at for at, wanted in fills.items() if any(_is_same(each, wanted) for each in calls)}
        rest = [call for call in calls if not any(_is_same(call, each) for each in typed)]
        is_pressed = press and rest == calls[-1:] and made == {*fills} and _is_same_press(calls, press[1], typed, page)
        if is_pressed or (made and not rest):
            self._objections = 0
            if press and is_pressed:
                self._progress.cursor = press[0] + 1
            self._progress.settled |= made
            return ALLOW
        self._objections += 1
        wanted = [*fills.values(), *(press[1:] if press and not (fills and press[1].name == "done") else ())]
        if not wanted or self._objections > (MOST_REMARKS if self._in_words else MOST_REJECTS):
            return STOP
        if not self._in_words:
            return REJECT
        words, own = self._voice.words, {*map(target_of, [*typed, *wanted])}
        is_on_its_form = any(target_of(each) in own - {None} for each in calls)
        surplus = [each for each in calls if is_on_its_form and each.name == "write" and each.target not in own]
        parts = [self._rng.choice(words["leave"]).format(name=_name_of(each, page)) for each in surplus]
        parts += [_in_words(each, page, words, self._rng) for each in wanted]
        return self._rng.choice(self._voice.joints).join(parts)
