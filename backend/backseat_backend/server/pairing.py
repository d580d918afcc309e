"""The short code that a browser trades for the token, and the copy of the extension that the user loads."""

import json
import secrets
import time
from pathlib import Path

from filelock import Timeout
from pydantic import TypeAdapter, ValidationError

from backseat_backend.server.access import EXTENSION_FOLDER, extension_origin
from backseat_shared.errors import StoreError
from backseat_shared.faults import naming_faults
from backseat_shared.files import StoreLock, read_if_there, write_atomically
from backseat_shared.settings import Settings

LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
"""The characters of a code, without those that are mistaken for one another."""
LENGTH, TRIES, MINUTES = 8, 5, 15
CODE_FILE, PORT_FILE, SERVER_LOCK = "pairing.json", "port", "server.lock"
_CODE = TypeAdapter(tuple[str, float, int])
"""The code, when it expires, and the tries that are left."""


def running_port(home: Path) -> int | None:
    """Returns the port of the backend that serves this data folder, if one does."""
    try:
        with StoreLock(home / SERVER_LOCK, timeout=0):
            return None
    except Timeout:
        port = read_if_there(home / PORT_FILE)
    if port is None:
        return None
    if not (len(port := port.strip()) <= 5 and port.isdigit() and int(port) < 2**16):
        raise StoreError(f"Backseat is running, but {home / PORT_FILE} is damaged. Stop Backseat, and start it again.")
    return int(port)


def new_short_code(home: Path, port: int) -> str:
    """Makes a pairing code, which replaces any earlier one. It is kept in a file, so any command can hand one out."""
    code = "".join(secrets.choice(LETTERS) for _ in range(LENGTH))
    write_atomically(home / CODE_FILE, json.dumps([code, time.time() + 60 * MINUTES, TRIES]).encode())
    prefix = "" if port == Settings.model_fields["port"].default else f"{port}-"
    return f"{prefix}{code[:4]}-{code[4:]}"


def read_short_code(home: Path) -> tuple[str, float, int] | None:
    """Returns the code that waits to be typed, when it expires, and the tries that it has left."""
    try:
        return _CODE.validate_json(kept) if (kept := read_if_there(home / CODE_FILE)) is not None else None
    except ValidationError as error:
        raise StoreError(f"{home / CODE_FILE} is damaged. Run `backseat extension` for a new code.") from error


def redeem(home: Path, offered: str) -> bool:
    """Checks a pairing code. A code works once, and a few wrong tries use it up too."""
    path = home / CODE_FILE
    try:
        waiting = read_short_code(home)
    except StoreError:
        return False  # the caller has proved nothing yet, and is told no path
    if waiting is None:
        return False
    code, expires, tries = waiting
    is_right = secrets.compare_digest(offered.upper().replace("-", "").encode(), code.encode())
    if is_right or tries <= 1:
        with naming_faults(path):
            path.unlink()
    else:
        write_atomically(path, json.dumps([code, expires, tries - 1]).encode())
    return is_right and time.time() < expires


def install_extension(home: Path) -> Path:
    """Copies the extension to the data folder. Chrome remembers it by its folder, and an upgrade may move ours."""
    extension_origin()  # says so if it is not built
    folder = home / "extension"
    for source in filter(Path.is_file, EXTENSION_FOLDER.rglob("*")):
        copy, content = folder / source.relative_to(EXTENSION_FOLDER), source.read_bytes()
        if read_if_there(copy) != content:
            write_atomically(copy, content)  # so that a full disk leaves Chrome no half of a file
    return folder
