"""Keeps the steps that were right when the user mends a proposal, or objects to a part of it."""

from collections.abc import Sequence

from backseat_shared.lessons.applicability import is_negative
from backseat_shared.lessons.grounding import moved
from backseat_shared.lessons.steps import (
    are_rivals,
    first_press,
    inserted,
    is_about,
    is_already_so,
    is_filling,
    is_press,
    sending_index,
)
from backseat_shared.prompt.steps import Step, is_secret, place_of
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.tables import Actor, Outcome, Turn
from backseat_shared.text.mentions import mentions


def _find_interrupted(turns: Sequence[Turn], page: Observation) -> Turn | None:
    """Returns the newest proposal, if the user stepped in before any of it ran, and it was made on this page."""
    for turn in reversed(turns):
        if turn.actor == Actor.USER or turn.outcome in (Outcome.WITHDRAWN, Outcome.MALFORMED):
            continue
        if Step(turn.calls, turn.feedback, statuses=turn.statuses).performed():
            return None
        if turn.outcome == Outcome.REJECTED or not turn.feedback:
            return turn if turn.observation and place_of(turn.observation) == place_of(page) else None
    return None


def _repeats_text(call: Call, shown: Sequence[Call]) -> bool:
    """Tells whether the user typed the same text into another field, which makes this the wrong one."""
    return call.name == "write" and any(each.name == "write" and each.message == call.message for each in shown)


def _find_faulty_steps(old: Sequence[Call], new: Sequence[Call], remark: str, page: Observation) -> list[Call] | None:
    """Returns the steps that the remark is about. None if that is not clear.

    If it names nothing, the one field that the new proposal sets otherwise shows how the model understood it.
    """
    named = [call for call in old if is_about(remark, call, page)]
    if named or any(each.role != "link" for each in mentions(remark, page.elements)):
        return named
    changed = [call for call in new if is_filling(call, page) and call not in old]
    return [call for call in old if are_rivals(call, changed[0], page)] if len(changed) == 1 else None


def _merge_steps(calls: list[Call], old: Sequence[Call], right: Sequence[Call], page: Observation) -> list[Call]:
    """Puts the right steps into the new proposal, each before the steps that followed it in the old one."""
    for call in right:
        end = len(calls) if (press := first_press(calls, page)) is None else press
        if any(are_rivals(call, each, page) for each in calls[:end]):
            calls = [call if index < end and are_rivals(call, e, page) else e for index, e in enumerate(calls)]
        elif press is None or sending_index(calls, call, page) == press or calls[press] in old:
            later = old[old.index(call) + 1 :]
            places = (i for i in range(end) if any(are_rivals(calls[i], each, page) for each in later))
            calls = inserted(calls, call, next(places, end))
    return calls


def resumed(calls: Sequence[Call], turns: Sequence[Turn], page: Observation) -> list[Call]:
    """Returns the new proposal with the steps of the last one that the user neither changed, did nor spoke of.

    A proposal that neither fills in nor presses anything, such as `done`, is left as it is.
    """
    proposal, result = _find_interrupted(turns, page), [*calls]
    if proposal is None or proposal.observation is None:
        return result
    since = [turn for turn in turns[proposal.position + 1 :] if turn.actor == Actor.USER]
    shown, remark = [call for turn in since for call in turn.calls], "\n".join(t.remark for t in since if t.remark)
    is_acting = any(is_filling(call, page) or is_press(call, page) for call in calls)
    has_gone_on = any(is_press(call, turn.observation or page) for turn in since for call in turn.calls)
    if not is_acting or has_gone_on or not (shown or remark):
        return result

    end = first_press(proposal.calls, proposal.observation)
    planned = proposal.calls if end is None else proposal.calls[: end + 1]
    old = [call for each in planned if (call := moved(each, proposal.observation, page))]
    wrong = _find_faulty_steps(old, calls, remark, page) if remark else []
    if wrong is None:
        return result
    settled = [call for call in shown if not is_about(remark, call, page)]
    untouched = [call for call in old if call not in wrong and not any(are_rivals(call, e, page) for e in shown)]
    right = [
        call
        for call in untouched
        if sum(are_rivals(call, each, page) for each in old) == 1  # it fills in a field that no other step does
        and not (is_secret(call, page) or is_already_so(call, page) or _repeats_text(call, shown))
    ]
    result = [call for call in result if not any(are_rivals(call, each, page) for each in settled)]
    result = _merge_steps(result, old, right, page)

    # The old press is kept only if the new proposal merely fills in, and nothing before the press is missing.
    press = old[-1] if end is not None and len(old) == len(planned) else None
    # A remark that blames no other step, and names nothing, may be about the press itself.
    is_suspect = press in wrong or is_negative(remark) or (remark and not wrong and not mentions(remark, page.elements))
    if press and all(is_filling(call, page) for call in result) and not is_suspect:
        needed = [call for call in old if call in wrong or is_secret(call, page)]
        is_whole = all(any(are_rivals(call, each, page) for each in result) for call in needed)
        is_other_named = any(each.role in ("button", "link") for each in mentions(remark, page.elements))
        fillings = [call for call in [*result, *shown] if is_filling(call, page)]
        is_its_form = all(sending_index([press], call, page) == 0 for call in fillings)
        if is_whole and is_its_form and not is_other_named and element_named(target_of(press), page):
            result.append(press)
    return result or [*calls]
