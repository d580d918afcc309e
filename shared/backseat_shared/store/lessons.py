"""The lessons, as they are stored. Each change settles the contradictions on its site again."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Engine
from sqlmodel import Session, col, select

from backseat_shared.lessons.conflicts import reconcile
from backseat_shared.store.tables import Episode, Keep, Lesson, now

SETTLED_PER_SITE = 200
"""Only the newest so many of a site are compared with one another, and recalled."""


class Lessons:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _session(self) -> Session:
        return Session(self._engine, expire_on_commit=False)

    @staticmethod
    def _on(session: Session, site: str, profile: str | None, recordings: bool = True) -> list[Lesson]:
        query = select(Lesson).where(Lesson.site == site, Lesson.profile == profile)
        if not recordings:
            query = query.join(Episode).where(col(Episode.taught).is_(False))
        newest = query.order_by(col(Lesson.created_at).desc(), col(Lesson.id).desc()).limit(SETTLED_PER_SITE)
        return [*reversed(session.exec(newest).all())]

    def on(self, site: str, profile: str | None, *, recordings: bool = True) -> list[Lesson]:
        """Oldest first, as in every list here. Without `recordings`, only those from corrections and remarks."""
        with self._session() as session:
            return self._on(session, site, profile, recordings)

    def all(self, episode_id: str | None = None) -> Sequence[Lesson]:
        query = select(Lesson) if episode_id is None else select(Lesson).where(Lesson.episode_id == episode_id)
        with self._session() as session:
            return session.exec(query.order_by(col(Lesson.created_at), col(Lesson.id))).all()

    def replaced_by(self, lesson_id: str) -> Sequence[Lesson]:
        with self._session() as session:
            return session.exec(select(Lesson).where(Lesson.replaced_by == lesson_id)).all()

    def settle(self, session: Session, places: Iterable[tuple[str, str | None]]) -> None:
        """A place is a site and a profile."""
        for site, profile in places:
            reconcile(self._on(session, site, profile))

    def _commit(self, session: Session, changed: Iterable[Lesson]) -> None:
        self.settle(session, {(each.site, each.profile) for each in changed})
        session.commit()

    def note(self, lessons: Sequence[Lesson]) -> None:
        """Adds those that are new. Of the others only the call is taken, which a remark gets later."""
        with self._session() as session:
            changed = []
            for lesson in lessons:
                stored = session.get(Lesson, lesson.id)
                if stored is None or stored.call != lesson.call:
                    changed.append(stored.sqlmodel_update({"call": lesson.call}) if stored else lesson)
            session.add_all(changed)
            self._commit(session, changed)

    def keep(self, lesson_id: str, keep: Keep, profile: str | None = None) -> bool:
        """False if there is no such lesson, in this profile if one is given."""
        with self._session() as session:
            lesson = session.get(Lesson, lesson_id)
            if lesson is None or profile not in (None, lesson.profile):
                return False
            if lesson.keep != keep:
                lesson.keep, lesson.decided_at = keep, now()
            self._commit(session, [lesson])
            return True
