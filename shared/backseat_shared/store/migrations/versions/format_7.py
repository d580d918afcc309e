"""Format 7: routines, with their versions, wordings and runs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def _reference(name: str, table: str, *, nullable: bool = True, ondelete: str = "CASCADE") -> sa.Column[Any]:
    return sa.Column(name, sa.String, sa.ForeignKey(f"{table}.id", ondelete=ondelete), nullable=nullable, index=True)


def _create(table: str, time: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        table, sa.Column("id", sa.String, primary_key=True), *columns, sa.Column(time, sa.DateTime, nullable=False)
    )


def upgrade() -> None:
    for name in ("checked", "compiled"):
        op.add_column("episode", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("turn", sa.Column("routine", sa.String))
    _create(
        "routine",
        "created_at",
        _reference("episode_id", "episode"),
        sa.Column("site", sa.String, nullable=False, index=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("granted", sa.String),
    )
    _create(
        "routineversion",
        "created_at",
        _reference("routine_id", "routine", nullable=False),
        _reference("parent_id", "routineversion"),
        _reference("episode_id", "episode"),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("cause", sa.String, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
        sa.Column("undone", sa.Boolean, nullable=False),
    )
    _create(
        "wording",
        "created_at",
        _reference("routine_id", "routine", nullable=False),
        _reference("episode_id", "episode"),
        sa.Column("template", sa.String, nullable=False),
    )
    _create(
        "routinerun",
        "started_at",
        _reference("routine_id", "routine", nullable=False),
        _reference("episode_id", "episode", ondelete="SET NULL"),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("key", sa.String, index=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("sent", sa.JSON, nullable=False),
        sa.Column("sending", sa.Integer),
    )
