"""Exports the user's turns as a dataset that Hugging Face's `datasets` loads, or an adapter that PEFT loads."""

import contextlib
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from backseat_backend.agent.late_correction import revisits_of
from backseat_shared.errors import BackseatError
from backseat_shared.settings import PAGES_MODEL
from backseat_shared.store.adapters import FOUNDATION_FOLDER, Published, count_forgotten, digest_of
from backseat_shared.store.signals import merit_of, outcome_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, Export, Signal, Turn

ADAPTER_FILES = CONFIG_FILE, WEIGHTS_FILE = ("adapter_config.json", "adapter_model.safetensors")
ROWS_FILE, CARD_FILE = "train/metadata.jsonl", "README.md"
# Declared, since a column that is empty in the first rows would be guessed wrong.
COLUMNS = {
    "image": "image",
    **dict.fromkeys(["episode", "task", "model", "status", "answer", "actor", "outcome", "turn", "corrects"], "string"),
    **dict.fromkeys(["created_at", "url", "remark", "prompt", "reply", "adapter"], "string"),
    **dict.fromkeys(["calls", "feedback", "observation", "signals"], "string"),
    **dict.fromkeys(["agent", "session", "messages", "next_state"], "string"),
    "position": "int64",
    "reward": "float64",
    "success": "float64",
}
CARD = """---
configs:
- config_name: default
  data_files: "train/**"
dataset_info:
  features:
{features}
---

# Turns from Backseat

One row for each turn of a browser task or of another agent's session: what was seen, and done. Load it with
`datasets.load_dataset("path/to/this/folder")`. The columns `calls`, `feedback`, `observation`, `signals`, `messages`
and `next_state` hold JSON. The pictures that a session's messages name are in `pictures/`.

It holds the text and pictures of pages on which its owner may have been signed in. Look through it before you share it.
"""


@contextlib.contextmanager
def _new_folder(
    folder: Path, while_moving: Callable[[Path], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
) -> Iterator[Path]:
    """Yields a draft, which becomes the folder whole or not at all, and is readable by its owner alone."""
    taken = BackseatError(f"{folder} is there already. Name a new or an empty folder.")
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise taken
        folder.parent.mkdir(parents=True, exist_ok=True)
        # One that is there may be a disk of its own, or be in a folder that is not ours to write to.
        with tempfile.TemporaryDirectory(dir=folder if folder.exists() else folder.parent, prefix=".") as scratch:
            (draft := Path(scratch, "draft")).mkdir(mode=0o700)
            yield draft
            for path in draft.rglob("*"):
                path.chmod(0o700 if path.is_dir() else 0o600)
            with while_moving(draft):
                folder.mkdir(mode=0o700, exist_ok=True)
                if any(path.name != Path(scratch).name for path in folder.iterdir()):
                    raise taken
                folder.chmod(0o700)
                for path in [*draft.iterdir()]:
                    path.rename(folder / path.name)
    except OSError as error:
        raise BackseatError(f"Cannot write to {folder}: {error.strerror}.") from error


def _new_export(
    store: Store, folder: Path, main_file: str, holds: Sequence[str]
) -> contextlib.AbstractContextManager[Path]:
    """Yields a draft as `_new_folder` does, and records in the store what the export holds."""
    with store.lock():
        forgotten = count_forgotten(store)

    @contextlib.contextmanager
    def record(draft: Path) -> Iterator[None]:
        path, digest = str(folder.resolve()), hash_of(draft / main_file)
        with store.lock():
            if count_forgotten(store) != forgotten:
                raise BackseatError("Something was forgotten meanwhile, so nothing was written. Export again.")
            # An earlier record of this folder stays: that export may have been moved, and the user must hear of it.
            store.save(Export(folder=path, digest=digest, holds=[*holds], is_adapter=main_file == WEIGHTS_FILE))
            yield

    return _new_folder(folder, record)


def _row(task: Episode, turn: Turn, signals: Sequence[Signal]) -> dict[str, Any]:
    own, page = [each for each in signals if each.turn_id == turn.id], turn.observation
    signal_fields = {"source", "kind", "value", "hint", "reason"}
    nested = {
        "calls": [call.model_dump(mode="json") for call in turn.calls],
        "feedback": turn.feedback,
        "messages": turn.exchange and turn.messages,
        "next_state": turn.exchange and turn.exchange.next_state,
        "observation": page and page.model_dump(mode="json"),
        "signals": [each.model_dump(mode="json", include=signal_fields) for each in own],
    }
    row = task.model_dump(mode="json", include={"task", "model", "status", "answer", "agent", "session"})
    row |= {"episode": task.id, "success": outcome_of([each for each in signals if each.turn_id is None])}
    row |= turn.model_dump(mode="json", include={"actor", "outcome", "corrects", "remark", "reply", "adapter"})
    row |= {"position": turn.position, **{name: json.dumps(nested[name]) for name in nested}}
    row |= {"turn": turn.id, "created_at": turn.created_at.isoformat(), "url": page and page.url}
    return row | {"prompt": turn.prompt, "reward": merit_of(own).reward}


def rows_of(store: Store, task: Episode) -> Iterator[tuple[dict[str, Any], Turn]]:
    """Yields the task's turns, then the user's turn of each later correction, without those that it retells."""
    signals, turns = store.signals.heeded(task.id), store.turns(task.id)
    for turn in turns:
        yield _row(task, turn, signals), turn
    later = ((each.revisits, turn) for each in revisits_of(store, turns) for turn in store.turns(each.id))
    corrections = [(corrected, turn) for corrected, turn in later if turn.actor == Actor.USER]
    for position, (corrected, turn) in enumerate(corrections, start=len(turns)):
        yield _row(task, turn, signals) | {"corrects": corrected, "position": position}, turn


def dataset_card() -> str:
    return CARD.format(features="\n".join(f"  - name: {name}\n    dtype: {kind}" for name, kind in COLUMNS.items()))


def hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def export_dataset(store: Store, episodes: Sequence[Episode], folder: Path) -> int:
    """Writes these tasks with their later corrections. Returns the number of turns."""
    count, ids = 0, {each.id for each in episodes if not each.revisits}
    with _new_export(store, folder, ROWS_FILE, sorted(ids)) as draft:
        (train := draft / "train").mkdir()
        with (draft / ROWS_FILE).open("w", encoding="utf-8") as lines:
            tasks = [each for each in store.episodes() if each.id in ids]  # afresh: they may have been redacted
            for row, turn in (each for task in tasks for each in rows_of(store, task)):
                for name in turn.exchange.pictures if turn.exchange else ():
                    if picture := store.screenshots.get(name):
                        (draft / "pictures").mkdir(exist_ok=True)
                        (draft / "pictures" / f"{name}.jpg").write_bytes(picture)
                if jpeg := store.screenshots.get(screenshot := turn.screenshot):
                    (train / f"{screenshot}.jpg").write_bytes(jpeg)
                lines.write(json.dumps({"file_name": f"{screenshot}.jpg" if jpeg else None, **row}) + "\n")
                count += 1
        if not count:
            raise BackseatError("There is no stored turn to export.")
        (draft / CARD_FILE).write_text(dataset_card(), encoding="utf-8")
    return count


def _verify_adapter(adapter: Published, folder: Path) -> None:
    """Refuses files that cannot be read, or that differ from those which were published."""
    from safetensors import SafetensorError, safe_open

    damaged = BackseatError(f"Adapter {adapter.version} is damaged, and was not exported. See `backseat doctor`.")
    try:
        json.loads((folder / CONFIG_FILE).read_bytes())
        with safe_open(folder / WEIGHTS_FILE, "numpy"):
            pass
    except (ValueError, SafetensorError) as error:
        raise damaged from error
    if adapter.digest not in ("", digest_of({name: (folder / name).read_bytes() for name in ADAPTER_FILES})):
        raise damaged


def _add_foundation(folder: Path) -> None:
    """Adds the pages model's lower layers to an adapter of its upper ones, so that it fits the public base."""
    from safetensors.numpy import load, save

    parts = FOUNDATION_FOLDER, folder
    lower, upper = (json.loads((each / CONFIG_FILE).read_bytes()) for each in parts)
    weights = {name: tensor for each in parts for name, tensor in load((each / WEIGHTS_FILE).read_bytes()).items()}
    modules = f"{lower['target_modules']}|{upper['target_modules']}"
    (folder / CONFIG_FILE).write_text(json.dumps(upper | {"target_modules": modules}, indent=2), encoding="utf-8")
    (folder / WEIGHTS_FILE).write_bytes(save(weights))


def export_adapter(adapter: Published, folder: Path, store: Store | None = None) -> None:
    """Copies an adapter to the folder. Given the store, it records the export, so that forgetting can name it."""
    if missing := [name for name in ADAPTER_FILES if not (adapter.folder / name).is_file()]:
        raise BackseatError(f"Adapter {adapter.version} has lost its {missing[0]}.")
    writing = _new_export(store, folder, WEIGHTS_FILE, adapter.lineage.trained_on) if store else _new_folder(folder)
    with writing as draft:
        for name in ADAPTER_FILES:
            shutil.copyfile(adapter.folder / name, draft / name)
        _verify_adapter(adapter, draft)
        if adapter.lineage.base_model == PAGES_MODEL:
            _add_foundation(draft)
