"""Format 6: other agents, and their sessions."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "agent", sa.Column("name", sa.String, primary_key=True), sa.Column("model", sa.String, nullable=False)
    )
    op.add_column("episode", sa.Column("session", sa.String))
    op.add_column("turn", sa.Column("exchange", sa.JSON))
    op.add_column("summary", sa.Column("agent", sa.String, nullable=False, server_default="browser"))
    op.create_index("ix_episode_session", "episode", ["agent", "session"])
    op.create_index("ix_episode_open", "episode", ["status", "agent"])
    op.create_index("ix_episode_agent", "episode", ["agent", "started_at"])
    op.create_index("ix_summary_agent", "summary", ["agent", "started_at"])
