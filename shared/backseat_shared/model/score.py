"""Log-probabilities of given replies, with gradients for the adapter.

The vision tower and the lower layers carry no adapter, so their output for a sample never changes.
`prepare` runs them once; `score` runs only the layers above, however many passes training takes.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import torch

from backseat_shared.model.constraint import Constraint, OutsideGrammar, logits_of, masked_log_probs
from backseat_shared.model.decoder import Past, Stretch, length_of, run
from backseat_shared.model.encode import EmbeddedPrompt, Encoded
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import Prefill

WORTH_SHARING = 16
"""Two samples in one pass share the computation of a common prefix only if it has this many tokens."""


@dataclass(frozen=True)
class Prepared:
    """A sample after the frozen layers. T counts tokens, C the reply positions with a choice, V the vocabulary."""

    hidden_TD: torch.Tensor
    positions_C: torch.Tensor
    allowed_CV: torch.Tensor
    chosen_C: torch.Tensor
    places_AT: torch.Tensor | None = None
    """The position ids. By default the tokens are just counted."""
    past: Past = field(default_factory=list)
    """The upper layers' KV cache for the tokens before the gradient window. It holds only until the adapter changes."""

    @property
    def nbytes(self) -> int:
        return self.hidden_TD.nbytes + self.allowed_CV.nbytes


@torch.no_grad()
def prepare(model: LocalModel, encoded: Encoded, reply_ids: list[int], given: int = 0) -> Prepared:
    """Runs the frozen layers over a prompt and its reply. The first `given` tokens of the reply are not scored."""
    constraint, first = Constraint(model, encoded.grammar), len(encoded.token_ids) - 1
    choices = []
    for index, token in enumerate(reply_ids):
        if index >= given and constraint.forced() is None:
            choices.append((first + index, constraint.allowed(), token))
        constraint.take(token)
    if not choices:
        raise OutsideGrammar("the grammar left no choice in this reply")
    positions, allowed, chosen = zip(*choices, strict=True)
    passage, read_ids = EmbeddedPrompt.of(model, encoded), reply_ids[: positions[-1] - first]
    marks = (*passage.marks, *read_ids)
    known = model.frozen_prefills.longest(marks)
    parts = [] if known.hidden_TD is None else [known.hidden_TD]
    if len(known) < len(marks):
        ((rest_TD, past),) = run(model, [passage.rest(known.past, read_ids)], slice(model.frozen_layers), keeps=True)
        parts = [torch.cat([*parts, rest_TD])]
        model.frozen_prefills.add(marks, Prefill(past, parts[0]), replaces_like=True)
    places_AT = passage.places(len(read_ids))
    return Prepared(parts[0], torch.tensor(positions), torch.stack(allowed), torch.tensor(chosen), places_AT)


def prepare_shown(model: LocalModel, encoded: Encoded, reply_ids: list[int]) -> Prepared:
    """Prepares a reply that we formatted rather than sampled. Its opening is not scored."""
    opening = len(model.form.opening.encode())
    ends = accumulate((len(model.grammar_tokenizer.decode_bytes([each])) for each in reply_ids), initial=0)
    return prepare(model, encoded, reply_ids, sum(end < opening for end in ends))


def _count_shared(one: Prepared, other: Prepared) -> int:
    """Counts the leading tokens that `one` can take from `other`. Prefixes from the cache are equal to the bit."""
    most = min(int(one.positions_C[0]), len(other.hidden_TD))
    return int((one.hidden_TD[:most] == other.hidden_TD[:most]).all(1).cumprod(0).sum())


def _stretches(model: LocalModel, batch: Sequence[Prepared]) -> list[Stretch]:
    """Lays out a pass. Each sample goes on from its own past, or from a longer beginning that an earlier one shares."""
    stretches = []
    for number, each in enumerate(batch):
        prefixes = ((_count_shared(each, other), index) for index, other in enumerate(batch[:number]))
        shared, leader = max(prefixes, default=(0, 0))
        is_led = shared >= length_of(each.past) + WORTH_SHARING and not model.family.is_recurrent
        start, past, follows = (shared, [], (leader, shared)) if is_led else (length_of(each.past), each.past, None)
        places_AT = torch.arange(len(each.hidden_TD))[None] if each.places_AT is None else each.places_AT
        own_LTD, own_AT = each.hidden_TD[None, start:], places_AT[:, start : len(each.hidden_TD)]
        stretches.append(Stretch(own_LTD, own_AT, each.positions_C - start, past, follows))
    return stretches


@torch.no_grad()
def with_pasts(model: LocalModel, batch: Sequence[Prepared]) -> list[Prepared]:
    """Reads the tokens before each sample's gradient window, for any number of passes until the adapter changes."""
    if model.gradient_window is None:
        return [*batch]
    ends = {at: int(each.positions_C[0]) - model.gradient_window for at, each in enumerate(batch) if not each.past}
    heads = {
        at: replace(batch[at], hidden_TD=batch[at].hidden_TD[:end], positions_C=torch.tensor([end - 1]))
        for at, end in ends.items()
        if end > 0
    }
    upper = slice(model.frozen_layers, None)
    outputs = run(model, _stretches(model, [*heads.values()]), upper, keeps=True) if heads else []
    pasts = {at: past for at, (_, past) in zip(heads, outputs, strict=True)}
    return [replace(each, past=pasts.get(at, each.past)) for at, each in enumerate(batch)]


def distributions(
    model: LocalModel, batch: Sequence[Prepared], temperatures: Sequence[float] = ()
) -> list[torch.Tensor]:
    """Returns the log-probability of every token at each choice, under the same mask and temperature as in sampling.

    The batch takes one pass, in which a beginning that samples share is read once.
    """
    batch = with_pasts(model, batch) if torch.is_grad_enabled() else batch
    outputs = run(model, _stretches(model, batch), slice(model.frozen_layers, None))
    allowed_CV = torch.cat([each.allowed_CV for each in batch])
    logits_CV = logits_of(model, torch.cat([hidden_CD for hidden_CD, _ in outputs]), allowed_CV)
    parts = zip(logits_CV.split([len(each.chosen_C) for each in batch]), batch, strict=True)
    return [
        masked_log_probs(logits, each.allowed_CV, temperatures[number] if temperatures else 1.0)
        for number, (logits, each) in enumerate(parts)
    ]


def distribution(model: LocalModel, prepared: Prepared, temperature: float = 1.0) -> torch.Tensor:
    return distributions(model, [prepared], [temperature])[0]


def chosen_in(logprobs_CV: torch.Tensor, prepared: Prepared) -> torch.Tensor:
    return logprobs_CV[torch.arange(len(prepared.chosen_C)), prepared.chosen_C]


def score(model: LocalModel, prepared: Prepared, temperature: float = 1.0) -> torch.Tensor:
    """Returns the log-probability of each chosen token."""
    return chosen_in(distribution(model, prepared, temperature), prepared)


def sharing(model: LocalModel, batch: Sequence[Prepared], most_tokens: int) -> int:
    """Counts the first sample and those after it that share most of its prompt, while they add only so many tokens."""
    added = 0
    for count, each in enumerate(batch[1:], start=1):
        shared = 0 if model.family.is_recurrent else _count_shared(each, batch[0])
        if 2 * shared < len(each.hidden_TD) or (added := added + len(each.hidden_TD) - shared) > most_tokens:
            return count
    return len(batch)


def fitting(sizes: Sequence[int], most_tokens: int) -> int:
    """Counts how many of the first samples fit into one pass. One that is too long has a pass to itself."""
    return max(bisect_right([*accumulate(sizes)], most_tokens), 1)
