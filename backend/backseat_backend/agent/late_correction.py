"""Corrects a turn after its task has ended.

What happened is never rewritten. The correction is an episode of its own, with a copy of what led up to that turn, so
lessons and the trainer take it as they take one that was made in the page. It is the next version in its moment's
history (`store/edits.py`), and takes the place of the one before.
"""

from collections.abc import Sequence

from sqlmodel import col, select

from backseat_backend.episode.transcript import same_results
from backseat_shared.errors import BackseatError
from backseat_shared.lessons.applicability import call_of
from backseat_shared.lessons.capture import lessons_in, page_of_remark, rejected_by
from backseat_shared.lessons.grounding import same_slot
from backseat_shared.lessons.secrets import holds_secret
from backseat_shared.lessons.steps import is_press
from backseat_shared.prompt.steps import OBJECTED, USER_FEEDBACK, is_secret
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.protocol.status import CallStatus
from backseat_shared.sign_in import is_hand_over
from backseat_shared.store.order import rowid
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Keep, Outcome, Turn

RETOLD = ("position", "calls", "feedback", "statuses", "remark", "observation", "screenshot")


def revisits_of(store: Store, turns: Sequence[Turn]) -> Sequence[Episode]:
    query = select(Episode).where(col(Episode.revisits).in_([turn.id for turn in turns]))
    with store.session() as session:
        return session.exec(query.order_by(rowid(Episode))).all()


def original_turn(store: Store, turn_id: str) -> Turn | None:
    """Returns the turn, or for one of a later correction, the task's own turn that it stands for."""
    with store.session() as session:
        turn = session.get(Turn, turn_id)
        episode = turn and session.get(Episode, turn.episode_id)
        revisited = session.get(Turn, episode.revisits) if episode and episode.revisits else None
    if turn and revisited and turn.actor == Actor.DEMONSTRATOR:
        return store.turns(revisited.episode_id)[turn.position]
    return revisited or turn


def moment_of(turn: Turn, turns: Sequence[Turn]) -> tuple[Turn, list[Call]]:
    """Returns a turn whose page and history are those to be corrected, and what the agent proposed there."""
    if turn.actor != Actor.USER:
        return turn, turn.calls
    if not turn.remark:
        return turn, next((each.calls for each in turns if each.id == turn.corrects), [])
    if rejected := rejected_by(turn, turns):
        return rejected, rejected.calls
    page = page_of_remark(turn, turns)
    return Turn(episode_id=turn.episode_id, position=turn.position, actor=Actor.USER, observation=page), []


def _check_switches(store: Store, past: Episode, replaces: bool) -> None:
    rules = store.sites.rules()
    if not rules.allow("store", past.sites):
        raise BackseatError("That task's site is blocked, or has storing switched off, so nothing was changed.")
    if replaces and not rules.allow("train", past.sites):
        raise BackseatError("Learning is switched off for that task's site, so what it was taught was not changed.")


def _check_correction(calls: Sequence[Call], remark: str | None, page: Observation) -> None:
    if remark and holds_secret(remark, page):
        raise BackseatError(
            "That remark seems to hold a password, a code or a card number, so it was not stored. "
            "If it does not, put it in other words."
        )
    for call in calls:
        element = element_named(name := target_of(call), page)
        if name and element is None:
            raise BackseatError(f"That page had no “{name}”.")
        if is_secret(call, page):
            raise BackseatError(f"“{name}” is a secret field, and what goes into those is never stored.")
        if call.name == "select" and element and element.options and call.option not in element.options:
            raise BackseatError(f"“{name}” had no option “{call.option}”.")


def _swap_in_taught(
    proposed: list[Call], calls: Sequence[Call], taught: Sequence[Call], page: Observation
) -> list[Call]:
    """Returns the proposal, with each step that the user now goes back to swapped for what they had taught instead.

    A lesson is a departure from a proposal, so going back to the agent's own choice would otherwise make none.
    """

    def swapped(call: Call) -> Call:
        for each in reversed(taught):
            is_rival = same_slot(each, call, page) or (is_press(each, page) and is_press(call, page))
            if is_rival and each not in calls:
                return each
        return call

    return [swapped(call) if call in calls else call for call in proposed]


def _build_turns(
    edit: Episode, earlier: Sequence[Turn], moment: Turn, proposed: list[Call], calls: list[Call], remark: str | None
) -> list[Turn]:
    """Returns the turns of a later correction: those that led up to it, the proposal, and the user's answer."""
    retold = ({name: getattr(each, name) for name in RETOLD} for each in earlier)
    story = [Turn(episode_id=edit.id, actor=Actor.DEMONSTRATOR, outcome=Outcome.NOTED, **each) for each in retold]

    def add(actor: Actor, outcome: Outcome, **columns: object) -> str:
        seen = {} if "remark" in columns else {"observation": moment.observation, "screenshot": moment.screenshot}
        row = Turn(episode_id=edit.id, position=len(story), actor=actor, outcome=outcome)
        story.append(row.sqlmodel_update(seen | columns))
        return row.id

    if remark:
        outcome = Outcome.REJECTED if proposed else Outcome.WITHDRAWN
        add(Actor.POLICY, outcome, **same_results(proposed, OBJECTED, CallStatus.OBJECTED))
        add(Actor.USER, Outcome.NOTED, remark=remark)
    elif calls == proposed:  # it takes the correction back, and teaches nothing in its place
        add(Actor.USER, Outcome.NOTED, **same_results(calls, USER_FEEDBACK))
    else:
        corrects = add(Actor.POLICY, Outcome.CORRECTED, calls=proposed) if proposed else None
        add(Actor.USER, Outcome.SHOWN, corrects=corrects, **same_results(calls, USER_FEEDBACK))
    return story


def revisit(store: Store, turn_id: str, calls: Sequence[Call] = (), remark: str | None = None) -> Episode:
    """Corrects a past turn, with the right calls or a remark, in place of whatever was taught there before.

    Returns the episode that holds the correction. To repeat the last version changes nothing while that is in use.
    """
    if bool(calls) == bool(remark):
        raise BackseatError("Give either the right steps or a remark.")
    calls, remark, turn = [*calls], remark or None, original_turn(store, turn_id)
    with store.holding(turn.episode_id if turn else "") as past:
        if turn is None or past is None:
            raise BackseatError("That turn is no longer stored.")
        if past.status == EpisodeStatus.RUNNING:
            raise BackseatError("That task is still running. Correct it in the page, or stop it first.")
        turns, versions = store.turns(past.id), store.lessons.histories(past.id)[turn.id]
        moment, proposed = moment_of(turn, turns)
        if (page := moment.observation) is None or is_hand_over(page):
            raise BackseatError("That turn has no page that Backseat learns from.")
        last = versions[-1] if versions else None
        before = store.lessons.of(last) if last else []
        is_out_of_use = bool(before) and all(each.keep != Keep.ALWAYS or each.replaced_by for each in before)
        if last and (last.calls, last.remark) == (calls, remark) and not is_out_of_use:
            return store.episode(last.episode_id) or past
        if not last and calls and calls == proposed:
            raise BackseatError("That is what it proposed. Change a step first.")
        _check_switches(store, past, replaces=bool(last))
        _check_correction([call for call in calls if not last or call not in last.calls], remark, page)

        kept = past.model_dump(include={"agent", "task", "model", "profile", "files", "sites"})
        edit = Episode(**kept, status=EpisodeStatus.STOPPED, revisits=turn.id)
        taught = [call for version in versions for lesson in store.lessons.of(version) if (call := call_of(lesson))]
        proposed = _swap_in_taught(proposed, calls, taught, page)
        story = _build_turns(edit, turns[: moment.position], moment, proposed, calls, remark)
        is_learning = store.sites.rules().allow("train", edit.sites)
        store.lessons.add_edit(edit, story, lessons_in(edit, story) if is_learning else [])
    return edit
