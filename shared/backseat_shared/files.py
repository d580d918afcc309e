"""Writing files so that a reader, or a crash, never finds half of one; and locking them."""

import os
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, FileLock, Timeout

from backseat_shared.errors import BackseatError
from backseat_shared.faults import name_file_fault, naming_faults


def replace_file(path: Path, content: bytes) -> None:
    """Writes all of a file or none of it, readable by its owner alone. It raises OSError."""
    draft = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            draft = Path(file.name)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft:
            draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Replaces a file of the data folder. It raises StoreError."""
    with naming_faults(path):
        replace_file(path, content)


def read_if_there(path: Path) -> bytes | None:
    """Reads a file of the data folder, or returns None if there is none. It raises StoreError."""
    with naming_faults(path):
        try:
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None


class StoreLock(FileLock):
    """A lock file in the data folder. One that cannot be made raises StoreError."""

    def acquire(self, *arguments: Any, **options: Any) -> "AcquireReturnProxy[Any]":
        try:
            return super().acquire(*arguments, **options)
        except Timeout:  # an OSError too
            raise
        except OSError as error:
            raise name_file_fault(error, Path(self.lock_file)) from error


def lock_or_refuse(path: Path, refusal: str, seconds: float = 0) -> AbstractContextManager[object]:
    """Takes the lock of a job that only one process may do, or raises a BackseatError with that text."""
    try:
        return FileLock(path).acquire(timeout=seconds)
    except Timeout as error:
        raise BackseatError(refusal) from error
