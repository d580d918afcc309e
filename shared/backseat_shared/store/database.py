"""Opens the SQLite database, and brings it to the current format."""

import sqlite3
from functools import partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DatabaseError

from backseat_shared.errors import BackseatError, DiskFull


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")  # an event is acknowledged as soon as it is committed


def _name_the_cause(path: Path, context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        raise DiskFull(path.parent)


def scrub(engine: Engine) -> None:
    """Rewrites the file and empties its log, so that no deleted row is left in either."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise BackseatError(
                f"Another program is reading {engine.url.database}, so what was deleted is still in its log. "
                "Close that program, and do this again."
            )


def open_database(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30})
    event.listen(engine, "connect", _configure)
    event.listen(engine, "handle_error", partial(_name_the_cause, path))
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
