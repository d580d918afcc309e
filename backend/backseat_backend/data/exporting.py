"""The user's turns as a dataset that Hugging Face's `datasets` loads, and an adapter as PEFT loads it."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from backseat_shared.errors import BackseatError
from backseat_shared.store.adapters import Published
from backseat_shared.store.signals import merit_of, outcome_of
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Episode, Turn

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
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
def _new_folder(folder: Path) -> Iterator[Path]:
    """It appears whole or not at all, and is readable by its owner alone."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise BackseatError(f"{folder} is there already. Name a new or an empty folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            (draft := Path(scratch, "draft")).mkdir(mode=0o700)
            yield draft
            folder.mkdir(mode=0o700, exist_ok=True)
            for path in [*draft.iterdir()]:
                path.rename(folder / path.name)
    except OSError as error:
        raise BackseatError(f"Cannot write to {folder}: {error.strerror}.") from error


def _rows(store: Store, episode: Episode) -> Iterator[tuple[dict[str, Any], Turn]]:
    signals = store.signals.heeded(episode.id)
    about = episode.model_dump(mode="json", include={"task", "model", "status", "answer", "agent", "session"})
    about |= {"episode": episode.id, "success": outcome_of([each for each in signals if each.turn_id is None])}
    for turn in store.turns(episode.id):
        own, page = [each for each in signals if each.turn_id == turn.id], turn.observation
        fields = {"actor", "outcome", "corrects", "remark", "reply", "adapter", "position"}
        nested = {
            "calls": [call.model_dump(mode="json") for call in turn.calls],
            "feedback": turn.feedback,
            "messages": turn.exchange and turn.messages,
            "next_state": turn.exchange and turn.exchange.next_state,
            "observation": page and page.model_dump(mode="json"),
            "signals": [
                each.model_dump(mode="json", include={"source", "kind", "value", "hint", "reason"}) for each in own
            ],
        }
        row = about | turn.model_dump(mode="json", include=fields) | {name: json.dumps(nested[name]) for name in nested}
        row |= {"turn": turn.id, "created_at": turn.created_at.isoformat(), "url": page and page.url}
        yield row | {"prompt": turn.prompt, "reward": merit_of(own).reward}, turn


def export_dataset(store: Store, episodes: Sequence[Episode], folder: Path) -> int:
    """Returns the number of turns."""
    count = 0
    with _new_folder(folder) as draft:
        (train := draft / "train").mkdir()
        with (train / "metadata.jsonl").open("w", encoding="utf-8") as lines:
            for row, turn in (each for episode in episodes for each in _rows(store, episode)):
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
        features = "\n".join(f"  - name: {name}\n    dtype: {kind}" for name, kind in COLUMNS.items())
        (draft / "README.md").write_text(CARD.format(features=features), encoding="utf-8")
    return count


def export_adapter(adapter: Published, folder: Path) -> None:
    if missing := [name for name in ADAPTER_FILES if not (adapter.folder / name).is_file()]:
        raise BackseatError(f"Adapter {adapter.version} has lost its {missing[0]}.")
    with _new_folder(folder) as draft:
        for name in ADAPTER_FILES:
            shutil.copyfile(adapter.folder / name, draft / name)
