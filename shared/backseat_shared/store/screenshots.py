"""Screenshots, as JPEG files named by their hash."""

import contextlib
import hashlib
import math
from collections.abc import Container
from pathlib import Path

from backseat_shared.files import write_atomically


def name_of(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()


class Screenshots:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, name: str) -> Path:
        return self.folder / name[:2] / f"{name}.jpg"

    def put(self, jpeg: bytes | None) -> str | None:
        if jpeg is None:
            return None
        name = name_of(jpeg)
        if not self._path(name).exists():
            write_atomically(self._path(name), jpeg)
        return name

    def keep_only(self, names: Container[str], older_than: float = math.inf) -> None:
        """Deletes all other files, half-written ones too. `older_than` spares those whose rows may soon be saved."""
        for path in self.folder.glob("*/*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stem not in names and path.stat().st_mtime < older_than:
                    path.unlink()

    def get(self, name: str | None) -> bytes | None:
        """Returns a screenshot, or None if its file was deleted. Its turn is then still usable as text."""
        return self._path(name).read_bytes() if name and self._path(name).exists() else None
