"""Format 1: episodes, turns, events and adapters."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _episode_id() -> sa.Column[str]:
    episode = sa.ForeignKey("episode.id", ondelete="CASCADE")
    return sa.Column("episode_id", sa.String, episode, nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "episode",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("profile", sa.String),
        sa.Column("source", sa.String),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("answer", sa.String),
        sa.Column("error", sa.String),
        sa.Column("reward", sa.Float),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime),
    )
    op.create_table(
        "turn",
        sa.Column("id", sa.String, primary_key=True),
        _episode_id(),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("actor", sa.String(32), nullable=False),
        sa.Column("outcome", sa.String(32), nullable=False, index=True),
        sa.Column("corrects", sa.String),
        sa.Column("calls", sa.JSON, nullable=False),
        sa.Column("feedback", sa.JSON, nullable=False),
        sa.Column("remark", sa.String),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("messages", sa.JSON, nullable=False),
        sa.Column("reply", sa.String),
        sa.Column("adapter", sa.String),
        sa.Column("grammar", sa.String),
        sa.Column("temperature", sa.Float),
        sa.Column("prompt_token_ids", sa.JSON, nullable=False),
        sa.Column("token_ids", sa.JSON, nullable=False),
        sa.Column("logprobs", sa.JSON, nullable=False),
        sa.Column("observation", sa.JSON),
        sa.Column("screenshot", sa.String),
        sa.Column("next_observation", sa.JSON),
        sa.Column("next_screenshot", sa.String),
    )
    op.create_table(
        "event",
        sa.Column("id", sa.String, primary_key=True),
        _episode_id(),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "adapter",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("base_model", sa.String, nullable=False),
        sa.Column("base_revision", sa.String, nullable=False),
        sa.Column("prompt_version", sa.Integer, nullable=False),
        sa.Column("parent", sa.String),
        sa.Column("trained_on", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
