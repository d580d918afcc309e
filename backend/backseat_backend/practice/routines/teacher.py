"""The routine as a teacher: its step for a state that the model has reached, found among the reference's pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from backseat_backend.practice.routines.reference import Reference
from backseat_shared.prompt.choosing.names import is_box
from backseat_shared.prompt.choosing.reply import NO_WAY
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Call, Click, Done, GiveUp, GoBack, Select, Write, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.routines.expectations import holds_value
from backseat_shared.routines.locate import _renamed

_LOOKING = ("scroll", "wait")


_Marks = tuple[set[object], set[object]]


def _marks_of(page: Observation) -> _Marks:
    """Returns its controls, and its texts. Those only settle a tie: a menu's may linger while it fades."""
    controls = ((each.name, each.value, "checked" in each.states) for each in page.elements)
    return {*controls, page.dialog and page.dialog.message}, {"", *(text for _, _, text in page.outline)}


@dataclass(frozen=True)
class _Waypoint:
    page: Observation
    calls: Sequence[Call]
    made: int
    """How many of the goal's writes were made before it."""

    @cached_property
    def marks(self) -> _Marks:
        return _marks_of(self.page)


@dataclass(frozen=True)
class Advice:
    calls: list[Call] | None
    """None if the routine has no step for the state."""
    progress: tuple[int, int] = (-1, 0)
    """It grows as the task comes nearer to its end."""


def _restoring(element: Element, was: Element) -> Call | None:
    """Returns the call that gives a field back what it held. Raises `ValueError` if that is not known whole."""
    if is_box(element):
        is_changed = ("checked" in element.states) != ("checked" in was.states)
        return Click(target=element.name) if is_changed and ("checked" in was.states or was.role != "radio") else None
    if element.value == was.value or was.value is None:
        return None
    if element.options:
        return Select(target=element.name, option=was.value)
    if was.value.endswith("…") or was.length > len(was.value):
        raise ValueError("its text was cut")
    return Write(target=element.name, message=was.value) if "editable" in element.states else None


def _repairs(point: _Waypoint, page: Observation) -> Iterator[Call]:
    """Yields the calls that undo what the model has done to fields which the routine leaves alone."""
    own = [element_named(target_of(each), point.page) for each in point.calls]
    groups = {each.group for each in own if each and each.role == "radio"}
    before = {each.name: each for each in point.page.elements if each not in own}
    for element in page.elements:
        was = before.get(element.name)
        if was and not (was.role == "radio" and was.group in groups) and (call := _restoring(element, was)):
            yield call


def _pending(point: _Waypoint, page: Observation) -> Iterator[Call]:
    """Yields the waypoint's calls that are still to be made. Raises `ValueError` if one cannot be."""
    for call, following in zip(point.calls, [*point.calls[1:], None], strict=True):
        element, was = (element_named(target_of(call), each) for each in (page, point.page))
        if was and not element:
            if (element := _renamed(was, point.page, page)) is None:
                raise ValueError("its control is not on the page")
            call = call.model_copy(update={"target": element.name})
        if element and was:
            checked = (was.role == "radio" or "checked" not in was.states) if is_box(was) else None
            needs_focus = following and following.name == "press_keys" and "focused" not in element.states
            is_held = holds_value(element, call, checked) if call.name != "click" or is_box(was) else False
            if call.name == "write" and call.is_edit and not is_held and element.value != was.value:
                raise ValueError("the text that it edits has changed")
            if is_held and not (needs_focus and call.name == "write" and not call.is_edit):
                continue
        yield call


class Teacher:
    def __init__(self, reference: Reference, is_near_miss: bool = False) -> None:
        """For a near miss it gives up where the routine would write."""
        goal, turns = reference.goal, [each for each in reference.turns if each.observation]
        self._points = [
            _Waypoint(turn.observation, turn.calls, goal.made_before(turn)) for turn in turns if turn.observation
        ]
        if goal.is_autosaved and (last := turns[-1].next_observation):
            self._points.append(_Waypoint(last, [Done()], 0))
        self._is_autosaved = goal.is_autosaved
        first_write = min((each.turn - 1 for each in goal.writes), default=len(turns))
        self.gives_up_at = sum(each.position < first_write for each in turns) if is_near_miss else None

    def _is_owed(self, at: int, so_far: Sequence[Call]) -> bool:
        """Tells whether the waypoint ends in a click that has been made less often than the routine had by then."""
        last = self._points[at].calls[-1]
        routines = [call for each in self._points[: at + 1] for call in each.calls]
        return last.name == "click" and so_far.count(last) < routines.count(last)

    def _nearest(self, page: Observation, made: int, so_far: Sequence[Call]) -> int | None:
        """Only the steps so far tell waypoints that look the same: a click may leave no mark, or a page come twice."""
        marks, made = _marks_of(page), 0 if self._is_autosaved else made
        here = [at for at, each in enumerate(self._points) if each.page.url == page.url and each.made == made]

        def likeness(at: int) -> list[float]:
            return [len(own & its) / len(own | its) for own, its in zip(marks, self._points[at].marks, strict=True)]

        if (last := max(reversed(here), key=likeness, default=None)) is None:
            return None
        twins = (at for at in here if self._points[at].marks == self._points[last].marks)
        return next((at for at in twins if self._is_owed(at, so_far)), last)

    def advise(self, page: Observation, made: int, history: Sequence[Step]) -> Advice:
        """Returns the routine's step on this page, after so many of the goal's writes and these turns."""
        so_far = [call for step in history for call in step.performed()]
        if (at := self._nearest(page, made, so_far)) is None:
            return Advice([GoBack()] if all(each.page.url != page.url for each in self._points) else None)
        # The model can name what is out of view, and need not wait for a recording.
        for later in range(at + 1, len(self._points)):
            targets = filter(None, map(target_of, self._points[later].calls))
            if self._points[at].calls[0].name not in _LOOKING or not all(element_named(e, page) for e in targets):
                break
            at = later
        if self.gives_up_at is not None and at >= self.gives_up_at:
            return Advice([GiveUp(reason=NO_WAY)], (at, 0))
        try:
            calls = [*_repairs(self._points[at], page), *_pending(self._points[at], page)]
        except ValueError:
            return Advice(None)
        if calls and calls[-1].name == "done":  # which stands alone
            calls = calls[:-1] or calls
        return Advice(calls or None, (at, -len(calls)))
