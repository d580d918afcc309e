"""Format 3: signals, checks of judges and lessons; a turn's hints; an adapter's standing; the pin."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def _of_episode() -> list[sa.Column[str]]:
    episode = sa.ForeignKey("episode.id", ondelete="CASCADE")
    return [
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("episode_id", sa.String, episode, nullable=False, index=True),
    ]


def upgrade() -> None:
    op.add_column("episode", sa.Column("taught", sa.Boolean, nullable=False, server_default="0"))
    op.add_column("episode", sa.Column("extracted", sa.Integer, nullable=False, server_default="0"))
    op.add_column("episode", sa.Column("judged_by", sa.String))
    op.add_column("turn", sa.Column("hints", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("adapter", sa.Column("starter", sa.String))
    op.add_column("adapter", sa.Column("standing", sa.String(32), nullable=False, server_default="accepted"))
    op.add_column("adapter", sa.Column("verdict", sa.String, nullable=False, server_default=""))
    op.create_table(
        "pin", sa.Column("agent", sa.String, primary_key=True), sa.Column("version", sa.String, nullable=False)
    )
    op.create_table(
        "signal",
        *_of_episode(),
        sa.Column("turn_id", sa.String, index=True),
        sa.Column("source", sa.String(32), nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("value", sa.Float),
        sa.Column("hint", sa.String),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("judge", sa.String),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    counts = ("successes", "successes_found", "failures", "failures_found")
    op.create_table(
        "judgecheck",
        sa.Column("judge", sa.String, primary_key=True),
        sa.Column("question", sa.String(32), primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
        sa.Column("trusted", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "lesson",
        *_of_episode(),
        sa.Column("turn_id", sa.String, nullable=False, index=True),
        sa.Column("profile", sa.String),
        sa.Column("site", sa.String, nullable=False, index=True),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("page", sa.JSON, nullable=False),
        sa.Column("remark", sa.String),
        sa.Column("call", sa.JSON),
        sa.Column("proposed", sa.JSON, nullable=False),
        sa.Column("keep", sa.String(32), nullable=False),
        sa.Column("decided_at", sa.DateTime),
        sa.Column("replaced_by", sa.String),
        sa.Column("cues", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
