"""Supervised training of a fresh adapter on successful demonstrations, and then on hinted ones."""

import hashlib
import math
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

import torch

from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.compact import format_reply
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Actor
from backseat_trainer.hinting import hinted
from backseat_trainer.optimiser import Optimiser
from backseat_trainer.rehearsal import (
    HELD_OUT_FILE,
    HELD_OUT_SIZE,
    REHEARSAL_FILE,
    REHEARSAL_SIZE,
    pack_rehearsal,
    spread,
)
from backseat_trainer.samples import Preparer, Sample, key_of, sample_of, save_tensors

BATCH = 3
PEAK_LEARNING_RATE = 1e-3
WARMUP_STEPS = 15
CHECKPOINT_STEPS = 20
ONE_DONE_IN = 3
HINT_LEARNING_RATE = 8e-4
HINT_SHARE = 0.5
"""Of the second stage's change to the weights, what is kept. With all of it, the model presses stray links unasked."""
HINTS_PER_TURN = 5
LONE_CALL_SHARE = 0.5
"""Of the hinted turns with one call. Almost any page allows those, and they are soon learned."""

Report = Callable[[int, int, float], None]
"""Gets step, steps and loss."""


def _thinned(samples: list[Sample]) -> list[Sample]:
    """Half of all turns are a closing `done`, which is learned at once and costs as much as any other."""
    closing = [sample for sample in samples if sample.calls[0].name == "done"]
    return [sample for sample in samples if sample.calls[0].name != "done"] + closing[::ONE_DONE_IN]


def demonstrated(demonstrations: Store, screenshots: int = 1) -> list[Sample]:
    turn_ids = demonstrations.shown_turn_ids([Actor.DEMONSTRATOR])
    if not turn_ids:
        raise BackseatError("No demonstration succeeded, so there is nothing to train on.")
    return _thinned([sample_of(demonstrations, turn_id, screenshots) for turn_id in turn_ids])


def _scratch(model: LocalModel, demonstrations: Store, prompt_tokens: int) -> Path:
    return demonstrations.home / "scratch" / f"{model.revision}-{PROMPT_VERSION}-{prompt_tokens}"


def _fit(model: LocalModel, prepare: Preparer, order: list[Sample], scratch: Path, peak: float, report: Report) -> None:
    """Trains the adapter in use, or goes on from the checkpoint of the same samples."""
    batches = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
    checkpoint = scratch / f"checkpoint-{hashlib.sha256(''.join(map(key_of, order)).encode()).hexdigest()[:16]}"
    optimiser, first_step = Optimiser(model), 0
    if checkpoint.exists():
        first_step, weights, adam = torch.load(checkpoint)
        model.use(weights)
        optimiser.adam.load_state_dict(adam)

    for step in range(first_step, len(batches)):
        rate = peak * min((step + 1) / WARMUP_STEPS, 1 - step / len(batches))
        loss = optimiser.step([prepare(sample) for sample in batches[step]], rate)
        if (step + 1) % CHECKPOINT_STEPS == 0:
            save_tensors(checkpoint, (step + 1, model.weights(), optimiser.adam.state_dict()))
        report(step + 1, len(batches), loss)
    shutil.rmtree(scratch.parent)


def warm_start(
    model: LocalModel, demonstrations: Store, prompt_tokens: int, passes: int, report: Report, screenshots: int = 1
) -> dict[str, bytes]:
    """The first stage. Returns the adapter's files. Goes on from its last checkpoint."""
    samples, rng = demonstrated(demonstrations, screenshots), Random(0)
    order = [sample for _ in range(passes) for sample in rng.sample(samples, len(samples))]
    scratch = _scratch(model, demonstrations, prompt_tokens)
    model.use(model.read_adapter(None))
    _fit(model, Preparer(model, prompt_tokens, scratch), order, scratch, PEAK_LEARNING_RATE, report)
    rehearsal = pack_rehearsal(rng.sample(samples, min(REHEARSAL_SIZE, len(samples))))
    return {**model.adapter_files(), REHEARSAL_FILE: rehearsal}


def _with_hints(sample: Sample, rng: Random) -> list[Sample]:
    """The sample, and some hinted ones. A page that allows few wishes gives few."""
    tries = [hinted(sample, rng) for _ in range(1 if sample.calls[0].name == "done" else HINTS_PER_TURN)]
    varied = {format_reply(each.calls): each for each in tries if each}
    return [sample, *(each for each in varied.values() if len(each.calls) > 1 or rng.random() < LONE_CALL_SHARE)]


def _split(demonstrations: Store, screenshots: int, rng: Random) -> tuple[list[list[Sample]], list[Sample]]:
    """The samples to train on, page by page, and those that are held out."""
    pages = [_with_hints(sample, rng) for sample in demonstrated(demonstrations, screenshots)]
    rng.shuffle(pages)
    spared = min(HELD_OUT_SIZE, len(pages) // 8)
    held_out = [page[-1 if number % 4 == 3 else 0] for number, page in enumerate(pages[:spared])]
    return pages[spared:], held_out


def _rehearsal(pages: list[list[Sample]]) -> list[Sample]:
    plain, with_hints = [page[0] for page in pages], [page[-1] for page in pages if page[-1].context.hints]
    return [*spread(plain)[: REHEARSAL_SIZE * 3 // 4], *spread(with_hints)[: REHEARSAL_SIZE // 4]]


def teach_hints(
    model: LocalModel, demonstrations: Store, prompt_tokens: int, report: Report, screenshots: int = 1
) -> dict[str, bytes]:
    """The second stage, on top of the adapter in use: one pass over demonstrations, with and without hints."""
    rng, first_stage = Random(0), model.weights()
    pages, held_out = _split(demonstrations, screenshots, rng)
    samples = [sample for page in pages for sample in page]
    scratch = _scratch(model, demonstrations, prompt_tokens)
    prepare = Preparer(model, prompt_tokens, scratch)
    for number, sample in enumerate(samples):  # page by page, so that each screenshot is looked at once
        prepare(sample)
        report(number, 2 * len(samples), math.nan)
    order, count = rng.sample(samples, len(samples)), len(samples)
    _fit(
        model,
        prepare,
        order,
        scratch,
        HINT_LEARNING_RATE,
        lambda n, of, loss: report(count + n * count // of, 2 * count, loss),
    )
    model.use({name: first_stage[name].lerp(weight, HINT_SHARE) for name, weight in model.weights().items()})
    shipped = {REHEARSAL_FILE: pack_rehearsal(_rehearsal(pages)), HELD_OUT_FILE: pack_rehearsal(held_out)}
    return {**model.adapter_files(), **shipped}
