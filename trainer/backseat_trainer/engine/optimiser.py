"""One gradient step on the adapter."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.oom import is_out_of_memory, out_of_memory_error
from backseat_shared.model.score import Prepared, chosen_in, distributions, fitting, score, sharing
from backseat_trainer.engine.batch import AnchorItem, DistillationItem, OnPolicyItem, PolicyGradientItem
from backseat_trainer.engine.distributed import Ranks
from backseat_trainer.engine.whitening import Whiteners, whitened
from backseat_trainer.objectives.anchor import anchor_loss
from backseat_trainer.objectives.directive import directive_loss
from backseat_trainer.objectives.evaluative import evaluative_loss
from backseat_trainer.objectives.hybrid import Method, Terms, hybrid_loss
from backseat_trainer.objectives.supervised import supervised_loss

MAX_GRADIENT_NORM = 1.0
MOMENTUM, WHITENED_MOMENTUM = 0.9, 0.7
PAGES_MODEL_RATE = 0.5
"""Learning rates are given for SmolVLM-256M. The pages model has more to forget, and takes this share of them."""

_Signal = Prepared | AnchorItem | PolicyGradientItem | DistillationItem
Work = tuple[Prepared | AnchorItem | OnPolicyItem, Method, float]
"""A sample, the weights of its terms, and its share of the step's loss."""

Term = tuple[_Signal, Method, float]


def _split_into_terms(work: Sequence[Work]) -> Iterator[Term]:
    for item, method, share in work:
        signals = [item] if isinstance(item, Prepared | AnchorItem) else item
        yield from ((signal, method, share) for signal in signals if signal)


def _prepared_of(signal: _Signal) -> Prepared:
    return signal if isinstance(signal, Prepared) else signal.prepared


def _compute_loss(signal: _Signal, logprobs_CV: torch.Tensor) -> Terms:
    if isinstance(signal, AnchorItem):
        return Terms(kl=anchor_loss(logprobs_CV, signal.anchor))
    if isinstance(signal, DistillationItem):
        return Terms(directive=directive_loss(logprobs_CV, signal.towards))
    logprobs_C = chosen_in(logprobs_CV, _prepared_of(signal))
    if isinstance(signal, PolicyGradientItem):
        return Terms(evaluative=evaluative_loss(logprobs_C, signal.old_logprobs_C, signal.advantages_C))
    return Terms(shown=supervised_loss([logprobs_C]))


def _length_weight(model: LocalModel, signal: _Signal) -> int:
    """The terms are means over a reply's choices, and for the pages model this makes them sums.

    Its `done` is one choice, and pressing a form's button is one more for each field. Under means, where two like
    pages pull against each other, the shorter reply wins by that factor, and the model learns to stop too early.
    """
    return len(_prepared_of(signal).chosen_C) if model.foundation else 1


def _backward_micro_batch(model: LocalModel, weights: Sequence[torch.nn.Parameter], terms: Sequence[Term]) -> float:
    """Runs one micro-batch and adds its gradient, but only once it is whole, so running out of memory adds nothing."""
    temperatures = [signal.temperature if isinstance(signal, PolicyGradientItem) else 1.0 for signal, _, _ in terms]
    found = distributions(model, [_prepared_of(signal) for signal, _, _ in terms], temperatures)
    losses = [
        hybrid_loss([_compute_loss(signal, logprobs_CV)], method) * share * _length_weight(model, signal)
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
    """Accumulates the gradient in micro-batches, and returns the loss. Out of memory, it retries with smaller ones."""
    total, left = 0.0, [*_split_into_terms(work)]
    while left:
        prepared = [_prepared_of(signal) for signal, _, _ in left]
        sizes = [len(each.hidden_TD) for each in prepared]
        pack = slice(max(fitting(sizes, model.pass_tokens), sharing(model, prepared, model.pass_tokens // 2)))
        pause()
        try:
            total += _backward_micro_batch(model, weights, left[pack])
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if pack.stop == 1:
                raise out_of_memory_error(model, "training on a single turn") from error
            model.pass_tokens = min(sum(sizes[pack]), model.pass_tokens) // 2
        else:
            del left[pack]
    return total


class Optimiser:
    def __init__(
        self,
        model: LocalModel,
        part: str = "",
        method: Method | None = None,
        pause: Callable[[], None] = lambda: None,
        whiteners: Whiteners | None = None,
    ) -> None:
        """Trains the adapter's weights that have `part` in their name. `pause` is called before each micro-batch."""
        self._model, self._weights, self._method, self._pause = model, model.trainable(part), method or Method(), pause
        self._part, self._rate_scale = part, PAGES_MODEL_RATE if model.foundation else 1.0
        self._whitened = [(model.network.get_parameter(name), each) for name, each in (whiteners or {}).items()]
        momentum = WHITENED_MOMENTUM if whiteners else MOMENTUM
        self.adam = torch.optim.Adam(self._weights, betas=(momentum, 0.98), foreach=True)

    def step(
        self,
        batch: Sequence[Prepared | AnchorItem | OnPolicyItem],
        learning_rate: float,
        replayed: Sequence[Prepared] = (),
    ) -> float:
        """Takes one Adam step and returns the loss. The `replayed` samples have their full weight under any method."""
        self.adam.zero_grad()
        kinds, count = ((self._method, batch), (Method(), replayed)), len(batch) + len(replayed)
        work: list[Work] = [(item, method, 1 / count) for method, items in kinds for item in items]
        accumulate = partial(backward, pause=self._pause)
        if Ranks.current:
            total = Ranks.current.share(self._model, self._part, work, accumulate)
        else:
            total = accumulate(self._model, self._weights, work)
        torch.nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        self.adam.param_groups[0]["lr"] = learning_rate * self._rate_scale
        with whitened(self._whitened):
            self.adam.step()
        return total


@torch.no_grad()
def loss_on(model: LocalModel, batch: Sequence[Prepared]) -> float:
    return supervised_loss([score(model, prepared) for prepared in batch]).item()
