"""What the default local model needs, known without loading it: a download, memory, and torch."""

from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from backseat_shared.errors import BackseatError
from backseat_shared.settings import PAGES_BASE, PAGES_MODEL

DOWNLOAD_GB = 2.0
MEMORY_GB = 6.0
"""The memory for the backend's copy and the trainer's together."""
NEED_TORCH = ("torch", "transformers", "peft")
NO_TORCH = (
    "torch is not installed, so Backseat runs no model on this computer and will not train. "
    "Endpoints and lessons work, and so do routines, from their forms and in the words that you taught."
)


def has_torch() -> bool:
    return all(map(find_spec, NEED_TORCH))


def require_torch() -> None:
    if not has_torch():
        raise BackseatError(NO_TORCH)


def is_downloaded(name: str) -> bool:
    name = PAGES_BASE if name == PAGES_MODEL else name
    if Path(name).is_dir():
        return True
    try:
        files = ("model.safetensors", "model.safetensors.index.json")
        return any(isinstance(try_to_load_from_cache(name, each), str) for each in files)
    except ValueError:  # neither a folder nor a hub id
        return False
