"""One gradient step on the adapter."""

from collections.abc import Callable, Sequence

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, distribution, score
from backseat_trainer.objectives.directive import directive_loss
from backseat_trainer.objectives.evaluative import evaluative_loss
from backseat_trainer.objectives.hybrid import Method, Terms, hybrid_loss
from backseat_trainer.objectives.supervised import supervised_loss
from backseat_trainer.teacher import Directed, Graded

MAX_GRADIENT_NORM = 1.0

Own = tuple[Graded | None, Directed | None]
"""One of the model's own replies, with either signal or both."""


class Optimiser:
    def __init__(
        self, model: LocalModel, part: str = "", method: Method | None = None, pause: Callable[[], None] = lambda: None
    ) -> None:
        """Changes those of the adapter's weights that have `part` in their name. `pause` comes before each sample."""
        self._model, self._weights, self._method, self._pause = model, model.trainable(part), method or Method(), pause
        self.adam = torch.optim.Adam(self._weights, betas=(0.9, 0.98), foreach=True)

    def _terms(self, item: Prepared | Own) -> Terms:
        model = self._model
        if isinstance(item, Prepared):
            return Terms(shown=supervised_loss([score(model, item)]))
        (graded, directed), evaluative, directive = item, None, None
        if graded:
            logprobs_C = score(model, graded.prepared, graded.temperature)
            evaluative = evaluative_loss(logprobs_C, graded.old_logprobs_C, graded.advantages_C)
        if directed:
            directive = directive_loss(distribution(model, directed.prepared), directed.towards)
        return Terms(evaluative, directive)

    def step(self, batch: Sequence[Prepared | Own], learning_rate: float, replayed: Sequence[Prepared] = ()) -> float:
        """Samples go through one at a time: on a CPU, padding them into one tensor only adds work.

        The `replayed` ones keep old skills, and have their full weight under any method.
        """
        self.adam.zero_grad()
        total = 0.0
        for method, items in ((self._method, batch), (Method(), replayed)):
            for item in items:
                self._pause()
                loss = hybrid_loss([self._terms(item)], method) / (len(batch) + len(replayed))
                loss.backward(inputs=self._weights)
                total += loss.item()
        torch.nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        return total


@torch.no_grad()
def loss_on(model: LocalModel, batch: Sequence[Prepared]) -> float:
    return supervised_loss([score(model, prepared) for prepared in batch]).item()
