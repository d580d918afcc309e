"""Format 12: routines that run on a schedule."""

import sqlalchemy as sa
from alembic import op

revision = "12"
down_revision = "11"


def upgrade() -> None:
    op.create_table(
        "schedule",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("routine_id", sa.String, sa.ForeignKey("routine.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("profile", sa.String, nullable=False),
        sa.Column("given", sa.JSON, nullable=False),
        sa.Column("days", sa.JSON, nullable=False),
        sa.Column("time", sa.String, nullable=False),
        sa.Column("settled_at", sa.DateTime, nullable=False),
        sa.Column("is_missed", sa.Boolean, nullable=False),
        sa.Column("is_announced", sa.Boolean, nullable=False),
        sa.Column("refusal", sa.String, nullable=False),
    )
