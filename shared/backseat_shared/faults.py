"""Turns what the system and SQLite say of a failing data folder into a StoreError."""

import contextlib
import errno
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from backseat_shared.errors import DiskFull, StoreDamaged, StoreError, StoreUnusable

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_OF_A_DISK = (*_NO_ROOM, errno.EFBIG, errno.EROFS, errno.EIO)
_LEAST_ROOM = 2**20
"""With fewer bytes free, SQLite's failure to make or grow one of its files is put down to the disk."""
_DAMAGE_IN_WORDS = ("Could not decode", "malformed", "no such table", "no such column", "unsupported file format")
"""The starts of SQLite's messages for damage that has no error code of its own."""


def name_file_fault(error: OSError, path: Path) -> StoreError:
    """Returns the error to raise for a failed operation on a file."""
    if error.errno in _NO_ROOM:
        return DiskFull(path if path.is_dir() else path.parent)
    return StoreUnusable(path, error.strerror or str(error))


def find_folder_fault(error: OSError, home: Path) -> StoreError | None:
    """Returns the StoreError for an OSError that nothing has named yet, or None if it is not of this data folder."""
    if not isinstance(error.filename, str | Path):
        return name_file_fault(error, home) if error.errno in _OF_A_DISK else None
    return name_file_fault(error, Path(error.filename)) if Path(error.filename).is_relative_to(home) else None


@contextlib.contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Raises a StoreError in place of any OSError from work on this file or folder."""
    try:
        yield
    except OSError as error:
        raise name_file_fault(error, path) from error


def name_database_fault(error: BaseException, path: Path) -> StoreError | None:
    """Returns the error to raise for a failed statement, or None if the fault is the statement's own."""
    if not isinstance(error, sqlite3.DatabaseError):
        return None
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended code's detail
    if code == sqlite3.SQLITE_FULL:
        return DiskFull(path.parent)
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PROTOCOL):
        with naming_faults(path.parent):
            is_full = shutil.disk_usage(path.parent).free < _LEAST_ROOM
        return DiskFull(path.parent) if is_full else StoreUnusable(path, str(error))
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        return StoreUnusable(path, "it is read-only")
    if code == sqlite3.SQLITE_BUSY:
        return StoreError(f"Another program holds {path} locked. Close that program, and try again.")
    if code == sqlite3.SQLITE_NOTADB:
        return StoreDamaged(path, "it is not a database")
    if code == sqlite3.SQLITE_CORRUPT or str(error).startswith(_DAMAGE_IN_WORDS):
        return StoreDamaged(path, "a part of it cannot be read")  # SQLite's own words may quote a page
    return None
