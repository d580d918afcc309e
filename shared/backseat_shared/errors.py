"""The errors that are meant for the user's eyes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol


class BackseatError(Exception):
    """Something the user can act on. Its text says what happened and what to do."""


class StoreError(BackseatError):
    """The data folder cannot be read or written: it is full, read-only, damaged or held by another program."""


class StoreDamaged(StoreError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged: {cause}. `backseat doctor` says how to recover.")
        self.path, self.cause = path, cause


class StoreUnusable(StoreError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot use {path}: {cause}. `backseat doctor` says how to recover.")
        self.path, self.cause = path, cause


class DiskFull(StoreError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"The disk with {folder} is full. What was stored before is whole. Free some space, or set a quota."
        )


class Invalid(Protocol):
    """Pydantic's ValidationError, or FastAPI's."""

    def errors(self) -> Sequence[Any]: ...


def summarise(error: Invalid) -> str:
    """Name the first few bad fields without quoting their values, which may be private or huge."""
    problems = []
    for problem in error.errors()[:3]:
        where = ".".join(str(part)[:60] for part in problem["loc"])
        what = problem["msg"].removeprefix("Value error, ")[:200]
        problems.append(f"{where}: {what}" if where else what)
    return "; ".join(problems)
