"""The routines, as they are stored: each with its versions, its wordings and its runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Engine
from sqlmodel import Session, SQLModel, col, delete, func, select, update

from backseat_shared.errors import BackseatError
from backseat_shared.routines.routine import Routine
from backseat_shared.routines.templates import names_in, readable
from backseat_shared.sites import site_of
from backseat_shared.store.sites import Sites
from backseat_shared.tables import Episode, RoutineRun, RoutineVersion, StoredRoutine, Trace, Wording, among

GONE = "That routine is no longer stored."


def sites_of(routine: Routine) -> set[str]:
    """Returns every site that the routine visits."""
    after = [step.expects.address for step in routine.steps]
    return set(filter(None, map(site_of, [routine.start, *(step.address for step in routine.steps), *after])))


@dataclass(frozen=True)
class Current:
    """A routine with the version that is in force."""

    row: StoredRoutine
    version: RoutineVersion
    wordings: Sequence[Wording]

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def body(self) -> Routine:
        return self.version.body

    @property
    def name(self) -> str:
        return self.row.name or readable(self.body.sentence)

    @property
    def is_granted(self) -> bool:
        return self.row.granted == self.version.id

    @property
    def templates(self) -> list[str]:
        """Its sentence, then the confirmed wordings that give just the parameters which it has now."""
        fitting = [each.template for each in self.wordings if {*names_in(each.template)} == {*self.body.examples}]
        return [*dict.fromkeys([self.body.sentence, *fitting])]


class Routines:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _session(self) -> Session:
        return Session(self._engine, expire_on_commit=False)

    def _add(self, *rows: SQLModel) -> None:
        with self._session() as session:
            for row in rows:
                session.add(row)
                session.flush()  # in this order, since each may refer to the one before
            session.commit()

    def all(self, site: str | None = None, routine_id: str | None = None) -> list[Current]:
        """Returns the routines, newest first, optionally only those of one site or id."""
        chosen = among(StoredRoutine.site, [site] if site else None)
        chosen &= among(StoredRoutine.id, [routine_id] if routine_id else None)
        in_force = select(func.max(RoutineVersion.number)).where(
            RoutineVersion.routine_id == StoredRoutine.id, col(RoutineVersion.undone).is_(False)
        )
        query = select(StoredRoutine, RoutineVersion).join(RoutineVersion).where(chosen)
        query = query.where(RoutineVersion.number == in_force.correlate(StoredRoutine).scalar_subquery())
        with self._session() as session:
            found = session.exec(query.order_by(col(StoredRoutine.created_at).desc())).all()
            said = session.exec(select(Wording).join(StoredRoutine).where(chosen).order_by(col(Wording.created_at)))
            wordings = said.all()
        return [Current(row, version, [e for e in wordings if e.routine_id == row.id]) for row, version in found]

    def usable(self, site: str | None = None) -> list[Current]:
        """Returns the routines that visit no site which is blocked, or has storing or learning switched off."""
        rules = Sites(self._engine).rules()
        return [each for each in self.all(site) if rules.allow("train", sites_of(each.body))]

    def get(self, routine_id: str) -> Current:
        if not routine_id or not (found := self.all(routine_id=routine_id)):
            raise BackseatError(GONE)
        return found[0]

    def made_of(self, episode_id: str) -> Current | None:
        with self._session() as session:
            found = session.exec(select(StoredRoutine.id).where(StoredRoutine.episode_id == episode_id)).first()
        return next(iter(self.all(routine_id=found)), None) if found else None

    def create(self, body: Routine, episode_id: str | None = None, name: str = "") -> Current:
        """Stores a new routine. Without an episode it counts as imported."""
        row = StoredRoutine(episode_id=episode_id, site=site_of(body.start) or "", name=name)
        version = RoutineVersion(routine_id=row.id, number=1, cause="shown" if episode_id else "imported", body=body)
        self._add(row, version)
        return Current(row, version, [])

    def revise(self, routine: Current, body: Routine, repaired_in: str | None = None) -> None:
        """Adds a version: a repair made in that episode, or else an edit. A grant does not carry over."""
        number = max((each.number for each in self.versions(routine.id)), default=0) + 1
        cause = "repaired" if repaired_in else "edited"
        version = RoutineVersion(routine_id=routine.id, number=number, cause=cause, body=body)
        version.parent_id, version.episode_id = routine.version.id, repaired_in
        self._add(version)

    def undo(self, routine: Current) -> None:
        if routine.version.parent_id is None:
            raise BackseatError("This routine has no change to undo.")
        self._add(routine.version.sqlmodel_update({"undone": True}))

    def rename(self, routine: Current, name: str) -> None:
        self._add(routine.row.sqlmodel_update({"name": name}))

    def grant(self, routine: Current, granted: bool = True) -> None:
        """Lets the steps of the version in force run unasked, or withdraws that."""
        self._add(routine.row.sqlmodel_update({"granted": routine.version.id if granted else None}))

    def delete(self, *routine_ids: str) -> None:
        """Deletes routines, but leaves traces, so that forgetting one's source still finds the tasks that it ran."""
        with self._session() as session:
            for row in session.exec(select(StoredRoutine).where(col(StoredRoutine.id).in_(routine_ids))).all():
                versions = session.exec(select(RoutineVersion).where(RoutineVersion.routine_id == row.id)).all()
                sites = sorted({site for each in versions for site in sites_of(each.body)})
                session.merge(Trace(id=row.id, episode_id=row.id, sites=sites))
                for source in filter(None, {row.episode_id, *(each.episode_id for each in versions)}):
                    session.merge(Trace(id=row.id, episode_id=source))
            session.exec(delete(StoredRoutine).where(col(StoredRoutine.id).in_(routine_ids)))
            session.commit()

    def versions(self, routine_id: str) -> Sequence[RoutineVersion]:
        """Returns all versions of a routine, oldest first."""
        query = select(RoutineVersion).where(RoutineVersion.routine_id == routine_id)
        with self._session() as session:
            return session.exec(query.order_by(col(RoutineVersion.number))).all()

    def add_wording(self, routine: Current, template: str, episode_id: str | None = None) -> None:
        if template not in routine.templates:
            self._add(Wording(routine_id=routine.id, episode_id=episode_id, template=template))

    def remove_wording(self, wording_id: str) -> None:
        with self._session() as session:
            session.exec(delete(Wording).where(col(Wording.id) == wording_id))
            session.commit()

    def runs(self, routine_id: str, key: str | None = None, limit: int | None = None) -> Sequence[RoutineRun]:
        """Returns a routine's runs, newest first. With a key, only those for that row of a file."""
        has_key = among(RoutineRun.key, [key] if key else None)
        query = select(RoutineRun).where(RoutineRun.routine_id == routine_id, has_key)
        with self._session() as session:
            return session.exec(query.order_by(col(RoutineRun.started_at).desc()).limit(limit)).all()

    def run_in(self, episode_id: str) -> RoutineRun | None:
        with self._session() as session:
            return session.exec(select(RoutineRun).where(RoutineRun.episode_id == episode_id)).first()

    def begin_run(self, run: RoutineRun) -> None:
        with self._session() as session:
            session.add(run)
            session.exec(update(Episode).where(col(Episode.id) == run.episode_id).values(routine=run.routine_id))
            session.commit()

    def note_run(self, run: RoutineRun, **columns: object) -> None:
        """Updates the run's columns. It changes nothing in the store if the routine has been deleted meanwhile."""
        run.sqlmodel_update(columns)
        with self._session() as session:
            session.exec(update(RoutineRun).where(col(RoutineRun.id) == run.id).values(columns))
            session.commit()
