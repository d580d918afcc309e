"""Format 2: rules and grants for sites; an episode's files and sites; the events behind a turn."""

import json
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from backseat_shared.sites import site_of

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for table, name in (("episode", "files"), ("episode", "sites"), ("turn", "events")):
        op.add_column(table, sa.Column(name, sa.JSON, nullable=False, server_default="[]"))
    switches = [sa.Column(name, sa.Boolean, nullable=False) for name in ("blocked", "store", "train", "send")]
    op.create_table("siterule", sa.Column("site", sa.String, primary_key=True), *switches)
    op.create_table("grant", *(sa.Column(name, sa.String, primary_key=True) for name in ("profile", "site")))

    # So that switching training off for a site also holds for what was stored before.
    connection = op.get_bind()
    seen: defaultdict[str, set[str]] = defaultdict(set)
    query = "SELECT episode_id, json_extract(observation, '$.url'), json_extract(next_observation, '$.url') FROM turn"
    for episode_id, *urls in connection.exec_driver_sql(query):
        seen[episode_id].update(filter(None, (site_of(url or "") for url in urls)))
    for episode_id, sites in seen.items():
        connection.exec_driver_sql("UPDATE episode SET sites = ? WHERE id = ?", (json.dumps(sorted(sites)), episode_id))
