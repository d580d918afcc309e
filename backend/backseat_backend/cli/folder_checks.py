"""What `backseat doctor` checks of the data folder, and its repair. Each error says how to recover."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import Timeout

from backseat_backend.cli.console import say
from backseat_backend.data.folders import BROWSER_FOLDER, bytes_in
from backseat_backend.server.access import read_token
from backseat_backend.server.pairing import SERVER_LOCK, read_short_code
from backseat_shared.errors import BackseatError, DiskFull, StoreDamaged, StoreError, StoreUnusable
from backseat_shared.faults import naming_faults
from backseat_shared.files import StoreLock, write_atomically
from backseat_shared.settings import Settings, with_choices
from backseat_shared.store.database import DAMAGED_FOLDER, DATABASE_FILE
from backseat_shared.store.keys import Keys
from backseat_shared.store.repair import check_database, rebuild_database
from backseat_shared.store.store import Store

LEAST_FREE_GB = 1
_ELSEWHERE = "copy the folder to another disk and set BACKSEAT_HOME to the copy"


def _is_accessible(path: Path) -> bool:
    return os.access(path, os.R_OK | os.W_OK | (os.X_OK if path.is_dir() else 0)) or not path.exists()


def _find_inaccessible(home: Path) -> Path | None:
    """Returns a file or folder that we may not read or change. The browser's profile is the browser's to manage."""
    if not os.access(home, os.R_OK | os.W_OK | os.X_OK):
        return home
    for folder, folders, names in os.walk(home):
        folders[:] = [each for each in folders if Path(folder, each) != home / BROWSER_FOLDER]
        for name in [*folders, *names]:
            if not _is_accessible(Path(folder, name)):
                return Path(folder, name)
    return None


def _no_room(home: Path, state: str) -> StoreError:
    return StoreError(
        f"{state} on the disk with {home}. Free some space, or {_ELSEWHERE}. "
        f"You can delete {home / 'screenshots'}, and lose only the pictures. A quota keeps the folder small."
    )


def check_disk(settings: Settings) -> str:
    home, probe = settings.home, settings.home / ".probe"
    if not os.path.isdir(home):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        Store(home)
    if path := _find_inaccessible(home):
        raise StoreError(
            f"{path} is read-only, or another user's. As its owner, run `chmod -R u+rwX {shlex.quote(str(home))}`. "
            f"If the whole disk is read-only, {_ELSEWHERE}."
        )
    with naming_faults(home):
        free = shutil.disk_usage(home).free / 1e9
    if free < LEAST_FREE_GB:
        raise _no_room(home, f"Only {free * 1000:.1f} MB is free" if free else "The disk is full: nothing is free")
    try:
        write_atomically(probe, bytes(2**20))
    except DiskFull as error:
        raise _no_room(home, "Your share is used up") from error
    except StoreUnusable as error:
        raise StoreError(f"Nothing can be written in {home}: {error.cause}. Mend that, or {_ELSEWHERE}.") from error
    probe.unlink(missing_ok=True)
    return f"{home} holds {bytes_in(home) / 1e9:.2f} GB, and {free:.0f} GB is free."


def _homes(settings: Settings) -> list[Path]:
    """Returns the data folder, and the folders in it that are stores of their own."""
    with naming_faults(settings.home):
        return [settings.home, *sorted(each.parent for each in settings.home.glob(f"*/{DATABASE_FILE}"))]


def _verify_database(home: Path) -> None:
    engine = Store(home).engine
    try:
        check_database(engine)
    finally:
        engine.dispose()


def check_databases(settings: Settings) -> str:
    try:
        for home in _homes(settings):
            _verify_database(home)
    except StoreDamaged as error:
        raise StoreError(
            f"{error.path} is damaged: {error.cause}. Stop Backseat. Then put a backup of the folder in its place, "
            "or run `backseat doctor --repair`, which keeps every row that can still be read."
        ) from error
    except StoreUnusable as error:
        raise StoreError(f"Cannot use {error.path}: {error.cause}. Mend that, or {_ELSEWHERE}.") from error
    return "Every page and every value can be read."


def check_files(settings: Settings) -> str:
    problems = []
    for read in (read_token, read_short_code, lambda home: Keys(home).all(), lambda _: with_choices(settings)):
        try:
            read(settings.home)
        except StoreUnusable as error:
            problems.append(f"Cannot read {error.path}: {error.cause}. Mend that, or delete it.")
        except StoreError as error:
            problems.append(str(error))
    if problems:
        raise StoreError(" ".join(problems))
    return "The token, the keys and the choices can be read."


@contextlib.contextmanager
def _hold_all_locks(home: Path) -> Iterator[None]:
    """Holds the locks of the backend, the trainer and practice, so that none starts. Raises if one is running."""
    with contextlib.ExitStack() as held:
        try:
            for name in (SERVER_LOCK, "trainer.lock", "practice.lock"):
                held.enter_context(StoreLock(home / name, timeout=0))
        except Timeout as error:
            raise BackseatError(f"Backseat is running on {home}. Stop it, and repair then.") from error
        yield


def repair_databases(settings: Settings) -> None:
    """Rebuilds the databases that are damaged, and leaves the others as they are."""
    for home in _homes(settings):
        try:
            _verify_database(home)
        except StoreDamaged as error:
            with _hold_all_locks(settings.home):
                lost = rebuild_database(home)
            losses = f"Rows may be lost from: {', '.join(lost)}." if lost else "No row was lost."
            say(f"Rebuilt {error.path}. {losses}")
            if "siterule" in lost:
                say("Blocks and other site switches may be among them. Check `backseat sites`.", style="yellow")
            say(f"The damaged file is kept in {home / DAMAGED_FOLDER}, until tasks are next forgotten or pruned.")
