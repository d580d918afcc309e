"""Data-parallel training on several processes, under `accelerate launch`.

The first rank is the trainer, and the only one that opens the store. The others know nothing of what is being
learned: for each step they are sent the weights and a share of the samples, and send back a gradient. So every kind of
update is shared out in the same way, and no two ranks can read the store differently.
"""

import contextlib
import io
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import torch

from backseat_shared.model.load import LocalModel

IDLE = timedelta(days=365)
"""The process group's timeout. A rank waits for its next step for as long as the user makes no correction."""

Backward = Callable[[LocalModel, Sequence[torch.nn.Parameter], Sequence[Any]], float]
"""Adds the gradient of some samples to those weights, and returns their loss."""


class Ranks:
    current: "Ranks | None" = None
    """The instance in the first rank while it is `leading`, and otherwise None."""

    def __init__(self, device: str) -> None:
        from accelerate import PartialState

        self._state = PartialState(cpu=device == "cpu", timeout=IDLE)
        self._device = "cpu" if device == "cpu" else self._state.device  # torch cannot load onto `cpu:0`
        self.is_first: bool = self._state.is_main_process

    def _broadcast(self, message: object) -> Any:
        from accelerate.utils import broadcast_object_list

        buffer = io.BytesIO()
        torch.save(message, buffer)
        (sent,) = broadcast_object_list([buffer.getvalue()])
        return message if self.is_first else torch.load(io.BytesIO(sent), self._device, weights_only=False)

    def _all_reduce_gradients(self, model: LocalModel, part: str, work: Sequence[Any], backward: Backward) -> float:
        from accelerate.utils import reduce

        weights = model.trainable(part)
        model.network.zero_grad()
        loss = backward(model, weights, work[self._state.process_index :: self._state.num_processes])
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
        flat = torch.cat([*(each.flatten() for each in gradients), torch.tensor([loss], device=model.device)])
        *summed, total = reduce(flat, "sum").split([*(each.numel() for each in weights), 1])
        for weight, gradient in zip(weights, summed, strict=True):
            weight.grad = gradient.view_as(weight)
        return float(total)

    def share(self, model: LocalModel, part: str, work: Sequence[Any], backward: Backward) -> float:
        """Splits a step's work among the ranks, leaves the summed gradient in the weights, and returns the loss."""
        self._broadcast((model.weights(), part, work))
        return self._all_reduce_gradients(model, part, work, backward)

    def follow(self, model: LocalModel, backward: Backward) -> None:
        """Computes this rank's share of each step until the first rank is done. Every other rank runs this."""
        while (message := self._broadcast(None)) is not None:
            weights, part, work = message
            model.use(weights)
            self._all_reduce_gradients(model, part, work, backward)
        self._state.destroy_process_group()

    @contextlib.contextmanager
    def leading(self) -> Iterator[None]:
        """Makes the first rank's optimisers share their steps. After an error, the launcher stops the other ranks."""
        Ranks.current = self
        try:
            yield
        finally:
            Ranks.current = None
        self._broadcast(None)
        self._state.destroy_process_group()
