"""Runs the warm start's stages in order, and goes on from where an interrupted run stopped."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Augment, Settings
from backseat_shared.store.adapters import write_adapter
from backseat_shared.store.store import Store
from backseat_trainer.data.replay import REHEARSAL_FILE
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.train import Report, teach_forms, teach_hints, warm_start

Reporting = Callable[[str], AbstractContextManager[Report]]
"""Opens a progress report with that label."""


def _augment(settings: Settings) -> Augment:
    return "rules" if settings.augment == "auto" else settings.augment


def first_stage(
    settings: Settings, model: LocalModel, store: Store, passes: int, own: Mapping[str, Sample], reporting: Reporting
) -> Path:
    """Trains on the store's demonstrations unless that has been done, and returns the adapter's folder."""
    inputs = f"{model.revision} {len(store.episodes())} {passes} {sorted(own)} {_augment(settings)}"
    folder = settings.home / "warmstart" / f"first-stage-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}"
    if not (folder / "lineage.json").exists():
        with reporting("Training") as report:
            more, tokens = [*own.values()], settings.prompt_tokens
            files = warm_start(model, store, tokens, passes, report, settings.screenshots, more, _augment(settings))
        write_adapter(folder, files, model.lineage())
    return folder


def later_stages(
    settings: Settings, model: LocalModel, store: Store, onto: Path, reporting: Reporting
) -> dict[str, bytes]:
    """Trains the adapter in the folder `onto` further, and returns the new one's files."""
    model.use(model.read_adapter(onto))
    with reporting("Training on hints" if _augment(settings) == "rules" else "Training further") as report:
        files = teach_hints(model, store, settings.prompt_tokens, report, settings.screenshots, _augment(settings))
    if _augment(settings) == "rules":
        with reporting("Training on forms") as report:
            files |= teach_forms(model, store, files[REHEARSAL_FILE], settings.prompt_tokens, report)
    return files
