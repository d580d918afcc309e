"""Format 5: summaries for the dashboard, saved tasks, later corrections, and what pruning and forgetting leave."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("episode", sa.Column("revisits", sa.String))
    op.add_column("episode", sa.Column("saved", sa.Boolean, nullable=False, server_default="0"))
    op.add_column("adapter", sa.Column("losses", sa.JSON, nullable=False, server_default="[]"))
    for column in ("started_at", "extracted", "revisits", "saved"):
        op.create_index(f"ix_episode_{column}", "episode", [column])
    for table, column in (("lesson", "created_at"), ("lesson", "decided_at"), ("adapter", "standing")):
        op.create_index(f"ix_{table}_{column}", table, [column])
    op.create_table(
        "summary",
        sa.Column("episode_id", sa.String, sa.ForeignKey("episode.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("started_at", sa.DateTime, nullable=False, index=True),
        sa.Column("site", sa.String, nullable=False),
        sa.Column("adapter", sa.String),
        sa.Column("turns", sa.Integer, nullable=False),
        sa.Column("corrections", sa.Integer, nullable=False),
        sa.Column("success", sa.Boolean),
    )
    op.create_index("ix_summary_site", "summary", ["site", "started_at"])
    op.create_table(
        "trace",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("episode_id", sa.String, primary_key=True),
        sa.Column("sites", sa.JSON, nullable=False),
    )
    op.create_table("forgotten", sa.Column("id", sa.String, primary_key=True))
