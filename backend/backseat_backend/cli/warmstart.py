"""`backseat warmstart`."""

import asyncio
from pathlib import Path

from backseat_backend.cli.console import progress, say
from backseat_backend.cli.parts import load_model
from backseat_backend.practice.curriculum import collect
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import publish, write_adapter
from backseat_shared.store.store import Store
from backseat_trainer.warmstart import warm_start


def warmstart(settings: Settings, episodes: int, passes: int, output: Path | None) -> None:
    store = Store(settings.home)
    if output:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BackseatError(f"Cannot write to {output}: {error.strerror}.") from error
    model = load_model(settings)
    # A store of their own, or the trainer would take hundreds of scripted episodes for the user's.
    demonstrations = Store(settings.home / "warmstart")
    with progress("Collecting demonstrations") as report:
        asyncio.run(collect(demonstrations, episodes, settings.chromium, lambda done: report(done, episodes, "")))
    rewards = [episode.reward for episode in demonstrations.episodes() if episode.source]
    say(f"{rewards.count(1)} of {len(rewards)} demonstrations succeeded.")

    with progress("Training") as report:
        files = warm_start(
            model,
            demonstrations,
            settings.prompt_tokens,
            passes,
            lambda step, steps, loss: report(step, steps, f"(loss {loss:.3f})"),
            settings.screenshots,
        )
    if output:
        write_adapter(output, files, model.lineage())
        say(f"Wrote the adapter to {output}.")
    else:
        version = publish(store, files, model.lineage()).version
        say(f"Adapter {version} serves from the next task on. The trainer will teach it your corrections again.")
