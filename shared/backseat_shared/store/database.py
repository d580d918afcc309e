"""Opens the SQLite database, and brings it to the current format."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import DatabaseError

from backseat_shared.errors import BackseatError


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def open_database(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30})
    event.listen(engine, "connect", _configure)
    config = Config()
    config.set_main_option("script_location", "backseat_shared.store:migrations")
    try:
        # The backend and the trainer start together, and only one of them may migrate.
        with FileLock(path.with_suffix(".lock")), engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 would not wrap DDL in a transaction
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError as error:
        raise BackseatError(f"{path} was written by a newer Backseat. Upgrade to open it.") from error
    except DatabaseError as error:
        raise BackseatError(f"Cannot open {path}: {error.orig}. It was left as it is.") from error
    return engine
