"""One gradient step on the adapter."""

from collections.abc import Sequence

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, score
from backseat_trainer.objectives.supervised import supervised_loss

MAX_GRADIENT_NORM = 1.0


class Optimiser:
    def __init__(self, model: LocalModel, part: str = "") -> None:
        """Changes those of the adapter's weights that have `part` in their name."""
        self._model, self._weights = model, model.trainable(part)
        self.adam = torch.optim.Adam(self._weights, betas=(0.9, 0.98), foreach=True)

    def step(self, batch: Sequence[Prepared], learning_rate: float) -> float:
        """Samples go through one at a time: on a CPU, padding them into one tensor only adds work."""
        self.adam.zero_grad()
        total = 0.0
        for prepared in batch:
            loss = supervised_loss([score(self._model, prepared)]) / len(batch)
            loss.backward(inputs=self._weights)
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        return total


@torch.no_grad()
def loss_on(model: LocalModel, batch: Sequence[Prepared]) -> float:
    return supervised_loss([score(model, prepared) for prepared in batch]).item()
