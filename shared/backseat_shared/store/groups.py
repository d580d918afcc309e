"""Stores the groups of practice rollouts, which collecting hands to training. They are in a store of their own."""

from collections.abc import Sequence

from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from backseat_shared.tables import Group, GroupState, new_id

PRACTICE_FOLDER = "practice"


def routine_source(routine_id: str) -> str:
    """Returns the `source` of the episodes in which a routine is practised."""
    return f"routine-{routine_id}"


def routine_subject(site: str, routine_id: str) -> str:
    """Returns the `subject` of a routine's groups. Like any other, it begins with its site."""
    return f"{site} {routine_source(routine_id)}"


class Groups:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of(self, run: str) -> Sequence[Group]:
        with Session(self._engine) as session:
            return session.exec(select(Group).where(Group.run == run).order_by(col(Group.created_at))).all()

    def waiting(self, state: GroupState) -> Sequence[Group]:
        with Session(self._engine) as session:
            return session.exec(select(Group).where(Group.state == state).order_by(col(Group.created_at))).all()

    def checks(self, subject: str) -> Sequence[dict[str, float]]:
        """Returns the rewards of each of the subject's checks that was scored, oldest first."""
        query = select(col(Group.rewards)).where(
            Group.subject == subject, Group.is_check, Group.state != GroupState.VOID
        )
        with Session(self._engine) as session:
            return [*filter(None, session.exec(query.order_by(col(Group.created_at))))]

    def batches(self) -> list[list[Group]]:
        """Returns the batches that wait for the trainer, oldest first."""
        found: dict[str | None, list[Group]] = {}
        for group in self.waiting(GroupState.BATCHED):
            found.setdefault(group.batch, []).append(group)
        return [*found.values()]

    def hand_over(self, groups: Sequence[Group]) -> None:
        """Hands the groups to the trainer as one batch."""
        self._change(groups, state=GroupState.BATCHED, batch=f"practice-{new_id()}")

    def settle(self, groups: Sequence[Group], state: GroupState) -> None:
        self._change(groups, state=state)

    def _change(self, groups: Sequence[Group], **columns: object) -> None:
        with Session(self._engine) as session:
            session.exec(update(Group).where(col(Group.id).in_([each.id for each in groups])).values(**columns))
            session.commit()
