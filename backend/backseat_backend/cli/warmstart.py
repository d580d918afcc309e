"""`backseat warmstart`."""

import asyncio
import contextlib
import math
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from backseat_backend.cli.console import progress, say
from backseat_backend.cli.parts import load_model
from backseat_backend.practice.curriculum import HINT_MIX, HINT_SEEDS, MIX, collect
from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import publish, write_adapter
from backseat_shared.store.store import Store
from backseat_trainer.warmstart import Report, teach_hints, warm_start

HINT_EPISODES = 0.3
"""For each episode of the first stage."""


def _collected(settings: Settings, folder: Path, episodes: int, mix: Mapping[str, int], first_seed: int) -> Store:
    """In a store of their own, or the trainer would take hundreds of scripted episodes for the user's."""
    store = Store(folder)
    with progress("Collecting demonstrations") as report:
        asyncio.run(
            collect(store, episodes, settings.chromium, lambda done: report(done, episodes, ""), mix, first_seed)
        )
    rewards = [episode.reward for episode in store.episodes() if episode.source]
    say(f"{rewards.count(1)} of {len(rewards)} demonstrations succeeded.")
    return store


@contextlib.contextmanager
def _training(label: str) -> Iterator[Report]:
    with progress(label) as report:
        yield lambda step, steps, loss: report(step, steps, "(reading)" if math.isnan(loss) else f"(loss {loss:.3f})")


def _first_stage(settings: Settings, model: LocalModel, episodes: int, passes: int) -> Path:
    """Its adapter is kept until the second stage has ended, so that resuming that one does not repeat this one."""
    folder = settings.home / "warmstart" / f"first-stage-{model.revision}-{episodes}-{passes}"
    if not (folder / "lineage.json").exists():
        store = _collected(settings, folder.parent, episodes, MIX, 0)
        with _training("Training") as report:
            files = warm_start(model, store, settings.prompt_tokens, passes, report, settings.screenshots)
        write_adapter(folder, files, model.lineage())
    return folder


def warmstart(settings: Settings, episodes: int, passes: int, output: Path | None, onto: Path | None = None) -> None:
    store = Store(settings.home)
    if output:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BackseatError(f"Cannot write to {output}: {error.strerror}.") from error
    model = load_model(settings)
    first_stage = onto or _first_stage(settings, model, episodes, passes)
    model.use(model.read_adapter(first_stage))
    hinted = math.ceil(episodes * HINT_EPISODES)
    demonstrations = _collected(settings, settings.home / "warmstart" / "hints", hinted, HINT_MIX, HINT_SEEDS)
    with _training("Training on hints") as report:
        files = teach_hints(model, demonstrations, settings.prompt_tokens, report, settings.screenshots)
    if output:
        write_adapter(output, files, model.lineage())
        say(f"Wrote the adapter to {output}.")
    else:
        version = publish(store, files, model.lineage()).version
        say(f"Adapter {version} serves from the next task on. The trainer will teach it your corrections again.")
    if not onto:
        shutil.rmtree(first_stage)
