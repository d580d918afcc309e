"""Preconditions Adam by whitening the adapter's inputs, like the input factor of K-FAC.

Most of a layer's input lies in a few directions that all prompts share. Plain Adam moves mostly along those, so a step
on one page changes the reply on every like page. With them scaled down, it moves along what tells the pages apart.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from peft.tuners.lora import LoraLayer

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, distribution

DIRECTIONS = 128
"""With twice as many it learned no more, and forgot far more."""
LAST_TOKENS, EARLIER_TOKENS = 100, 20
"""Of each sample, so many tokens count from its end, where the gradient comes from, and so many from the rest."""
GAIN = 2.0
"""The whitened inputs have so many times the inputs' norm."""


@dataclass(frozen=True)
class Whitener:
    """Scales the D strongest directions of an input of K channels down to the weakest of them."""

    directions_KD: torch.Tensor
    scales_D: torch.Tensor
    gain: float

    @classmethod
    def of(cls, inputs_TK: torch.Tensor) -> "Whitener":
        count = min(DIRECTIONS, min(inputs_TK.shape) // 2)
        factors = torch.svd_lowrank(inputs_TK.cpu() if inputs_TK.is_mps else inputs_TK, 2 * count, niter=1)
        _, values_D, directions_KD = (each[..., :count].to(inputs_TK.device) for each in factors)
        unscaled = cls(directions_KD.contiguous(), values_D[-1] / values_D, 1.0)
        return replace(unscaled, gain=GAIN * (inputs_TK.norm() / unscaled(inputs_TK).norm()).item())

    def __call__(self, rows_RK: torch.Tensor) -> torch.Tensor:
        along_RD = rows_RK @ self.directions_KD
        return self.gain * (rows_RK + (along_RD * (self.scales_D - 1)) @ self.directions_KD.T)


Whiteners = Mapping[str, Whitener]
"""By the name of the LoRA matrix that reads the input."""


@torch.no_grad()
def measure(model: LocalModel, samples: Sequence[Prepared], pause: Callable[[], None]) -> Whiteners:
    """Runs the samples under the adapter in use, and returns the whiteners of their inputs."""
    layers = {name: each for name, each in model.network.named_modules() if isinstance(each, LoraLayer)}
    reads_as = {name: re.sub("[kv]_proj$", "q_proj", name) for name in layers}
    kept: dict[str, list[torch.Tensor]] = {name: [] for name in reads_as.values()}

    def keep(name: str, _module: torch.nn.Module, given: tuple[torch.Tensor]) -> None:
        inputs_TK = given[0].flatten(0, -2)[1:]  # the first token is an attention sink, far larger than any other
        earlier_TK = inputs_TK[:-LAST_TOKENS]
        spread_TK = earlier_TK[:: len(earlier_TK) // EARLIER_TOKENS + 1]
        kept[name].append(torch.cat([spread_TK, inputs_TK[-LAST_TOKENS:]]).bfloat16())

    with contextlib.ExitStack() as hooks:
        for name in kept:
            hooks.enter_context(layers[name].lora_dropout["default"].register_forward_pre_hook(partial(keep, name)))
        for each in samples:
            pause()
            distribution(model, each)
    whiteners = {}
    for name in [*kept]:
        pause()
        whiteners[name] = Whitener.of(torch.cat(kept.pop(name)).float())
    return {f"{name}.lora_A.default.weight": whiteners[other] for name, other in reads_as.items()}


@contextlib.contextmanager
def whitened(weights: Sequence[tuple[torch.nn.Parameter, Whitener]]) -> Iterator[None]:
    """Makes the optimiser's step inside the one that it would take if these weights read whitened inputs."""
    before = [weight.detach().clone() for weight, _ in weights]
    for weight, whiten in weights:
        weight.grad = None if weight.grad is None else whiten(weight.grad)
    yield
    with torch.no_grad():
        for (weight, whiten), old_RK in zip(weights, before, strict=True):
            weight.copy_(old_RK + whiten(weight - old_RK))
