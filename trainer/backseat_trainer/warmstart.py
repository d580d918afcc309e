"""Supervised training of a fresh adapter on successful demonstrations."""

import hashlib
import shutil
from collections.abc import Callable
from random import Random

import torch

from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Actor
from backseat_trainer.optimiser import Optimiser
from backseat_trainer.rehearsal import REHEARSAL_FILE, REHEARSAL_SIZE, pack_rehearsal
from backseat_trainer.samples import Preparer, Sample, sample_of, save_tensors

BATCH = 3
PEAK_LEARNING_RATE = 1e-3
WARMUP_STEPS = 15
CHECKPOINT_STEPS = 20
ONE_DONE_IN = 3


def _thinned(samples: list[Sample]) -> list[Sample]:
    """Half of all turns are a closing `done`, which is learned at once and costs as much as any other."""
    closing = [sample for sample in samples if sample.calls[0].name == "done"]
    return [sample for sample in samples if sample.calls[0].name != "done"] + closing[::ONE_DONE_IN]


def warm_start(
    model: LocalModel,
    demonstrations: Store,
    prompt_tokens: int,
    passes: int,
    report: Callable[[int, int, float], None],
    screenshots: int = 1,
) -> dict[str, bytes]:
    """Returns the adapter's files. Goes on from its last checkpoint. `report` gets step, steps and loss."""
    turn_ids = demonstrations.shown_turn_ids([Actor.DEMONSTRATOR])
    if not turn_ids:
        raise BackseatError("No demonstration succeeded, so there is nothing to train on.")
    samples = _thinned([sample_of(demonstrations, turn_id, screenshots) for turn_id in turn_ids])
    rng = Random(0)
    order = [sample for _ in range(passes) for sample in rng.sample(samples, len(samples))]
    batches = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]

    scratch = demonstrations.home / "scratch" / f"{model.revision}-{PROMPT_VERSION}-{prompt_tokens}"
    checkpoint = scratch / f"checkpoint-{hashlib.sha256(f'{turn_ids}{passes}'.encode()).hexdigest()[:16]}"
    prepare, optimiser, first_step = Preparer(model, prompt_tokens, scratch), Optimiser(model), 0
    model.use(model.read_adapter(None))
    if checkpoint.exists():
        first_step, weights, adam = torch.load(checkpoint)
        model.use(weights)
        optimiser.adam.load_state_dict(adam)

    for step in range(first_step, len(batches)):
        rate = PEAK_LEARNING_RATE * min((step + 1) / WARMUP_STEPS, 1 - step / len(batches))
        loss = optimiser.step([prepare(sample) for sample in batches[step]], rate)
        if (step + 1) % CHECKPOINT_STEPS == 0:
            save_tensors(checkpoint, (step + 1, model.weights(), optimiser.adam.state_dict()))
        report(step + 1, len(batches), loss)
    shutil.rmtree(scratch.parent)

    rehearsal = pack_rehearsal(rng.sample(samples, min(REHEARSAL_SIZE, len(samples))))
    return {**model.adapter_files(), REHEARSAL_FILE: rehearsal}
