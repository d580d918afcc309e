"""Writing files so that a reader, or a crash, never finds half of one."""

import errno
import os
import tempfile
from pathlib import Path

from backseat_shared.errors import DiskFull


def write_atomically(path: Path, content: bytes) -> None:
    """The file is readable by its owner alone."""
    draft = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            draft = Path(file.name)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(path.parent) from error
        raise
    finally:
        if draft:
            draft.unlink(missing_ok=True)
