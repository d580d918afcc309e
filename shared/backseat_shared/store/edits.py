"""The edit history of a task's corrections. Of the versions of one moment, only the last holds.

A moment is a proposal together with the user's answer to it, or else a turn alone. Its first version may have been made
in the page. Each later one is the last turn of an episode that `revisits` a turn of the moment.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from sqlmodel import Session, col, select

from backseat_shared.protocol.calls import Call
from backseat_shared.store.order import decision_time, rowid
from backseat_shared.tables import Actor, Episode, Keep, Lesson, Outcome, Turn, among

_WITHOUT_PAGES: list[Any] = [Turn.id, Turn.actor, Turn.outcome, Turn.corrects, Turn.calls, Turn.remark]


@dataclass(frozen=True)
class Version:
    """What the user showed or said about a moment, at one time."""

    episode_id: str
    turn_id: str
    """The user's turn that holds it, and its lessons."""
    about: str
    """The turn of the task at which it is shown."""
    calls: list[Call]
    remark: str | None
    rejected: str | None
    """The proposal that its remark turned down, by which the trainer knows it."""
    edited_at: datetime | None = None
    """None if it was made in the page."""


def task_of(session: Session, episode_id: str) -> str:
    """Returns the id of the task that an episode is, or is a later correction of."""
    revisited = select(Episode.revisits).where(Episode.id == episode_id).scalar_subquery()
    return session.exec(select(Turn.episode_id).where(Turn.id == revisited)).first() or episode_id


def _turns(session: Session, episode_id: str) -> Sequence[Any]:
    query = select(*_WITHOUT_PAGES).where(Turn.episode_id == episode_id)
    return [*session.exec(query.order_by(col(Turn.position)))]


def _edits(session: Session, task_id: str) -> Sequence[Episode]:
    turns = select(Turn.id).where(Turn.episode_id == task_id)
    return session.exec(select(Episode).where(col(Episode.revisits).in_(turns)).order_by(rowid(Episode))).all()


def _version(episode_id: str, before: Any, turn: Any, about: str, edited_at: datetime | None = None) -> Version:
    rejected = before.id if before and turn.remark and before.outcome == Outcome.REJECTED else None
    return Version(episode_id, turn.id, about, turn.calls, turn.remark, rejected, edited_at)


def histories(session: Session, task_id: str) -> dict[str, list[Version]]:
    """Returns the versions of each turn's moment, oldest first. The turns of one moment share one list."""
    found: dict[str, list[Version]] = {}
    for before, turn in pairwise([None, *_turns(session, task_id)]):
        assert turn is not None
        is_users = turn.actor == Actor.USER
        answered = before.id if before and before.outcome == Outcome.REJECTED else turn.corrects
        found[turn.id] = found.get(answered, []) if is_users else []
        if is_users and (turn.remark or turn.outcome == Outcome.SHOWN):
            found[turn.id].append(_version(task_id, before, turn, turn.id))
    for edit in _edits(session, task_id):
        assert edit.revisits is not None
        turns = [None, *_turns(session, edit.id)]
        if len(turns) > 1:
            found[edit.revisits].append(_version(edit.id, turns[-2], turns[-1], edit.revisits, edit.started_at))
    return found


def edited_histories(session: Session, task_id: str) -> list[list[Version]]:
    """Returns the history of each moment that has been corrected or edited since its task."""
    if not _edits(session, task_id):
        return []
    found = histories(session, task_id).values()
    return [*{each[-1].turn_id: each for each in found if each and each[-1].edited_at}.values()]


def superseded(session: Session, episode_ids: Collection[str] | None = None) -> dict[str, datetime]:
    """Returns when each turn that a later edit has replaced was replaced, in these episodes' tasks or in all."""
    tasks = None if episode_ids is None else {task_of(session, each) for each in episode_ids}
    edited = select(Turn.episode_id).join(Episode, col(Episode.revisits) == Turn.id).distinct()
    return {
        turn_id: newer.edited_at
        for task_id in session.exec(edited.where(among(Turn.episode_id, tasks))).all()
        for versions in edited_histories(session, task_id)
        for older, newer in pairwise(versions)
        for turn_id in (older.turn_id, older.rejected)
        if turn_id and newer.edited_at
    }


def lessons_of(session: Session, version: Version) -> Sequence[Lesson]:
    """Returns the version's lessons, in the order of its steps."""
    return session.exec(select(Lesson).where(Lesson.turn_id == version.turn_id).order_by(rowid(Lesson))).all()


def twin_of(lesson: Lesson, others: Sequence[Lesson]) -> Lesson | None:
    """Returns the one of the others that is the same remark or the same step."""
    return next((each for each in others if (each.remark or each.call) == (lesson.remark or lesson.call)), None)


def wish_for(session: Session, lesson: Lesson, versions: Sequence[Version]) -> Keep:
    """Returns what the user last decided about the lesson's twin in these versions, so a deleted one stays deleted."""
    replaced_at = None
    for version in reversed(versions):
        if twin := twin_of(lesson, lessons_of(session, version)):
            is_by_an_edit = replaced_at and twin.decided_at and twin.decided_at >= replaced_at
            return Keep.ALWAYS if is_by_an_edit else twin.keep
        replaced_at = version.edited_at
    return Keep.ALWAYS


def discard_superseded(session: Session, versions: Sequence[Version]) -> list[Lesson]:
    """Discards the lessons of all but the last version, and returns those that it changed.

    An earlier release let the user bring one back after an edit. Such a one stays until the next edit.
    """
    edited_at = versions[-1].edited_at
    older = [each for version in versions[:-1] for each in lessons_of(session, version) if each.keep != Keep.DISCARD]
    outdated = [each for each in older if not (edited_at and each.decided_at and each.decided_at > edited_at)]
    for lesson in outdated:
        lesson.keep, lesson.decided_at = Keep.DISCARD, decision_time(session)
    return outdated
