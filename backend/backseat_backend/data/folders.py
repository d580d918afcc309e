"""The stores inside the data folder."""

import contextlib
import os
from pathlib import Path

from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store

EVALUATION_FOLDER = "evaluation"
BROWSER_FOLDER = "browser"


def inner_store(store: Store, folder: str) -> Store | None:
    """None until something has made it."""
    return Store(store.home / folder) if (store.home / folder / "backseat.db").exists() else None


def inner_stores(store: Store) -> list[Store]:
    """Those that can hold the user's pages."""
    return [*filter(None, (inner_store(store, folder) for folder in (PRACTICE_FOLDER, EVALUATION_FOLDER)))]


def bytes_in(home: Path) -> int:
    """Without the profile of the browser that `up` opens, which is that browser's to manage."""
    total = 0
    for folder, folders, names in os.walk(home):
        if Path(folder) == home and BROWSER_FOLDER in folders:
            folders.remove(BROWSER_FOLDER)
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(folder, name).lstat().st_size
    return total
