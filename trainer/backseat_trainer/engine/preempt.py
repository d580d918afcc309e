"""Lets the trainer stop within a layer's time, and not only between samples, when the agent needs the processor."""

from collections.abc import Callable

import torch

from backseat_shared.model.load import LocalModel


def make_preemptible(model: LocalModel, give_way: Callable[[], None]) -> None:
    def after(output: torch.Tensor) -> None:
        give_way()
        if output.requires_grad:
            output.register_hook(lambda _gradient: give_way())

    model.between_layers = after
    for name, module in model.vision.named_modules():
        if name.endswith(".mlp"):
            module.register_forward_hook(lambda _module, _inputs, output: after(output))
