"""The download size and memory use of the default local model, known without loading it."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from backseat_shared.settings import PAGES_BASE, PAGES_MODEL

DOWNLOAD_GB = 2.0
MEMORY_GB = 6.0
"""The memory for the backend's copy and the trainer's together."""


def is_downloaded(name: str) -> bool:
    name = PAGES_BASE if name == PAGES_MODEL else name
    if Path(name).is_dir():
        return True
    try:
        files = ("model.safetensors", "model.safetensors.index.json")
        return any(isinstance(try_to_load_from_cache(name, each), str) for each in files)
    except ValueError:  # neither a folder nor a hub id
        return False
