"""Format 11: what the user has approved for practising a routine, and the routine's part in a group."""

import sqlalchemy as sa
from alembic import op

revision = "11"
down_revision = "10"


def upgrade() -> None:
    op.add_column("practicegroup", sa.Column("reference", sa.String))
    op.add_column("practicegroup", sa.Column("targets", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("practicegroup", sa.Column("rewordings", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("practicegroup", sa.Column("is_check", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "routineapproval",
        sa.Column("version_id", sa.String, sa.ForeignKey("routineversion.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("body", sa.JSON, nullable=False),
    )
