"""One gradient step on the adapter."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, distribution, score
from backseat_trainer.objectives.directive import directive_loss
from backseat_trainer.objectives.evaluative import evaluative_loss
from backseat_trainer.objectives.hybrid import Method, Terms, hybrid_loss
from backseat_trainer.objectives.supervised import supervised_loss
from backseat_trainer.ranks import Ranks
from backseat_trainer.teacher import Directed, Graded

MAX_GRADIENT_NORM = 1.0

Own = tuple[Graded | None, Directed | None]
"""One of the model's own replies, with either signal or both."""


Work = tuple[Prepared | Own, Method, float]
"""A sample, the weights of its terms, and its share of the step's loss."""


def _terms(model: LocalModel, item: Prepared | Own) -> Terms:
    if isinstance(item, Prepared):
        return Terms(shown=supervised_loss([score(model, item)]))
    (graded, directed), evaluative, directive = item, None, None
    if graded:
        logprobs_C = score(model, graded.prepared, graded.temperature)
        evaluative = evaluative_loss(logprobs_C, graded.old_logprobs_C, graded.advantages_C)
    if directed:
        directive = directive_loss(distribution(model, directed.prepared), directed.towards)
    return Terms(evaluative, directive)


def backward(
    model: LocalModel,
    weights: Sequence[torch.nn.Parameter],
    work: Sequence[Work],
    pause: Callable[[], None] = lambda: None,
) -> float:
    """Samples go through one at a time: on a CPU, padding them into one tensor only adds work."""
    total = 0.0
    for item, method, share in work:
        pause()
        loss = hybrid_loss([_terms(model, item)], method) * share
        loss.backward(inputs=weights)
        total += loss.item()
    return total


class Optimiser:
    def __init__(
        self, model: LocalModel, part: str = "", method: Method | None = None, pause: Callable[[], None] = lambda: None
    ) -> None:
        """Changes those of the adapter's weights that have `part` in their name. `pause` comes before each sample."""
        self._model, self._weights, self._method, self._pause = model, model.trainable(part), method or Method(), pause
        self._part = part
        self.adam = torch.optim.Adam(self._weights, betas=(0.9, 0.98), foreach=True)

    def step(self, batch: Sequence[Prepared | Own], learning_rate: float, replayed: Sequence[Prepared] = ()) -> float:
        """The `replayed` samples keep old skills, and have their full weight under any method."""
        self.adam.zero_grad()
        kinds = ((self._method, batch), (Method(), replayed))
        work: list[Work] = [
            (item, method, 1 / (len(batch) + len(replayed))) for method, items in kinds for item in items
        ]
        add_up = partial(backward, pause=self._pause)
        if Ranks.current:
            total = Ranks.current.share(self._model, self._part, work, add_up)
        else:
            total = add_up(self._model, self._weights, work)
        torch.nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        return total


@torch.no_grad()
def loss_on(model: LocalModel, batch: Sequence[Prepared]) -> float:
    return supervised_loss([score(model, prepared) for prepared in batch]).item()
