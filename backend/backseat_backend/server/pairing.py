"""The short code that a browser trades for the token, and the copy of the extension that the user loads."""

import json
import secrets
import shutil
import time
from pathlib import Path

from filelock import FileLock, Timeout

from backseat_backend.server.access import EXTENSION_FOLDER, extension_origin
from backseat_shared.settings import Settings
from backseat_shared.store.files import write_atomically

LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
"""None that is mistaken for another."""
LENGTH, TRIES, MINUTES = 8, 5, 15
CODE_FILE, PORT_FILE, SERVER_LOCK = "pairing.json", "port", "server.lock"


def running_port(home: Path) -> int | None:
    """Of the backend that serves this data folder, if one does."""
    try:
        with FileLock(home / SERVER_LOCK, timeout=0):
            return None
    except Timeout:
        return int((home / PORT_FILE).read_text()) if (home / PORT_FILE).exists() else None


def new_short_code(home: Path, port: int) -> str:
    """It takes the place of any earlier one. It is in a file, so that any command can hand one out."""
    code = "".join(secrets.choice(LETTERS) for _ in range(LENGTH))
    write_atomically(home / CODE_FILE, json.dumps([code, time.time() + 60 * MINUTES, TRIES]).encode())
    prefix = "" if port == Settings.model_fields["port"].default else f"{port}-"
    return f"{prefix}{code[:4]}-{code[4:]}"


def redeem(home: Path, offered: str) -> bool:
    """A code works once. A few wrong tries use it up too."""
    path = home / CODE_FILE
    try:
        code, expires, tries = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    is_right = secrets.compare_digest(offered.upper().replace("-", "").encode(), code.encode())
    if is_right or tries <= 1:
        path.unlink()
    else:
        write_atomically(path, json.dumps([code, expires, tries - 1]).encode())
    return is_right and time.time() < expires


def install_extension(home: Path) -> Path:
    """Chrome remembers an unpacked extension by its folder, and an upgrade may move the package's own."""
    extension_origin()  # says so if it is not built
    return Path(
        shutil.copytree(EXTENSION_FOLDER, home / "extension", copy_function=shutil.copyfile, dirs_exist_ok=True)
    )
