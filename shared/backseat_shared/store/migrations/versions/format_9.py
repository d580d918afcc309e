"""Format 9: the typed status of each call."""

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"


def upgrade() -> None:
    op.add_column("turn", sa.Column("statuses", sa.JSON, nullable=False, server_default="[]"))
