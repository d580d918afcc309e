"""Orders rows by what came first, also where the computer's clock was set back or did not move."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, literal_column
from sqlmodel import Session, SQLModel, col, func, select

from backseat_shared.tables import Adapter, Episode, Lesson, now

_TICK = timedelta(microseconds=1)


def rowid(table: type[SQLModel]) -> ColumnElement[int]:
    """Returns the column that orders a table's rows as they were inserted."""
    return literal_column(f"{table.__tablename__}.rowid")


def after(time: datetime, *earlier: datetime | None) -> datetime:
    """Returns the time, moved on if need be so that it follows all the earlier ones."""
    return max([time, *(each + _TICK for each in earlier if each)])


def decision_time(session: Session) -> datetime:
    """Returns a time for now that follows every stored decision, edit and adapter, since those are compared."""
    newest = (
        select(func.max(Lesson.decided_at)),
        select(func.max(Episode.started_at)).where(col(Episode.revisits) > ""),
        select(func.max(Adapter.created_at)),
    )
    return after(now(), *(session.scalar(each) for each in newest))
