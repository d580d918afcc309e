"""Trains on a store as the product does: by its online updates, and by practice."""

from dataclasses import replace

from backseat_backend.cli.practice import Options
from backseat_backend.cli.practice_routines import RoutineOptions, practise_routines
from backseat_backend.practice.collect import FOR_ROUTINES
from backseat_backend.rollout.worker import Limits
from backseat_backend.signals.extractor import extract, unextracted
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import Published, adapter_named
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store
from backseat_trainer.service.trainer import Trainer
from scripts.benchmarks.online.fence import UNPACED
from scripts.benchmarks.online.scoring import MOST_TURNS
from scripts.benchmarks.online.setting import Setting
from scripts.benchmarks.workflows.session import shared_model

TEMPERATURE = 0.8


def learn_what_is_new(store: Store) -> None:
    for episode in store.episodes(unextracted(store)):
        extract(store, episode)
    trainer = Trainer(shared_model(), store, Settings().prompt_tokens, augment=Settings().augment)
    while trainer.update():
        pass


def use_newest_adapter(model: LocalModel, store: Store) -> Published:
    newest = adapter_named(store, model.revision)
    assert newest is not None
    model.use(model.read_adapter(newest.folder))
    return newest


def practise(
    setting: Setting, routine: Current, seed: int, groups: int = 10_000, seconds: float | None = None, **changes: float
) -> int:
    """Returns how many of the application's facts have changed. `changes` are settings."""
    settings = Settings(home=setting.home, endpoint=None, temperature=TEMPERATURE).model_copy(update=changes)
    recipe, before = replace(FOR_ROUTINES, groups=groups, seconds=seconds, seed=seed), setting.witness()
    options = Options([f"routines:{routine.id}"], recipe, Limits(MOST_TURNS), calls_per_minute=UNPACED)
    practise_routines(settings, options, RoutineOptions(), setting.answer)
    return setting.changes_since(before)
