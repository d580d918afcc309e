"""The lessons, as they are stored. Each change settles the contradictions on its site again."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from sqlalchemy import Engine
from sqlmodel import Session, col, func, select, update

from backseat_shared.errors import BackseatError
from backseat_shared.lessons.conflicts import reconcile
from backseat_shared.store import edits
from backseat_shared.store.order import after, decision_time, rowid
from backseat_shared.tables import Episode, Keep, Lesson, RoutineVersion, Turn

SETTLED_PER_SITE = 200
"""Only the newest so many of a site are compared with one another, and recalled."""


class Superseded(BackseatError):
    def __init__(self) -> None:
        super().__init__("A later edit has replaced that lesson. To have it back, edit its turn in the dashboard.")


def _put_in_order(session: Session, lessons: Iterable[Lesson]) -> list[Lesson]:
    """Dates each lesson after those of its site's earlier turns, whatever the clock said. Returns those that moved.

    One that no longer has its turn's date has been given its place already.
    """
    moved = []
    for lesson in lessons:
        is_own = (Turn.id == lesson.turn_id, Turn.created_at == lesson.created_at)
        if (place := session.exec(select(rowid(Turn)).select_from(Turn).where(*is_own)).first()) is None:
            continue
        dated_later = select(func.max(Lesson.created_at)).where(Lesson.created_at >= lesson.created_at)
        earlier = dated_later.join(Turn, col(Turn.id) == Lesson.turn_id).where(rowid(Turn) < place)
        # In a function, or SQLite would walk all of the site's lessons in place of the few that are dated later.
        if newest := session.scalar(earlier.where(func.coalesce(Lesson.site, "") == lesson.site)):
            lesson.created_at = after(lesson.created_at, newest)
            moved.append(lesson)
    return moved


def _apply_edits(session: Session, episode_ids: Iterable[str]) -> list[Lesson]:
    tasks = {edits.task_of(session, each) for each in {*episode_ids}}
    histories = [versions for task_id in tasks for versions in edits.edited_histories(session, task_id)]
    return [lesson for versions in histories for lesson in edits.discard_superseded(session, versions)]


def _mark_unread(session: Session, episode_ids: Collection[str]) -> None:
    """Marks the episodes so that their signals are extracted again."""
    session.exec(update(Episode).where(col(Episode.id).in_(episode_ids)).values(extracted=0))


def _undo_repair(session: Session, episode_id: str) -> None:
    """Undoes the repair that this episode's corrections made to a routine, unless a later version builds on it."""
    built_on = select(RoutineVersion.parent_id).where(col(RoutineVersion.undone).is_(False))
    for version in session.exec(select(RoutineVersion).where(RoutineVersion.episode_id == episode_id)).all():
        version.undone |= session.exec(built_on.where(RoutineVersion.parent_id == version.id)).first() is None


class Lessons:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _session(self) -> Session:
        return Session(self._engine, expire_on_commit=False)

    @staticmethod
    def _on(session: Session, site: str, profile: str | None, recordings: bool = True) -> list[Lesson]:
        query = select(Lesson.id).where(Lesson.site == site, Lesson.profile == profile)
        if not recordings:
            query = query.join(Episode).where(col(Episode.taught).is_(False))
        newest = query.order_by(col(Lesson.created_at).desc(), col(Lesson.id).desc()).limit(SETTLED_PER_SITE)
        # By their ids, or SQLite would sort the page of every lesson that the site has.
        lessons = session.exec(select(Lesson).where(col(Lesson.id).in_(newest)))
        return sorted(lessons, key=lambda each: (each.created_at, each.id))

    def on(self, site: str, profile: str | None, *, recordings: bool = True) -> list[Lesson]:
        """Returns a site's lessons, oldest first. Without `recordings`, only those from corrections and remarks."""
        with self._session() as session:
            return self._on(session, site, profile, recordings)

    def all(self, episode_id: str | None = None) -> Sequence[Lesson]:
        query = select(Lesson) if episode_id is None else select(Lesson).where(Lesson.episode_id == episode_id)
        with self._session() as session:
            return session.exec(query.order_by(col(Lesson.created_at), col(Lesson.id))).all()

    def replaced_by(self, lesson_id: str) -> Sequence[Lesson]:
        with self._session() as session:
            return session.exec(select(Lesson).where(Lesson.replaced_by == lesson_id)).all()

    def not_kept(self, episode_id: str) -> set[str]:
        """Returns the episode's turns that have a lesson which the user deleted, or kept for one task."""
        query = select(Lesson.turn_id).where(Lesson.episode_id == episode_id, Lesson.keep != Keep.ALWAYS)
        with self._session() as session:
            return {*session.exec(query)}

    def task_of(self, episode_id: str) -> str:
        """Returns the id of the task that an episode is, or is a later correction of."""
        with self._session() as session:
            return edits.task_of(session, episode_id)

    def histories(self, task_id: str) -> dict[str, list[edits.Version]]:
        """Returns, for each turn of a task, the versions of what the user taught there. The last one holds."""
        with self._session() as session:
            return edits.histories(session, task_id)

    def of(self, version: edits.Version) -> Sequence[Lesson]:
        with self._session() as session:
            return edits.lessons_of(session, version)

    def superseded(self, episode_ids: Collection[str] | None = None) -> dict[str, datetime]:
        """Returns when each turn that a later edit has replaced was replaced, whether or not it made a lesson."""
        with self._session() as session:
            return edits.superseded(session, episode_ids)

    def settle(self, session: Session, places: Iterable[tuple[str, str | None]]) -> None:
        """Reconciles the lessons of each place, which is a site and a profile."""
        for site, profile in places:
            reconcile(self._on(session, site, profile))

    def _commit(self, session: Session, changed: Iterable[Lesson]) -> None:
        self.settle(session, {(each.site, each.profile) for each in changed})
        session.commit()

    def note(self, lessons: Sequence[Lesson]) -> None:
        """Adds the lessons that are new. Of a stored one it updates only the call, which a remark gets later."""
        with self._session() as session:
            changed = []
            for lesson in lessons:
                stored = session.get(Lesson, lesson.id)
                if stored is None or stored.call != lesson.call:
                    changed.append(stored.sqlmodel_update({"call": lesson.call}) if stored else lesson)
            session.add_all(changed)
            _put_in_order(session, changed)
            self._commit(session, [*changed, *_apply_edits(session, (each.episode_id for each in changed))])

    def repair(self, episode_id: str) -> None:
        """Applies the order and the edit history to an episode's lessons, which an earlier release may have stored."""
        with self._session() as session:
            moved = _put_in_order(session, session.exec(select(Lesson).where(Lesson.episode_id == episode_id)).all())
            self._commit(session, [*moved, *_apply_edits(session, [episode_id])])

    def add_edit(self, edit: Episode, turns: Sequence[Turn], lessons: Sequence[Lesson]) -> None:
        """Stores a later correction in place of the version before it, all or nothing.

        A lesson that the user had deleted stays deleted, unless the edit does nothing but teach it again.
        """
        with self._session() as session:
            task_id = session.get_one(Turn, edit.revisits).episode_id
            versions = edits.histories(session, task_id)[edit.revisits or ""]
            before = edits.lessons_of(session, versions[-1]) if versions else []
            wishes = [edits.wish_for(session, each, versions) for each in lessons]
            is_taught_again = Keep.ALWAYS not in {*wishes, *(each.keep for each in before)}
            changes_another = len(lessons) != len(before) or not all(edits.twin_of(each, before) for each in lessons)
            edit.started_at = edit.ended_at = decision_time(session)
            for lesson, wish in zip(lessons, wishes, strict=True):
                if wish != Keep.ALWAYS and not is_taught_again:
                    lesson.keep, lesson.decided_at = wish, edit.started_at
                if (twin := edits.twin_of(lesson, before)) and twin.replaced_by and changes_another:
                    lesson.created_at = twin.created_at  # the edit was not about it, so it overtakes no newer lesson
            for rows in ([edit], turns, lessons):
                session.add_all(rows)
                session.flush()
            _put_in_order(session, lessons)
            _mark_unread(session, [task_id, *(each.episode_id for each in versions[-1:])])
            self._commit(session, [*lessons, *_apply_edits(session, [task_id])])

    def keep(self, lesson_id: str, keep: Keep, profile: str | None = None) -> bool:
        """Sets how a lesson is kept, or returns False if it is not found in `profile`. It may raise `Superseded`."""
        with self._session() as session:
            lesson = session.get(Lesson, lesson_id)
            if lesson is None or profile not in (None, lesson.profile):
                return False
            if lesson.keep != keep:
                if keep != Keep.DISCARD and lesson.turn_id in edits.superseded(session, [lesson.episode_id]):
                    raise Superseded
                lesson.keep, lesson.decided_at = keep, decision_time(session)
                _mark_unread(session, [lesson.episode_id])
                if keep != Keep.ALWAYS:
                    _undo_repair(session, lesson.episode_id)
            self._commit(session, [lesson])
            return True
