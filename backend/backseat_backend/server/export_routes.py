"""The dashboard's Export. It writes a folder as `backseat export` does, so that forgetting reaches it too."""

from datetime import datetime
from pathlib import Path

from fastapi import APIRouter
from platformdirs import user_downloads_path

from backseat_backend.data.exporting import export_adapter, export_dataset
from backseat_shared.errors import BackseatError
from backseat_shared.protocol import api
from backseat_shared.store.adapters import adapter_as_typed
from backseat_shared.store.store import Store


def _folder_for(wish: api.Exporting) -> Path:
    if not (typed := wish.folder.strip().strip('"')):
        return user_downloads_path() / f"backseat-{wish.what}-{datetime.now():%Y-%m-%d-%H%M%S}"
    folder = Path.home() / typed[2:] if typed.startswith(("~/", "~\\")) else Path(typed)
    if not (folder.is_absolute() and typed.isprintable()):
        raise BackseatError("Give the folder's whole path, or leave it empty.")
    return folder


def export_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.post("/export")
    def export(wish: api.Exporting) -> api.Notice:
        folder = _folder_for(wish)
        if wish.what == "turns":
            count = export_dataset(store, store.episodes(), folder)
            return api.Notice(
                text=f"Wrote {count} turns to {folder}. They show what it saw: look before you share them."
            )
        if (adapter := adapter_as_typed(store)) is None:
            raise BackseatError("No adapter serves this model yet.")
        export_adapter(adapter, folder, store)
        return api.Notice(text=f"Wrote {adapter.version} to {folder}. It can repeat what you taught it.")

    return router
