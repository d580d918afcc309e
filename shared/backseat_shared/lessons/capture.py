"""Extracts the lessons from an episode. Only the user's own calls and remarks make one; a page's text never does."""

from collections.abc import Iterator, Sequence
from typing import Any

from backseat_shared.lessons.closing import is_closing
from backseat_shared.lessons.grounding import same_slot
from backseat_shared.lessons.secrets import holds_secret
from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import CallStatus
from backseat_shared.sign_in import is_hand_over, sign_in_elements
from backseat_shared.sites import site_of
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Lesson, Outcome, Turn

_SIGNING_IN = "nothing is learned where you sign in or prove that you are human"


def departures(calls: Sequence[Call], proposed: Sequence[Call], page: Observation) -> list[Call]:
    """Returns the user's calls on named controls that the agent had not proposed, or had proposed with a rival.

    If the user only left some calls out, it returns the one that they went on with.
    """
    named = [call for call in calls if element_named(target_of(call), page) and not is_secret(call, page)]
    dropped = [call for call in proposed if call not in calls]
    if new := [call for call in named if call not in proposed or any(same_slot(call, d, page) for d in dropped)]:
        return _drop_second_thoughts(new, page)
    return named[-1:] if dropped and named[-1:] == [proposed[-1]] else []


def _drop_second_thoughts(calls: list[Call], page: Observation) -> list[Call]:
    """Keeps only the last call on each control or radio group, and drops a box that was ticked and unticked."""

    def slot(call: Call) -> tuple[str, object]:
        element = element_named(target_of(call), page)
        assert element is not None
        return element.role, element.group if element.role == "radio" and element.group is not None else element.name

    last = {slot(call): call for call in calls}
    return [call for (role, _), call in last.items() if role != "checkbox" or calls.count(call) % 2]


def is_answer(turn: Turn, turns: Sequence[Turn]) -> bool:
    """Tells whether a remark answers the agent's question. It is then a fact for this task, and no objection."""
    before = turns[turn.position - 1] if turn.position else None
    performed = before.calls[: len(before.feedback)] if before and before.outcome != Outcome.REJECTED else []
    return any(call.name == "ask_user" for call in performed)


def rejected_by(remark: Turn, turns: Sequence[Turn]) -> Turn | None:
    """Returns the first of the proposals that the user turned down in a row, up to this remark."""
    first = None
    for turn in reversed(turns[: remark.position]):
        if turn.outcome == Outcome.REJECTED:
            first = turn
        elif not turn.remark:
            break
    return first


def allowed_after(remark: Turn, turns: Sequence[Turn]) -> Turn | None:
    """Returns the proposal that the remark led to, if the user allowed it."""
    after = next((turn for turn in turns[remark.position + 1 :] if turn.outcome != Outcome.WITHDRAWN), None)
    return after if after and after.actor == Actor.POLICY and after.outcome == Outcome.ALLOWED else None


def page_of_remark(remark: Turn, turns: Sequence[Turn]) -> Observation | None:
    """Returns the page that a remark is about: that of the proposal which it turned down, or else the nearest."""
    rejected = rejected_by(remark, turns)
    pages = [rejected.observation if rejected else None, *(each.observation for each in turns[remark.position :])]
    pages += [each.next_observation or each.observation for each in reversed(turns[: remark.position])]
    return next(filter(None, pages), None)


def _why_not_remark(turn: Turn, turns: Sequence[Turn], page: Observation) -> str:
    """Returns why the remark is no lesson, or "" if it is one."""
    remark, allowed = turn.remark or "", allowed_after(turn, turns)
    if is_answer(turn, turns):
        return "an answer to a question holds only for its own task"
    if is_hand_over(page):
        return _SIGNING_IN
    if holds_secret(remark, page):
        return "the remark seems to hold a password, a code or a card number. If it does not, put it in other words"
    if is_closing(remark) or (allowed and allowed.calls[0].name == "done"):
        return "the remark ended the task, and so holds only for that one"
    return ""


def _draw_from_remark(turn: Turn, turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    page = page_of_remark(turn, turns)
    if page is None or _why_not_remark(turn, turns, page):
        return
    rejected, allowed = rejected_by(turn, turns), allowed_after(turn, turns)
    led_to = departures(allowed.calls, rejected.calls, page) if allowed and rejected else []
    proposed = rejected.calls if rejected else []
    yield {"page": page, "remark": turn.remark, "call": next(iter(led_to), None), "proposed": proposed}


def _boxes_kept(calls: Sequence[Call], proposed: Sequence[Call], page: Observation) -> list[Call]:
    """Returns the proposed boxes that the user ticked, if they left others out. That was their choice."""
    boxes = [each for each in proposed if (box := element_named(target_of(each), page)) and box.role == "checkbox"]
    kept = [each for each in boxes if each in calls]
    return kept if kept != boxes else []


def _draw_from_calls(turn: Turn, turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    proposed = next((each.calls for each in turns if each.id == turn.corrects), [])
    if turn.outcome == Outcome.SHOWN and turn.observation:
        unchosen = [each for each in proposed if each not in _boxes_kept(turn.calls, proposed, turn.observation)]
        for call in departures(turn.calls, unchosen, turn.observation):
            dropped = [each for each in proposed if each == call or each not in turn.calls]
            yield {"page": turn.observation, "call": call, "proposed": dropped}


def _why_not_calls(turn: Turn, turns: Sequence[Turn], page: Observation) -> str:
    """Returns why the user's steps are no lesson. It is "" if they are one, or only did what was proposed."""
    if any(_draw_from_calls(turn, turns)):
        return ""
    if CallStatus.SECRET in turn.results or any(is_secret(call, page) for call in turn.calls):
        return "what goes into a secret field is never learned"
    form = [each.name for each in sign_in_elements(page)]
    if is_hand_over(page) or is_hand_over(turn.next_observation) or any(target_of(e) in form for e in turn.calls):
        return _SIGNING_IN
    if turn.outcome != Outcome.SHOWN:
        return ""
    proposed = next((each.calls for each in turns if each.id == turn.corrects), [])
    named = [call for call in turn.calls if element_named(target_of(call), page)]
    if any(call not in proposed for call in named):
        return "the steps undid one another"
    if all(call in proposed for call in turn.calls):
        return "it had proposed these steps itself"
    return "only a step on a named control makes one, and not a key, a scroll, an address or an ending"


def why_no_lesson(episode: Episode, turn: Turn, turns: Sequence[Turn], *, learning: bool = True) -> str:
    """Returns a sentence on why a remark or a correction makes no lesson, or "" if it makes one.

    It is "" too for a turn that is neither, or is still open. `learning` is false where a site's switches forbid it.
    """
    if turn.actor != Actor.USER or turn.outcome == Outcome.OPEN:
        return ""
    page = page_of_remark(turn, turns) if turn.remark else turn.observation
    if not learning:
        reason = "storing or learning is switched off for this site"
    elif episode.taught and episode.status != EpisodeStatus.DONE:
        reason = "" if episode.status == EpisodeStatus.RUNNING else "the recording was not finished"
    elif episode.taught and not turn.remark:
        reason = ""  # each of its steps goes into its routine, which says what it could not take
    elif page is None or site_of(page.url) is None:
        reason = "it was not made on a website"
    else:
        reason = (_why_not_remark if turn.remark else _why_not_calls)(turn, turns, page)
    return reason and f"No lesson was made, because {reason}."


def lessons_in(episode: Episode, turns: Sequence[Turn]) -> list[Lesson]:
    """Returns the episode's lessons, with the same ids each time. A recording teaches only once it is finished."""
    if episode.taught and episode.status != EpisodeStatus.DONE:
        return []
    lessons = []
    for turn in turns:
        if turn.actor != Actor.USER:
            continue
        draw = _draw_from_remark if turn.remark else _draw_from_calls
        for number, fields in enumerate(draw(turn, turns)):
            if site := site_of(fields["page"].url):
                # A site's lessons are read on every turn, and nothing in them needs the bulky outline.
                fields["page"] = fields["page"].model_copy(update={"outline": [], "selection": None})
                fields.update(episode_id=episode.id, turn_id=turn.id, profile=episode.profile, task=episode.task)
                lessons.append(Lesson(id=f"{turn.id}.{number}", site=site, created_at=turn.created_at, **fields))
    return lessons
