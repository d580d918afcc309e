"""The stores inside the data folder."""

import contextlib
import os
from pathlib import Path

from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store, inner_store

EVALUATION_FOLDER = "evaluation"
BROWSER_FOLDER = "browser"


def inner_stores(store: Store) -> list[Store]:
    """Returns the stores of practice and evaluation, where they exist. Both can hold the user's pages."""
    return [*filter(None, (inner_store(store, folder) for folder in (PRACTICE_FOLDER, EVALUATION_FOLDER)))]


def bytes_in(home: Path) -> int:
    """Returns the data folder's size, without the profile of the browser that `up` opens, which manages its own."""
    total = 0
    for folder, folders, names in os.walk(home):
        if Path(folder) == home and BROWSER_FOLDER in folders:
            folders.remove(BROWSER_FOLDER)
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(folder, name).lstat().st_size
    return total
