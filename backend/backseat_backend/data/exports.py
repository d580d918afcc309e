"""Forgetting in the folders that `export` wrote. Only a file that is still as we wrote it is changed."""

import contextlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sqlmodel import select, text

from backseat_backend.data.exporting import CARD_FILE, ROWS_FILE, WEIGHTS_FILE, dataset_card, hash_of, rows_of
from backseat_shared.files import replace_file
from backseat_shared.prompt.conversation import pictures_in
from backseat_shared.store.store import Store
from backseat_shared.tables import Export


def _list_exports(store: Store) -> list[Export]:
    with store.session() as session:
        return [*session.exec(select(Export).order_by(text("rowid")))]


def folders_of(store: Store) -> list[str]:
    """Returns the folders to which turns were exported."""
    return sorted({each.folder for each in _list_exports(store) if not each.is_adapter})


def mark_stale(store: Store, ids: Collection[str], everything: bool = False) -> None:
    """Notes the episodes, turns and batches that are about to go or change, so that a cut-short call loses none."""
    exports = _list_exports(store)
    for export in exports:
        export.stale = sorted({*export.stale, *(each for each in export.holds if everything or each in ids)})
    store.save(*exports)


def _pictures_of(rows: list[dict[str, Any]]) -> set[str]:
    """Returns the paths of the rows' pictures, within the export's folder."""
    paths = {f"train/{row['file_name']}" for row in rows if row["file_name"]}
    for messages in (json.loads(row[column]) for row in rows for column in ("messages", "next_state")):
        paths.update(f"pictures/{name}.jpg" for name in pictures_in(messages or []))
    return paths


def _refresh_rows(store: Store, rows: list[dict[str, Any]], stale: Collection[str]) -> list[dict[str, Any]]:
    """Returns the rows with those of the stale episodes as they are stored now, if they still are."""
    tasks = filter(None, map(store.episode, stale))
    stored = {turn.id: (row, turn) for task in tasks for row, turn in rows_of(store, task)}
    kept = []
    for row in rows:
        if row["episode"] not in stale:
            kept.append(row)
        elif row["turn"] in stored:
            fresh, turn = stored[row["turn"]]
            kept.append({"file_name": row["file_name"] if turn.screenshot else None, **fresh})
    return kept


def _is_unchanged(path: Path, digest: str) -> bool:
    """Tells whether it is a file as we wrote it. A link, or a file with a second name, is the user's doing."""
    return path.is_file() and not path.is_symlink() and path.stat().st_nlink == 1 and hash_of(path) == digest


def _remove_dataset(folder: Path) -> None:
    (folder / ROWS_FILE).unlink()
    card = folder / CARD_FILE
    if card.is_file() and not card.is_symlink() and card.read_text("utf-8", errors="replace") == dataset_card():
        card.unlink()
    for name in ("train", "pictures"):
        with contextlib.suppress(OSError):  # it is not there, or the user has put something in it
            (folder / name).rmdir()


def _rewrite(store: Store, export: Export) -> list[str]:
    """Rewrites a dataset's stale rows. Returns the pictures that should have gone, but that the user has changed."""
    folder, left = Path(export.folder), []
    rows = [*map(json.loads, (folder / ROWS_FILE).read_bytes().splitlines())]
    kept = _refresh_rows(store, rows, {*export.stale})
    for name in sorted(_pictures_of(rows) - _pictures_of(kept)):
        if _is_unchanged(path := folder / name, path.stem):
            path.unlink()
        elif path.exists():
            left.append(name)
    if kept:
        replace_file(folder / ROWS_FILE, "".join(json.dumps(row) + "\n" for row in kept).encode())
        export.digest = hash_of(folder / ROWS_FILE)
    else:
        _remove_dataset(folder)
    export.holds, export.stale = sorted({row["episode"] for row in kept}), []
    return left


def _refresh_export(store: Store, export: Export, is_replaced: bool) -> str:
    """Refreshes an export, and says what became of it. One not ours to change is named once; a failure, each time."""
    main_file = Path(export.folder, WEIGHTS_FILE if export.is_adapter else ROWS_FILE)
    try:
        if is_replaced or not main_file.is_file():
            note = f"An export that was in {export.folder} held some of that. If you moved it, delete it yourself."
        elif export.is_adapter:
            note = f"The adapter that you exported to {export.folder} learned from that. Delete it yourself."
        elif not _is_unchanged(main_file, export.digest):
            note = f"The export in {export.folder} holds some of that. It was left, as you have changed or linked it."
        else:
            left = _rewrite(store, export)
            done = "Took it out of" if export.holds else "Deleted the files of"
            rest = f" Left {', '.join(left)} there, which you have changed or linked." if left else ""
            return f"{done} the export in {export.folder}.{rest}"
    except OSError:
        return f"The export in {export.folder} holds some of that, and cannot be written. Delete it yourself."
    export.holds, export.stale = sorted({*export.holds} - {*export.stale}), []
    return note


def refresh_stale(store: Store) -> list[str]:
    """Brings the exports in line with the store, and says what became of each. The caller has the store's lock."""
    notes, exports = [], _list_exports(store)
    newest = {each.folder: each for each in exports}
    for export in (each for each in exports if each.stale):
        notes.append(_refresh_export(store, export, is_replaced=newest[export.folder] is not export))
        with store.session() as session:
            session.add(export)
            if not export.holds:
                session.delete(export)
            session.commit()
    return [*dict.fromkeys(notes)]
