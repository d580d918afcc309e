"""Whether the first thing that the user did after a turn was to take it back."""

from collections.abc import Sequence
from datetime import timedelta

from backseat_shared.protocol.calls import CALL, Call, target_of
from backseat_shared.protocol.observation import element_named
from backseat_shared.tables import Event, Turn
from backseat_shared.text.english import UNDO

STRAIGHT_AFTER = timedelta(seconds=10)
"""From when the next proposal is shown. A user who goes back later has been reading, which is routine."""


def _reverses(call: Call, turn: Turn) -> bool:
    target = target_of(call)
    if call.name == "click" and UNDO.match(target or ""):
        return True
    element = turn.observation and element_named(target, turn.observation)
    if not element or target not in map(target_of, turn.calls):
        return False
    if call.name == "click":
        return element.role in ("checkbox", "switch")
    if call.name == "write":
        return call.message == (element.value or "")
    return call.name == "select" and call.option == (element.value or "")


def undoing(turn: Turn, turns: Sequence[Turn], events: Sequence[Event]) -> str | None:
    """Says how the user undid the turn straight after it, or returns None if they did not."""
    if not turn.observation or not turn.next_observation:
        return None
    earlier = {event_id for each in turns[: turn.position] for event_id in each.events}  # whatever the clock said
    since = [event for event in events if event.created_at > turn.created_at and event.id not in earlier]
    acts = [each for each in since if each.payload.get("undo") or each.payload.get("type") == "acted"]
    if not acts:
        return None
    first = acts[0]
    between = [each for each in turns[turn.position + 1 :] if each.created_at < first.created_at]
    if any(each.feedback or each.remark or first.created_at - each.created_at > STRAIGHT_AFTER for each in between):
        return None
    if first.payload.get("undo") == "keys":
        return "The user pressed undo straight after."
    if first.payload.get("undo") == "back":
        return "The user went back straight after." if turn.observation.url != turn.next_observation.url else None
    undone = _reverses(CALL.validate_python(first.payload["call"]), turn)
    return "The user undid it straight after." if undone else None
