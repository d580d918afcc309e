"""Times turns, training and prefill with the default model, in the precision that it would be served in."""

from dataclasses import replace

from backseat_backend.cli.wiring import load_model
from backseat_shared.model.encode import encode
from backseat_shared.settings import Settings
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.playing import starter_weights
from scripts.benchmarks.speed import racing
from scripts.benchmarks.speed.recording import recorded

TRAINED = 28


def run(seed: int) -> list[Figure]:
    episodes, model = recorded(seed), load_model(Settings())
    starter, samples = starter_weights(model), [each for episode in episodes for each in episode]
    *times, turn, group = racing.serving(model, starter, episodes)
    *rates, training = racing.training(model, starter, samples[:TRAINED])
    longest = max(samples, key=lambda each: len(encode(model, each.context, racing.BUDGET).token_ids)).context
    return [
        *times,
        replace(turn, target="<= 1/3", holds=turn.value <= 1 / 3),
        replace(group, target="<= 2", holds=group.value <= 2),
        *rates,
        replace(training, target=">= 2", holds=training.value >= 2),
        *racing.prefill(model, longest),
    ]
