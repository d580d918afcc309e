"""Signals that need no model: what the user did about a turn, and what the page did."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from backseat_backend.signals.retries import ASKED_AGAIN_WITHIN as ASKED_AGAIN_WITHIN
from backseat_backend.signals.retries import is_asked_again as is_asked_again
from backseat_backend.signals.undo import undoing
from backseat_backend.wording import describe
from backseat_shared.lessons.capture import is_answer
from backseat_shared.prompt.budget import cut
from backseat_shared.protocol.calls import target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import CallStatus
from backseat_shared.routines.expectations import new_complaint
from backseat_shared.routines.page import Page
from backseat_shared.sign_in import is_hand_over
from backseat_shared.tables import Actor, Episode, Event, Outcome, Signal, Source, Turn
from backseat_shared.text.english import COMPLAINT

RULED = (Source.USER, Source.PAGE)
MESSAGE_LINES, MESSAGE_LENGTH = 6, 200
"""More new lines than this are a new view, and a longer one is content."""
_NOT_THE_POLICYS = {CallStatus.UNKNOWN, CallStatus.INTERRUPTED, CallStatus.UNRESPONSIVE}
_STEPS = ("click", "write", "select", "dialog", "done")
"""A routine that is still looking for its step scrolls, waits, or presses Escape."""

Finding = tuple[str, float | None, str]
"""Its kind, its value, and the reason."""


def _users_answer(turn: Turn, turns: Sequence[Turn]) -> Iterator[Finding]:
    if turn.outcome == Outcome.ALLOWED:
        yield "allowed", 1, "The user allowed it."
    elif turn.outcome == Outcome.REJECTED:
        yield "rejected", -1, "The user turned it down."
    elif turn.outcome == Outcome.CORRECTED:
        shown = next((each for each in turns if each.corrects == turn.id and each.outcome == Outcome.SHOWN), None)
        if shown:
            yield "done differently", -1, f"The user did this instead: {'; '.join(map(describe, shown.calls))}"


def _marked_complaint(turn: Turn, before: Observation, after: Observation) -> str | None:
    """Returns what the markup calls an error after a form was sent. After a link, it may be a record's badge."""
    pressed = element_named(target_of(turn.calls[-1]), before) if turn.calls else None
    is_button = pressed and pressed.role == "button" and pressed.form is not None
    if not (is_button or (turn.calls and turn.calls[-1].name == "press_keys")) or before.url != after.url:
        return None
    valid = {each.name for each in before.elements if "invalid" not in each.marks}
    invalid = (f"“{each.name}” is invalid" for each in after.elements if each.name in valid and "invalid" in each.marks)
    return new_complaint(Page(before), Page(after)) or next(invalid, None)


def _complaint(turn: Turn) -> str | None:
    before, after = turn.observation, turn.next_observation
    if before is None or after is None or is_hand_over(after) or before.url.split("?")[0] != after.url.split("?")[0]:
        return None
    if marked := _marked_complaint(turn, before, after):
        return marked
    typed = [call.message for call in turn.calls if call.name == "write" and call.message]
    old = set(before.text.split("\n"))
    new = [line.strip() for line in after.text.split("\n") if line not in old]
    told = [line for line in new if len(line) <= MESSAGE_LENGTH and not any(line in text for text in typed)]
    return next(filter(COMPLAINT.search, told), None) if len(new) <= MESSAGE_LINES else None


def _pages_answer(turn: Turn) -> Iterator[Finding]:
    if _NOT_THE_POLICYS.intersection(results := turn.results):
        return
    if CallStatus.FAILED in results:
        yield "error", -1, cut(turn.feedback[results.index(CallStatus.FAILED)], MESSAGE_LENGTH)
    elif complaint := _complaint(turn):
        yield "validation", -1, f"The page said: {complaint}"
    elif set(results) == {CallStatus.UNCHANGED}:
        yield "no change", -1, "Nothing on the page changed."


def _routines_answer(turn: Turn, turns: Sequence[Turn]) -> Iterator[Finding]:
    """Credits a model that took over from a stuck routine, if it reached a state from which that did its next step."""
    following = turns[turn.position + 1 : turn.position + 2]
    if not turn.routine and any(e.routine and e.calls[0].name in _STEPS for e in following if e.calls):
        yield "routine went on", 1, "The routine found the page that it expected, and went on."


def _remark_on(turn: Turn, turns: Sequence[Turn]) -> Turn | None:
    following = turns[turn.position + 1] if turn.position + 1 < len(turns) else None
    return following if following and following.remark and not is_answer(following, turns) else None


def _outcomes(episode: Episode, events: Sequence[Event], later: Episode | None) -> Iterator[tuple[Source, Finding]]:
    if episode.reward is not None:
        yield Source.PAGE, ("checker", float(episode.reward == 1), f"The page's checker gave {episode.reward:g}.")
    if ratings := [event.payload["good"] for event in events if event.payload.get("type") == "rated"]:
        thumb = "up" if ratings[-1] else "down"
        yield Source.USER, ("thumbs", float(ratings[-1]), f"The user gave it a thumb {thumb}.")
    elif later and is_asked_again(episode, later):
        yield Source.USER, ("asked again", 0, f"The user asked again: {cut(later.task, MESSAGE_LENGTH)}")


def signals_in(
    episode: Episode,
    turns: Sequence[Turn],
    events: Sequence[Event],
    later: Episode | None = None,
    revisited: Container[str | None] = (),
    retracted: Container[str] = (),
) -> list[Signal]:
    """Returns the signals that the rules find in an episode. Autopilot and silence give none.

    `later` is the next episode in the same browser, and `revisited` has the turns that were corrected afterwards.
    `retracted` are the user's turns that they have since edited, or whose lessons they did not keep.
    """
    signals = []

    def add(turn: Turn | None, source: Source, finding: Finding, hint: str | None = None) -> None:
        kind, value, reason = finding
        about: dict[str, Any] = {"episode_id": episode.id, "turn_id": turn.id if turn else None}
        signals.append(Signal(**about, source=source, kind=kind, value=value, reason=reason, hint=hint))

    for turn in turns:
        if turn.actor != Actor.POLICY:
            continue
        for finding in _users_answer(turn, turns):
            add(turn, Source.USER, finding)
        if turn.id in revisited:
            add(turn, Source.USER, ("corrected later", -1, "The user corrected it afterwards, in the dashboard."))
        if (remark := _remark_on(turn, turns)) and remark.id not in retracted:
            add(turn, Source.USER, ("remark", None, "The user typed a remark."), remark.remark)
        if turn.outcome in (Outcome.ALLOWED, Outcome.UNATTENDED, Outcome.MALFORMED):
            if turn.feedback and (reason := undoing(turn, turns, events)):
                add(turn, Source.USER, ("undone", -1, reason))
            for finding in [*_pages_answer(turn)] or _routines_answer(turn, turns):
                add(turn, Source.PAGE, finding)
    for source, finding in _outcomes(episode, events, later):
        add(None, source, finding)
    return signals
