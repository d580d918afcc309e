"""One gradient step on the adapter."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.oom import is_out_of_memory, out_of_memory_error
from backseat_shared.model.score import Prepared, chosen_in, distributions, fitting, score
from backseat_trainer.engine.batch import DistillationItem, OnPolicyItem, PolicyGradientItem
from backseat_trainer.engine.distributed import Ranks
from backseat_trainer.objectives.directive import directive_loss
from backseat_trainer.objectives.evaluative import evaluative_loss
from backseat_trainer.objectives.hybrid import Method, Terms, hybrid_loss
from backseat_trainer.objectives.supervised import supervised_loss

MAX_GRADIENT_NORM = 1.0


Work = tuple[Prepared | OnPolicyItem, Method, float]
"""A sample, the weights of its terms, and its share of the step's loss."""

Term = tuple[Prepared | PolicyGradientItem | DistillationItem, Method, float]


def _terms(work: Sequence[Work]) -> Iterator[Term]:
    for item, method, share in work:
        yield from ((each, method, share) for each in ([item] if isinstance(item, Prepared) else item) if each)


def _prepared(signal: Prepared | PolicyGradientItem | DistillationItem) -> Prepared:
    return signal if isinstance(signal, Prepared) else signal.prepared


def _loss(signal: Prepared | PolicyGradientItem | DistillationItem, logprobs_CV: torch.Tensor) -> Terms:
    if isinstance(signal, DistillationItem):
        return Terms(directive=directive_loss(logprobs_CV, signal.towards))
    logprobs_C = chosen_in(logprobs_CV, _prepared(signal))
    if isinstance(signal, PolicyGradientItem):
        return Terms(evaluative=evaluative_loss(logprobs_C, signal.old_logprobs_C, signal.advantages_C))
    return Terms(shown=supervised_loss([logprobs_C]))


def _pass(model: LocalModel, weights: Sequence[torch.nn.Parameter], terms: Sequence[Term]) -> float:
    """Adds the gradient only once it is whole, so that a pass which runs out of memory leaves nothing."""
    temperatures = [signal.temperature if isinstance(signal, PolicyGradientItem) else 1.0 for signal, _, _ in terms]
    found = distributions(model, [_prepared(signal) for signal, _, _ in terms], temperatures)
    losses = [
        hybrid_loss([_loss(signal, logprobs_CV)], method) * share
        for (signal, method, share), logprobs_CV in zip(terms, found, strict=True)
    ]
    loss = torch.stack(losses).sum()
    for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
        weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
    return loss.item()


def backward(
    model: LocalModel,
    weights: Sequence[torch.nn.Parameter],
    work: Sequence[Work],
    pause: Callable[[], None] = lambda: None,
) -> float:
    """As many samples go through at once as their lengths allow. Out of memory, it tries again with fewer."""
    total, left = 0.0, [*_terms(work)]
    while left:
        sizes = [len(_prepared(signal).hidden_TD) for signal, _, _ in left]
        pack = slice(fitting(sizes, model.pass_tokens))
        pause()
        try:
            total += _pass(model, weights, left[pack])
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if pack.stop == 1:
                raise out_of_memory_error(model, "training on a single turn") from error
            model.pass_tokens = sum(sizes[pack]) // 2
        else:
            del left[pack]
    return total


class Optimiser:
    def __init__(
        self, model: LocalModel, part: str = "", method: Method | None = None, pause: Callable[[], None] = lambda: None
    ) -> None:
        """Changes those of the adapter's weights that have `part` in their name. `pause` comes before each pass."""
        self._model, self._weights, self._method, self._pause = model, model.trainable(part), method or Method(), pause
        self._part = part
        self.adam = torch.optim.Adam(self._weights, betas=(0.9, 0.98), foreach=True)

    def step(
        self, batch: Sequence[Prepared | OnPolicyItem], learning_rate: float, replayed: Sequence[Prepared] = ()
    ) -> float:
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
