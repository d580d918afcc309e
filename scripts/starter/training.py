"""SFT of a LoRA adapter on the mix, with the loss on the reply's choices. It resumes from its last checkpoint.

The loss is a reply's whole negative log-likelihood, and not its mean over tokens: a form is right only if every field
is, and the same likelihood is later the model's confidence.
"""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean
from threading import Event, Lock

import torch

from backseat_shared.model.constraint import OutsideGrammar, spell, spell_calls
from backseat_shared.model.encode import Encoded, encode, encode_text
from backseat_shared.model.foundation import Foundation
from backseat_shared.model.load import LocalModel
from backseat_shared.model.oom import give_back_memory
from backseat_shared.model.precision import cpu_seconds, precision_of
from backseat_shared.model.score import Prepared, chosen_in, distributions, prepare
from backseat_shared.prompt.choosing.names import names_on
from backseat_shared.protocol.calls import target_of
from backseat_shared.settings import Settings
from backseat_trainer.data.samples import Sample, save_tensors
from backseat_trainer.engine.optimiser import MAX_GRADIENT_NORM
from scripts.starter.tasks.mix import Group

PEAK_RATES = {"lora_A": 4e-4, "lora_B": 1e-3}
"""As in LoRA+ (arXiv 2402.12354), the matrices that begin at zero learn faster."""
WARMUP_STEPS, DECAY_SHARE = 6, 0.8
STEP_SAMPLES, PASS_SAMPLES, CHECKPOINT_STEPS, TRIM_STEPS = 8, 3, 20, 4
OTHER_OPENER_SHARE = 0.25
WORKERS = 2
"""Two passes on a core each are faster than one on both, because much of a pass is small operations."""


@dataclass(frozen=True)
class Recipe:
    base: str
    adapted_share: float = 1.0
    chooses: bool = True
    """Whether it has the choosing reply, or writes freely as SmolVLM-256M's starter does."""

    def load(self, checkpoint: Path | None = None) -> LocalModel:
        device = Settings().device
        precision = "int8" if device == "cpu" and "int8" in cpu_seconds() else "auto"
        foundation = Foundation(self.base) if self.chooses else None
        model = LocalModel(self.base, device, precision, foundation=foundation, adapted_share=self.adapted_share)
        if checkpoint and not checkpoint.exists():
            raise SystemExit(f"There is no {checkpoint}. Run the stage `train` first.")
        if checkpoint:
            model.use(torch.load(checkpoint)[3])
        return model


def _prepare(model: LocalModel, encoded: Encoded, sample: Sample, rng: Random) -> Prepared:
    """Some forms are opened by a field, unscored. Otherwise the model would take that as a sign not to send."""
    page = sample.context.observation
    if encoded.form is None:
        return prepare(model, encoded, spell_calls(model, encoded, sample.calls, page))
    opening, _, rest = encoded.form.format(sample.calls).partition("\n")
    if opening.startswith("say "):
        raise OutsideGrammar("the answer is not in the prompt")
    field = next((name for name, each in names_on(page).items() if each.name == target_of(sample.calls[0])), None)
    is_varied = "\nsend " in rest and rng.random() < OTHER_OPENER_SHARE
    opening = f"click {field}" if is_varied else opening
    reply_ids = spell(model, encoded.grammar, f"{opening}\n{rest}" if rest else opening)
    return prepare(model, encoded, reply_ids, len(encode_text(model, opening)) if is_varied else 0)


def prepare_group(model: LocalModel, group: Group, rng: Random) -> list[Prepared]:
    """Prepares the samples that the model can give. Each prompt lists what any of them uses, so all begin alike."""
    used = {name for sample in group.samples for name in map(target_of, sample.calls) if name}
    prepared = []
    for sample in group.samples:
        with contextlib.suppress(OutsideGrammar):
            prepared.append(_prepare(model, encode(model, sample.context, group.prompt_tokens, used), sample, rng))
    return prepared


class _Run:
    """The state of one training run, which several threads advance. One's gradient may be a step out of date."""

    def __init__(
        self, model: LocalModel, groups: Iterator[Group], steps: int, checkpoint: Path, rate_share: float
    ) -> None:
        self._model, self._steps, self._checkpoint, self._weights = model, steps, checkpoint, model.trainable()
        self._rate_share = rate_share
        self._adam = torch.optim.Adam(
            [{"params": model.trainable(part)} for part in PEAK_RATES], betas=(0.9, 0.98), fused=True
        )
        self.step, self._drawn, self.samples = 0, 0, 0
        if checkpoint.exists():
            self.step, self._drawn, self.samples, adapter, state = torch.load(checkpoint)
            model.use(adapter)
            self._adam.load_state_dict(state)
        self._groups, self._preparing, self._stepping = islice(groups, self._drawn, None), Lock(), Lock()
        self._in_step, self._losses = 0, list[float]()

    def _next_pass(self) -> list[Prepared]:
        batch: list[Prepared] = []
        with self._preparing:
            while len(batch) < PASS_SAMPLES:
                self._drawn += 1
                batch += prepare_group(self._model, next(self._groups), Random(self._drawn))
        return batch

    def save(self) -> None:
        state = self.step, self._drawn, self.samples, self._model.weights(), self._adam.state_dict()
        save_tensors(self._checkpoint, state)
        print(f"step {self.step} of {self._steps}: loss {fmean(self._losses or [0]):.2f}", file=sys.stderr)
        self._losses = []

    def _take_step(self) -> None:
        left = 1 - self.step / self._steps
        self.step, self.samples, self._in_step = self.step + 1, self.samples + self._in_step, 0
        for group, peak in zip(self._adam.param_groups, PEAK_RATES.values(), strict=True):
            group["lr"] = self._rate_share * peak * min(self.step / WARMUP_STEPS, 1, left / DECAY_SHARE)
        torch.nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        self._adam.step()
        self._adam.zero_grad()
        if self.step % TRIM_STEPS == 0:
            give_back_memory()
        if self.step % CHECKPOINT_STEPS == 0:
            self.save()

    def work(self, goes_on: Callable[[], bool]) -> None:
        while self.step < self._steps and goes_on():
            batch = self._next_pass()
            pairs = zip(distributions(self._model, batch), batch, strict=True)
            losses_B = -torch.stack([chosen_in(logprobs_CV, each).sum() for logprobs_CV, each in pairs])
            gradients = torch.autograd.grad(losses_B.sum() / STEP_SAMPLES, self._weights)
            with self._stepping:
                for weight, gradient in zip(self._weights, gradients, strict=True):
                    weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
                self._in_step += len(batch)
                self._losses += losses_B.tolist()
                if self._in_step >= STEP_SAMPLES and self.step < self._steps:
                    self._take_step()


def _use_bfloat16(model: LocalModel, is_used: bool) -> None:
    """Sets the precision of attention and of the adapter's own products."""
    model.trains_roughly = is_used
    torch.set_float32_matmul_precision("medium" if is_used else "highest")


def train(
    model: LocalModel,
    groups: Iterator[Group],
    steps: int,
    checkpoint: Path,
    seconds: float = math.inf,
    until: float = math.inf,
    rate_share: float = 1.0,
) -> int:
    """Trains the adapter on a schedule of `steps`, but only for `seconds` or `until` a step. Counts the samples so far.

    Until the learning rate has begun to fall, a later run may ask for more steps.
    """
    run, deadline, stopped = _Run(model, groups, steps, checkpoint, rate_share), time.monotonic() + seconds, Event()
    cores = torch.get_num_threads()
    workers = min(cores, WORKERS) if model.device.type == "cpu" else 1
    torch.set_num_threads(cores // workers)
    _use_bfloat16(model, model.device.type == "cpu" and precision_of("auto", model.device, False) == "bfloat16")
    with ThreadPoolExecutor(workers) as pool:
        try:
            work = partial(run.work, lambda: time.monotonic() < deadline and run.step < until and not stopped.is_set())
            for each in as_completed([pool.submit(work) for _ in range(workers)]):
                each.result()
        finally:
            stopped.set()
    torch.set_num_threads(cores)
    _use_bfloat16(model, False)
    run.save()
    return run.samples
