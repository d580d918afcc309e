"""SFT of a LoRA adapter on the mix, with the loss on the reply's choices. It resumes from its last checkpoint.

The loss is a reply's whole negative log-likelihood, and not its mean over tokens: a form is right only if every field
is, and the same likelihood is later the model's confidence.
"""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import torch

from backseat_shared.model.constraint import OutsideGrammar, spell_calls
from backseat_shared.model.encode import Encoded, encode
from backseat_shared.model.foundation import Foundation
from backseat_shared.model.load import LocalModel
from backseat_shared.model.precision import cpu_seconds
from backseat_shared.model.score import Prepared, chosen_in, distributions, prepare
from backseat_shared.prompt.choosing.names import names_on
from backseat_shared.protocol.calls import target_of
from backseat_shared.settings import Settings
from backseat_trainer.data.samples import Sample, save_tensors
from backseat_trainer.engine.optimiser import MAX_GRADIENT_NORM
from scripts.starter.tasks.mix import Group

PEAK_RATE, WARMUP_STEPS, DECAY_SHARE = 8e-4, 10, 0.5
STEP_SAMPLES, PASS_SAMPLES, CHECKPOINT_STEPS = 14, 7, 10
UNLISTED_SHARE = 0.1
"""Of the clicks on an element that the prompt had no room for, so few are kept. The model can only guess those."""


@dataclass(frozen=True)
class Recipe:
    base: str
    adapted_share: float = 1.0

    def load(self) -> LocalModel:
        device = Settings().device
        precision = "int8" if device == "cpu" and "int8" in cpu_seconds() else "auto"
        return LocalModel(self.base, device, precision, foundation=Foundation(self.base), adapted_share=self.adapted_share)


def encode_sample(model: LocalModel, sample: Sample, prompt_tokens: int) -> tuple[Encoded, list[int]]:
    encoded = encode(model, sample.context, prompt_tokens, {*filter(None, map(target_of, sample.calls))})
    return encoded, spell_calls(model, encoded, sample.calls, sample.context.observation)


def _can_be_known(sample: Sample, encoded: Encoded, rng: Random) -> bool:
    """Tells whether the prompt holds what the reply is made of."""
    assert encoded.form
    reply, page = encoded.form.format(sample.calls), sample.context.observation
    if reply.startswith("say "):
        return False
    unlisted = (each.name for name, each in names_on(page).items() if name not in encoded.prompt.text)
    return len(sample.calls) > 1 or target_of(sample.calls[0]) not in unlisted or rng.random() < UNLISTED_SHARE


def prepare_group(model: LocalModel, group: Group, rng: Random) -> list[Prepared]:
    prepared = []
    for sample in group.samples:
        with contextlib.suppress(OutsideGrammar):
            encoded, reply_ids = encode_sample(model, sample, group.prompt_tokens)
            if _can_be_known(sample, encoded, rng):
                prepared.append(prepare(model, encoded, reply_ids))
    return prepared


def _steps(groups: Iterator[Group]) -> Iterator[list[Group]]:
    step: list[Group] = []
    for group in groups:
        step.append(group)
        if sum(len(each.samples) for each in step) >= STEP_SAMPLES:
            yield step
            step = []


def _backward(model: LocalModel, groups: Sequence[Group], rng: Random) -> tuple[float, int]:
    """Accumulates the gradient, a pass for each page or for a few small ones. Returns the loss's sum and the count."""
    total, count, waiting = 0.0, 0, list[Prepared]()
    for group in sorted(groups, key=lambda group: len(group.samples)):
        waiting += prepare_group(model, group, rng)
        if waiting and (len(waiting) >= PASS_SAMPLES or group is max(reversed(groups), key=lambda g: len(g.samples))):
            pairs = zip(distributions(model, waiting), waiting, strict=True)
            loss = -torch.stack([chosen_in(logprobs_CV, each).sum() for logprobs_CV, each in pairs]).sum()
            (loss / STEP_SAMPLES).backward()
            total, count, waiting = total + loss.item(), count + len(waiting), []
    return total, count


def train(model: LocalModel, groups: Iterator[Group], steps: int, checkpoint: Path) -> None:
    """Trains the model's adapter up to step `steps`. Until the decay has begun, a later run may ask for more steps."""
    weights, done = model.trainable(), 0
    adam = torch.optim.Adam(weights, betas=(0.9, 0.98), fused=True)
    if checkpoint.exists():
        done, adapter, state = torch.load(checkpoint)
        model.use(adapter)
        adam.load_state_dict(state)
    began, total, count = time.monotonic(), 0.0, 0
    for step, batch in enumerate(islice(_steps(groups), done, steps), done + 1):
        adam.zero_grad()
        loss, samples = _backward(model, batch, Random(step))
        torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
        adam.param_groups[0]["lr"] = PEAK_RATE * min(step / WARMUP_STEPS, 1, (1 - (step - 1) / steps) / DECAY_SHARE)
        adam.step()
        total, count = total + loss, count + samples
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            save_tensors(checkpoint, (step, model.weights(), adam.state_dict()))
            pace = count / (time.monotonic() - began)
            print(f"step {step} of {steps}: loss {total / count:.2f}, {pace:.2f} samples a second", file=sys.stderr)
            began, total, count = time.monotonic(), 0.0, 0
