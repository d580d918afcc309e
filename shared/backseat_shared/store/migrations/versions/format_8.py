"""Format 8: the sources of copies, exports, why a task failed, summaries that outlive pruning, and permits."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"

AGENTS_OWN_ERRORS = {
    "turns": "The task was not finished in % turns.%",
    "loop": "The agent did the same % times: it is in a loop.%",
}
"""Earlier formats have only the message."""


def _detach_summaries() -> None:
    names = {"fk": "fk_%(table_name)s"}
    with op.batch_alter_table("summary", naming_convention=names) as summary:
        summary.drop_constraint("fk_summary", type_="foreignkey")


def _fill_in_episodes() -> None:
    run = "SELECT routine_id FROM routinerun WHERE episode_id = episode.id"
    op.execute(f"UPDATE episode SET routine = ({run}) WHERE EXISTS ({run})")
    for cause, error in AGENTS_OWN_ERRORS.items():
        statement = sa.text("UPDATE episode SET cause = :cause WHERE status = 'failed' AND error LIKE :error")
        op.execute(statement.bindparams(cause=cause, error=error))
    # Their summaries are drawn again, since failures and later corrections are now counted differently.
    corrected_later = "SELECT episode_id FROM turn WHERE id IN (SELECT revisits FROM episode)"
    op.execute(f"UPDATE episode SET extracted = 0 WHERE status = 'failed' OR id IN ({corrected_later})")


def upgrade() -> None:
    op.add_column("episode", sa.Column("private", sa.Boolean, nullable=False, server_default=sa.false()))
    for name in ("follows", "cause", "routine"):
        op.add_column("episode", sa.Column(name, sa.String))
    op.add_column("adapter", sa.Column("digest", sa.String, nullable=False, server_default=""))
    _detach_summaries()
    _fill_in_episodes()
    op.create_table(
        "export",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("folder", "digest")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("holds", "stale")),
        sa.Column("is_adapter", sa.Boolean, nullable=False),
    )
    op.create_table(
        "permit",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("profile", "site", "likeness")),
        sa.Column("label", sa.String, nullable=False),
        sa.Column("irreversible", sa.Boolean, nullable=False),
        sa.Column("episode_id", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
