"""Format 4: the groups of practice, and the mark on a task that is to be practised."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("episode", sa.Column("practise", sa.Boolean, nullable=False, server_default="0"))
    op.create_table(
        "practicegroup",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("run", sa.String, nullable=False, index=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("base_revision", sa.String, nullable=False),
        sa.Column("adapter", sa.String),
        sa.Column("rewards", sa.JSON, nullable=False),
        sa.Column("step_rewards", sa.JSON, nullable=False),
        sa.Column("faults", sa.JSON, nullable=False),
        sa.Column("state", sa.String(32), nullable=False, index=True),
        sa.Column("batch", sa.String),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
