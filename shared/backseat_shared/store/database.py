"""Opens the SQLite database, and brings it to the current format."""

import sqlite3
from functools import partial
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.dialects.sqlite.base import SQLiteExecutionContext
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DatabaseError

from backseat_shared.errors import StoreDamaged, StoreError
from backseat_shared.faults import name_database_fault, naming_faults
from backseat_shared.files import StoreLock

DATABASE_FILE, DAMAGED_FOLDER = "backseat.db", "damaged"


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")  # an event is acknowledged as soon as it is committed


def _name_the_cause(path: Path, context: ExceptionContext) -> None:
    if fault := name_database_fault(context.original_exception, path):
        raise fault


class _CheckedReading(SQLiteExecutionContext):
    """Names a stored value that its column's type cannot read. SQLAlchemy has no event for that."""

    def get_result_processor(self, type_: Any, colname: str, coltype: Any) -> Any:
        if (read := super().get_result_processor(type_, colname, coltype)) is None:
            return None
        path = Path(self.root_connection.engine.url.database or "")

        def read_checked(value: Any) -> Any:
            try:
                return read(value)
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                raise StoreDamaged(path, f"a value of {colname} cannot be read") from error

        return read_checked


def scrub(engine: Engine) -> None:
    """Rewrites the file and empties its log, so that no deleted row is left in either, nor in a repair's copy."""
    copies = Path(engine.url.database or "").with_name(DAMAGED_FOLDER)
    with naming_faults(copies):
        for copy in copies.glob("*"):
            copy.unlink()
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise StoreError(
                f"Another program is reading {engine.url.database}, so what was deleted is still in its log. "
                "Close that program, and do this again."
            )


def _was_emptied(path: Path) -> bool:
    """SQLite would take an empty file for a new database, and the files that its rows named for rubbish."""
    with naming_faults(path):
        is_empty = path.exists() and path.stat().st_size == 0
        return is_empty and any(any(path.with_name(name).glob("*/*")) for name in ("screenshots", "adapters"))


def open_database(path: Path, revision: str = "head") -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30})
    engine.dialect.execution_ctx_cls = _CheckedReading
    event.listen(engine, "connect", _configure)
    event.listen(engine, "handle_error", partial(_name_the_cause, path))
    config = Config()
    config.set_main_option("script_location", "backseat_shared.store:migrations")
    try:
        with StoreLock(path.with_suffix(".lock")):  # the backend and the trainer start together, and one may migrate
            if _was_emptied(path):
                raise StoreDamaged(path, "it is empty")
            with engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 would not wrap DDL in a transaction
                config.attributes["connection"] = connection
                command.upgrade(config, revision)
    except StoreError:
        engine.dispose()  # a repair may be about to replace the file
        raise
    except CommandError as error:
        raise StoreError(f"{path} was written by a newer Backseat. Upgrade to open it.") from error
    except DatabaseError as error:
        raise StoreDamaged(path, str(error.orig)) from error
    return engine
