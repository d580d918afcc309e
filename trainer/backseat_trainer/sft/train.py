"""OpenWebRL's warm start (`backseat warmstart`): SFT on successful demonstrations, with the loss on reply tokens.

The paper has the first stage alone. We add one on hinted turns, since a small model can be OpenClaw-RL's teacher only
once it follows hints, and one on wider forms. Both are made by rules, which `BACKSEAT_AUGMENT` can turn off.
"""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import torch

from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.compact import format_reply
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.settings import Augment
from backseat_shared.store.adapters import PAGES_STARTER_FOLDER, starter
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor
from backseat_trainer.data.replay import (
    HELD_OUT_FILE,
    HELD_OUT_SIZE,
    REHEARSAL_FILE,
    REHEARSAL_SIZE,
    interleave_by_shape,
    pack_rehearsal,
    unpack_rehearsal,
)
from backseat_trainer.data.samples import Preparer, Sample, key_of, sample_of, save_tensors
from backseat_trainer.engine.batch import Batch
from backseat_trainer.engine.fit import _scale_back, fit, warm_up_then_decay
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.sft.hinted_turns import add_hint
from backseat_trainer.sft.mix_pages import PageMixer
from backseat_trainer.sft.swap_values import ValueSwapper
from backseat_trainer.sft.wide_forms import WideForms

BATCH = 3
PEAK_LEARNING_RATE = 1e-3
WARMUP_STEPS = 15
CHECKPOINT_STEPS = 20
ONE_DONE_IN = 3
HINT_LEARNING_RATE = 8e-4
HINT_SHARE = 0.5
"""The share of the second stage's weight change that is kept. With all of it, the model presses stray links unasked."""
HINTS_PER_TURN = 5
HINTED_PER_TURN = 1.4
"""How many samples the second stage draws from hinted pages, per demonstrated turn."""
PLAIN_PER_TURN = 1.0
"""How many more samples it draws with no hint, per demonstrated turn."""
LOOKS = 3
"""How many times each pass repeats a turn that only its screenshot decides."""
LONE_CALL_SHARE = 0.5
"""The share of one-call hinted turns that is kept. Almost any page allows those, and they are soon learned."""
FORM_LEARNING_RATE, WIDE_FORMS = 3e-4, 128
ON_A_FOUNDATION = 0.2
"""A further learning-rate scale for the pages model, which knows these demonstrations already and much besides."""

Report = Callable[[int, int, float], None]
"""A progress callback, which takes the steps done, the total steps and the loss."""


def _upper_half(model: LocalModel) -> Path | None:
    """Returns the pages model's starter, without which its foundation is only half a model. Others begin from none."""
    own = starter(model.revision)
    return own.folder if own and own.folder == PAGES_STARTER_FOLDER else None


def _thin_done_turns(samples: list[Sample]) -> list[Sample]:
    """Drops most closing `done` turns. They are half of all turns, are learned at once, and cost as much as any."""
    closing = [sample for sample in samples if sample.calls[0].name == "done"]
    return [sample for sample in samples if sample.calls[0].name != "done"] + closing[::ONE_DONE_IN]


def demonstration_samples(demonstrations: Store, screenshots: int = 1) -> list[Sample]:
    turn_ids = demonstrations.shown_turn_ids([Actor.DEMONSTRATOR])
    if not turn_ids:
        raise BackseatError("No demonstration succeeded, so there is nothing to train on.")
    return _thin_done_turns([sample_of(demonstrations, turn_id, screenshots) for turn_id in turn_ids])


def _split_held_out(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Splits samples into a training set and the gate's held-out set. The seed is fixed, so all stages agree."""
    swap_values = ValueSwapper(samples)
    legible = [index for index, sample in enumerate(samples) if not swap_values.needs_eyes(sample)]
    held_out = Random(0).sample(legible, min(HELD_OUT_SIZE, len(legible) // 8))
    return [sample for index, sample in enumerate(samples) if index not in held_out], [samples[i] for i in held_out]


def _train(
    model: LocalModel, demonstrations: Store, prompt_tokens: int, order: list[Sample], peak: float, report: Report
) -> None:
    """Runs SFT on the adapter in use, resuming from a checkpoint of the same samples if there is one."""
    scratch = demonstrations.home / "scratch" / f"{model.revision}-{PROMPT_VERSION}-{prompt_tokens}"
    chunks = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
    checkpoint = scratch / f"checkpoint-{hashlib.sha256(''.join(map(key_of, order)).encode()).hexdigest()[:16]}"
    optimiser, first_step = Optimiser(model), 0
    if checkpoint.exists():
        first_step, weights, adam = torch.load(checkpoint)
        model.use(weights)
        optimiser.adam.load_state_dict(adam)

    def after_step(done: int, loss: float) -> None:
        if done % CHECKPOINT_STEPS == 0:
            save_tensors(checkpoint, (done, model.weights(), optimiser.adam.state_dict()))
        report(done, len(chunks), loss)

    prepare, peak = Preparer(model, prompt_tokens), peak * (ON_A_FOUNDATION if _upper_half(model) else 1)
    batches = (Batch(prepare.usable(each)) for each in chunks[first_step:])
    fit(optimiser, batches, warm_up_then_decay(peak, WARMUP_STEPS, len(chunks)), first_step, after_step)
    shutil.rmtree(scratch.parent, ignore_errors=True)


def warm_start(
    model: LocalModel,
    demonstrations: Store,
    prompt_tokens: int,
    passes: int,
    report: Report,
    screenshots: int = 1,
    more: Sequence[Sample] = (),
    augment: Augment = "rules",
) -> dict[str, bytes]:
    """Runs the first stage, SFT of a fresh adapter, and returns its files. It resumes from its last checkpoint.

    `more` are the user's own samples: trained on like the rest, but never written into a file beside the adapter.
    """
    shipped, _ = _split_held_out(demonstration_samples(demonstrations, screenshots))
    samples, rng = [*shipped, *more], Random(0)
    swap_values, order = ValueSwapper(samples, augment), []
    for lap in range(passes):
        seen = [sample for sample in samples for _ in range(LOOKS if swap_values.needs_eyes(sample) else 1)]
        varied = [each if rng.randrange(passes) == lap else swap_values(each, rng) for each in seen]
        order += rng.sample(varied, len(varied))
    model.use(model.read_adapter(_upper_half(model)))
    _train(model, demonstrations, prompt_tokens, order, PEAK_LEARNING_RATE, report)
    rehearsal = pack_rehearsal(rng.sample(shipped, min(REHEARSAL_SIZE, len(shipped))))
    return {**model.adapter_files(), REHEARSAL_FILE: rehearsal}


def _with_hints(sample: Sample, rng: Random) -> list[Sample]:
    """Returns the sample, followed by hinted variants of it. A page that allows few wishes gives few."""
    tries = [add_hint(sample, rng) for _ in range(1 if sample.calls[0].name == "done" else HINTS_PER_TURN)]
    varied = {format_reply(each.calls): each for each in tries if each}
    return [sample, *(each for each in varied.values() if len(each.calls) > 1 or rng.random() < LONE_CALL_SHARE)]


def _draw_pages(samples: list[Sample], remix: Callable[[Sample, Random], Sample], rng: Random) -> list[list[Sample]]:
    """Draws remixed demonstrations, each with its hinted variants. Pages that allow more wishes are drawn more."""
    pages: list[list[Sample]] = []
    weights = [len(_with_hints(sample, rng)) ** 2 for sample in samples]
    while sum(map(len, pages)) < HINTED_PER_TURN * len(samples):
        pages.append(_with_hints(remix(rng.choices(samples, weights)[0], rng), rng))
    return pages


def _choose_replay_set(plain: list[Sample], pages: list[list[Sample]], rng: Random) -> list[Sample]:
    with_hints = [page[-1] for page in pages if page[-1].context.hints]
    return [
        *interleave_by_shape(rng.sample(plain, len(plain)))[: REHEARSAL_SIZE * 3 // 4],
        *interleave_by_shape(with_hints)[: REHEARSAL_SIZE // 4],
    ]


def teach_hints(
    model: LocalModel,
    demonstrations: Store,
    prompt_tokens: int,
    report: Report,
    screenshots: int = 1,
    augment: Augment = "rules",
) -> dict[str, bytes]:
    """Runs the second stage on the adapter in use: one pass over the demonstrations, with and without hints."""
    rng, first_stage = Random(0), model.weights()
    plain, held_out = _split_held_out(demonstration_samples(demonstrations, screenshots))
    uses_rules = augment == "rules"
    remix = PageMixer(plain) if uses_rules else ValueSwapper(plain, augment)
    pages = _draw_pages(plain, remix, rng) if uses_rules else []
    weights = [min(len(each.calls), 2) ** 2 for each in plain]
    remixed = [remix(each, rng) for each in rng.choices(plain, weights, k=round(PLAIN_PER_TURN * len(plain)))]
    if uses_rules:  # every fourth held-out sample tests that hints are followed
        held_out[3::4] = [_with_hints(each, rng)[-1] for each in held_out[3::4]]
    samples = [*remixed, *(sample for page in pages for sample in page)]
    _train(model, demonstrations, prompt_tokens, rng.sample(samples, len(samples)), HINT_LEARNING_RATE, report)
    _scale_back(model, first_stage, HINT_SHARE)
    replay = pack_rehearsal(_choose_replay_set(plain, pages, rng))
    return {**model.adapter_files(), REHEARSAL_FILE: replay, HELD_OUT_FILE: pack_rehearsal(held_out)}


def teach_forms(
    model: LocalModel, demonstrations: Store, rehearsal: bytes, prompt_tokens: int, report: Report
) -> dict[str, bytes]:
    """Runs the third stage on the adapter in use: forms of several fields, among the second stage's replay samples."""
    rng, known = Random(0), unpack_rehearsal(rehearsal)
    if (widen := WideForms(known)).has_enough:
        samples = [*known, *(widen(rng) for _ in range(WIDE_FORMS))]
        _train(model, demonstrations, prompt_tokens, rng.sample(samples, len(samples)), FORM_LEARNING_RATE, report)
    return model.adapter_files()
