"""Finds damage in a store's database, and rebuilds it from the rows that can still be read."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, Engine, Integer, Table, literal_column, select
from sqlmodel import SQLModel

from backseat_shared.errors import StoreDamaged
from backseat_shared.faults import name_database_fault, naming_faults
from backseat_shared.files import StoreLock
from backseat_shared.store.database import DAMAGED_FOLDER, DATABASE_FILE, open_database
from backseat_shared.tables import now

_ROWID = literal_column("rowid", Integer)
_LONGEST_GAP = 20_000
"""Where a table's last row is not known, the search ends after so many unreadable ids in a row."""


def check_database(engine: Engine) -> None:
    """Reads every page, index and value. It raises StoreDamaged."""
    path = Path(engine.url.database or "")
    with engine.connect() as connection:
        if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
            raise StoreDamaged(path, "it fails SQLite's integrity check")
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StoreDamaged(path, "a row belongs to another that is missing")
        for table in SQLModel.metadata.tables.values():
            with connection.execute(select(table)) as rows:
                for _ in rows:
                    pass


class _Wreck:
    """A damaged database. Each method gives what can be read, and notes the tables of which something could not."""

    def __init__(self, path: Path) -> None:
        self._path, self.incomplete = path, set[str]()
        self._connection = sqlite3.connect(path)
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self._connection.execute("PRAGMA writable_schema = ON")  # so that a file that was cut short opens

    def close(self) -> None:
        self._connection.close()

    def _ask(self, query: str, *values: object) -> list[tuple[object, ...]] | None:
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            fault = name_database_fault(error, self._path)
            if fault and not isinstance(fault, StoreDamaged):  # a locked or unreadable file may well be whole
                raise fault from error
            return None

    def revision(self) -> str:
        found = self._ask("SELECT version_num FROM alembic_version")
        return str(found[0][0]) if found and str(found[0][0]).isdecimal() else "head"

    def columns(self, table: str) -> list[str]:
        return [str(row[1]) for row in self._ask(f'PRAGMA table_info("{table}")') or []]

    def rows(self, table: str, columns: str) -> Iterator[tuple[object, ...]]:
        """Yields the table's readable rows, with one query for each, so that a bad page costs only the rows on it."""
        last = self._ask(f'SELECT max(rowid) FROM "{table}"')
        most_misses = _LONGEST_GAP + (int(str(last[0][0] or 0)) if last else 0)
        wanted = misses = 0
        while misses < most_misses:
            found = self._ask(f'SELECT rowid, {columns} FROM "{table}" WHERE rowid >= ? ORDER BY rowid LIMIT 1', wanted)
            if found == []:
                return
            if found is None:
                self.incomplete.add(table)
                wanted, misses = wanted + 1, misses + 1
            else:
                wanted, misses = max(int(str(found[0][0])), wanted) + 1, 0
                yield found[0][1:]


def _copy_rows(wreck: _Wreck, connection: Connection) -> None:
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
    # SQLite's own counters come first, since it would start them anew with the first row.
    for table in sorted(connection.exec_driver_sql(tables).scalars(), key=lambda name: name != "sqlite_sequence"):
        known = {row[1] for row in connection.exec_driver_sql(f'PRAGMA table_info("{table}")')}
        if not (names := [f'"{name}"' for name in wreck.columns(table) if name in known]):
            wreck.incomplete.add(table)
            continue
        insert = f'INSERT OR IGNORE INTO "{table}" ({", ".join(names)}) VALUES ({", ".join("?" * len(names))})'
        for row in wreck.rows(table, ", ".join(names)):
            if not connection.exec_driver_sql(insert, row).rowcount:
                wreck.incomplete.add(table)


def _is_readable(connection: Connection, table: Table, rowid: int) -> bool:
    try:
        return bool(connection.execute(select(table).where(_ROWID.in_([rowid]))).all())
    except StoreDamaged:
        return False


def _drop_bad_rows(connection: Connection) -> set[str]:
    """Deletes the rows that cannot be read, and then those that belonged to a lost one. Returns their tables."""
    bad = [
        (table.name, rowid)
        for table in SQLModel.metadata.tables.values()
        for rowid in connection.execute(select(_ROWID).select_from(table)).scalars().all()
        if not _is_readable(connection, table, rowid)
    ]
    tables = set()
    while bad := bad or [(row[0], row[1]) for row in connection.exec_driver_sql("PRAGMA foreign_key_check")]:
        while bad:
            table, rowid = bad.pop()
            connection.exec_driver_sql(f'DELETE FROM "{table}" WHERE rowid = ?', (rowid,))
            tables.add(table)
    return tables


def _close_gaps(connection: Connection) -> None:
    """Renumbers the turns, since a turn's position is taken for its index in the episode."""
    connection.exec_driver_sql(
        "UPDATE turn SET position = place FROM (SELECT id AS its, "
        "row_number() OVER (PARTITION BY episode_id ORDER BY position) - 1 AS place FROM turn) "
        "WHERE id = its AND position != place"
    )


@contextlib.contextmanager
def _editing(path: Path, revision: str) -> Iterator[Connection]:
    engine = open_database(path, revision)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            yield connection
    finally:
        engine.dispose()  # which folds the log into the file


def rebuild_database(home: Path) -> list[str]:
    """Puts a sound database in the place of a damaged one, of which a copy is kept. Nothing else may have it open.

    Returns the tables that may have lost rows.
    """
    path = home / DATABASE_FILE
    with naming_faults(home), StoreLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=home) as scratch:
        (home / DAMAGED_FOLDER).mkdir(exist_ok=True)
        for each in home.glob(f"{DATABASE_FILE}*"):
            shutil.copyfile(each, home / DAMAGED_FOLDER / f"{now():%Y%m%d-%H%M%S}-{each.name}")
        draft = Path(scratch, DATABASE_FILE)
        with contextlib.closing(_Wreck(path)) as wreck, _editing(draft, wreck.revision()) as connection:
            _copy_rows(wreck, connection)
        with _editing(draft, "head") as connection:
            lost = wreck.incomplete | _drop_bad_rows(connection)
            _close_gaps(connection)
        for each in home.glob(f"{DATABASE_FILE}-*"):
            each.unlink()
        draft.replace(path)
    return sorted(lost & {*SQLModel.metadata.tables})
