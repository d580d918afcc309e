"""Times turns, training, prefill and a correction with the default model, in the precision that it is served in."""

from dataclasses import replace

from backseat_backend.cli.wiring import load_model
from backseat_shared.model.encode import encode
from backseat_shared.settings import Settings
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.playing import starter_weights
from scripts.benchmarks.speed import correction, racing
from scripts.benchmarks.speed.recording import recorded

TRAINED = 20


def run(seed: int) -> list[Figure]:
    episodes, model = recorded(seed), load_model(Settings())
    starter, samples = starter_weights(model), [each for episode in episodes for each in episode]
    *counts, theirs, ours, turn, group = racing.serving(model, starter, episodes)
    *rates, training = racing.training(model, starter, samples[:TRAINED])
    longest = max(samples, key=lambda each: len(encode(model, each.context, racing.BUDGET).token_ids)).context
    *prefill, share = racing.prefill(model, longest)
    model.use(starter)
    return [
        *counts,
        theirs,
        ours,
        replace(turn, target="<= 0.25", holds=turn.value <= 0.25),
        replace(group, target="<= 2", holds=group.value <= 2),
        *rates,
        replace(training, target=">= 4", holds=training.value >= 4),
        *prefill,
        replace(share, target=">= 35", holds=share.value >= 35),
        racing.beside_other_work(model, longest),
        *correction.measure(model, episodes, theirs.value),
    ]
