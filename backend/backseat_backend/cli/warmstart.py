"""`backseat warmstart`: collects demonstrations, and trains a fresh adapter on them by SFT."""

import asyncio
import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from backseat_backend.cli.console import progress, say
from backseat_backend.cli.wiring import load_model
from backseat_backend.envs.demonstrations import collect
from backseat_backend.evaluation.runner import FOLDER as EVALUATION
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import KnowsTheForgotten, publish, write_adapter
from backseat_shared.store.store import Store
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.stages import first_stage, later_stages
from backseat_trainer.sft.train import Report
from backseat_trainer.sft.user_data import endpoint_samples, recorded_samples


def _collect_demonstrations(settings: Settings, episodes: int) -> Store:
    """Collects demonstrations in a store of their own, or the trainer would take them for the user's episodes."""
    store = Store(settings.home / "warmstart" / "demonstrations")
    with progress("Collecting demonstrations") as report:
        asyncio.run(collect(store, episodes, settings.chromium, lambda done: report(done, episodes, "")))
    rewards = [episode.reward for episode in store.episodes() if episode.source]
    say(f"{rewards.count(1)} of {len(rewards)} demonstrations succeeded.")
    return store


def _user_samples(settings: Settings, store: Store, recordings: bool, endpoint_episodes: bool) -> dict[str, Sample]:
    name, screenshots = settings.local_model, settings.screenshots
    found = recorded_samples(store, name, screenshots) if recordings else {}
    if recordings and not found:
        raise BackseatError("You have no recording yet. Make one with Teach in the panel, or leave --recordings out.")
    if endpoint_episodes:
        evaluated = Store(store.home / EVALUATION)
        evaluated.sites.copy(store.sites.rules())
        solved = endpoint_samples(store, name, screenshots) | endpoint_samples(evaluated, name, screenshots)
        if not solved:
            remedy = "Run `backseat eval FILE --endpoint`, or give a task a thumb up."
            raise BackseatError(f"No endpoint has solved a task yet. {remedy}")
        found |= solved
    if found:
        say(f"Adding {len(found)} turns of your own.")
    return found


@contextlib.contextmanager
def _training_progress(label: str) -> Iterator[Report]:
    with progress(label) as report:
        yield lambda step, steps, loss: report(step, steps, f"(loss {loss:.3f})")


def warmstart(
    settings: Settings,
    episodes: int,
    passes: int,
    output: Path | None,
    onto: Path | None = None,
    recordings: bool = False,
    endpoint_episodes: bool = False,
) -> None:
    store = Store(settings.home)
    if onto and (recordings or endpoint_episodes):
        refusal = "--onto only teaches hints and forms, so it cannot take --recordings or --endpoint-episodes."
        raise BackseatError(refusal)
    own = _user_samples(settings, store, recordings, endpoint_episodes)
    if output:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BackseatError(f"Cannot write to {output}: {error.strerror}.") from error
    model = load_model(settings)
    if onto:
        model.read_adapter(onto)  # a wrong folder is named before the long wait
    demonstrations = _collect_demonstrations(settings, episodes)
    base = onto or first_stage(settings, model, demonstrations, passes, own, _training_progress)
    files = later_stages(settings, model, demonstrations, base, _training_progress)
    if output:
        write_adapter(output, files, model.lineage())
        say(f"Wrote the adapter to {output}.")
    else:
        try:
            version = publish(store, files, model.lineage(trained_on=[*own])).version
        except KnowsTheForgotten:
            shutil.rmtree(base, ignore_errors=True)
            raise
        say(f"Adapter {version} serves from the next task on. The trainer will teach it your corrections again.")
    if not onto:
        shutil.rmtree(base, ignore_errors=True)
