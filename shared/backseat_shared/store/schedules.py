"""The schedules of routines: when each is due, and the claims that keep a run from being made twice."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from backseat_shared.tables import Schedule

_WEEK = 7


def _times_around(schedule: Schedule, moment: datetime) -> Iterator[datetime]:
    """Yields the times of a week before and after, by this computer's clock on each day. Summer time counts."""
    today, hour = moment.astimezone().date(), time.fromisoformat(schedule.time)
    days = (today + timedelta(offset) for offset in range(-_WEEK, _WEEK + 1))
    return (datetime.combine(day, hour).astimezone(UTC) for day in days if day.weekday() in schedule.days)


def last_due(schedule: Schedule, moment: datetime) -> datetime:
    return max(each for each in _times_around(schedule, moment) if each <= moment)


def next_due(schedule: Schedule, moment: datetime) -> datetime:
    return min(each for each in _times_around(schedule, moment) if each > moment)


class Schedules:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def all(self) -> Sequence[Schedule]:
        with Session(self._engine) as session:
            return session.exec(select(Schedule).order_by(Schedule.time, Schedule.id)).all()

    def change(self, seen: Schedule, **columns: object) -> bool:
        """Updates a schedule, unless it has been deleted or has moved on since it was read. Only one caller wins."""
        same = (col(getattr(Schedule, name)) == getattr(seen, name) for name in ("id", "settled_at", "is_missed"))
        with Session(self._engine) as session:
            is_changed = session.exec(update(Schedule).where(*same).values(columns)).rowcount > 0
            session.commit()
        if is_changed:
            seen.sqlmodel_update(columns)
        return is_changed

    def delete(self, schedule_id: str) -> None:
        with Session(self._engine) as session:
            session.exec(delete(Schedule).where(col(Schedule.id) == schedule_id))
            session.commit()
