"""Format 8: where a task's words came from, whether it went off the record, and what autopilot may do."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column("episode", sa.Column("private", sa.Boolean, nullable=False, server_default=sa.false()))
    for name in ("follows", "cause"):
        op.add_column("episode", sa.Column(name, sa.String))
    op.create_table(
        "permit",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("profile", "site", "likeness")),
        sa.Column("label", sa.String, nullable=False),
        sa.Column("irreversible", sa.Boolean, nullable=False),
        sa.Column("episode_id", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
