"""The files that the user gives to a task. They are held in memory for its length, and never stored."""

import base64
import mimetypes
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import MAX_FILE_BYTES, MAX_FILES, Attachment

_TOO_LARGE = f"A task's files may have {MAX_FILE_BYTES // 2**20} MB in all"


def checked(files: Sequence[Attachment]) -> Sequence[Attachment]:
    if len(files) > MAX_FILES:
        raise BackseatError(f"A task takes at most {MAX_FILES} files, not {len(files)}.")
    if twice := [name for name, count in Counter(file.name for file in files).items() if count > 1]:
        raise BackseatError(f"Two files are called {twice[0]}, and the agent goes by their names. Rename one.")
    if sum(len(file.data.rstrip("=")) * 3 // 4 for file in files) > MAX_FILE_BYTES:
        raise BackseatError(f"{_TOO_LARGE}.")
    return files


def _read_attachment(path: Path) -> Attachment:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BackseatError(f"Cannot attach {path}: {error.strerror}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise BackseatError(f"{_TOO_LARGE}, and {path} alone has more.")
    name = path.name.encode(errors="replace").decode()
    media_type = mimetypes.guess_type(name)[0] or ""
    return Attachment(name=name, media_type=media_type, data=base64.b64encode(content).decode())


def read_attachments(paths: Sequence[Path]) -> Sequence[Attachment]:
    return checked([*map(_read_attachment, paths)])
