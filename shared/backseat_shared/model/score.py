"""Log-probabilities of a given reply, with gradients for the adapter.

The vision tower and the lower layers carry no adapter, so their output for a sample never changes.
`prepare` runs them once; `score` runs only the layers above, however many passes training takes.
"""

import copy
from dataclasses import dataclass
from typing import Any

import torch

from backseat_shared.model.constraint import Constraint, masked_log_probs
from backseat_shared.model.encode import Encoded, embed
from backseat_shared.model.load import LocalModel


@dataclass(frozen=True)
class Prepared:
    """T counts all tokens, C the reply positions where the grammar leaves a choice, V the vocabulary."""

    hidden_TD: torch.Tensor
    positions_C: torch.Tensor
    allowed_CV: torch.Tensor
    chosen_C: torch.Tensor


def _part(model: LocalModel, layers: slice) -> Any:
    """A view of the language model that runs only these layers. It shares their weights."""
    part = copy.copy(model.language)
    part._modules = {**model.language._modules, "layers": model.language.layers[layers]}
    if layers.stop is not None:
        part._modules["norm"] = torch.nn.Identity()
    return part


@torch.no_grad()
def prepare(model: LocalModel, encoded: Encoded, reply_ids: list[int]) -> Prepared:
    constraint = Constraint(model, encoded.grammar)
    choices = []
    for position, token in enumerate(reply_ids, start=len(encoded.token_ids) - 1):
        allowed_V = constraint.allowed()
        if allowed_V.sum() > 1:
            choices.append((position, allowed_V, token))
        constraint.take(token)
    positions, allowed, chosen = zip(*choices, strict=True)
    token_ids = (encoded.token_ids + reply_ids)[: positions[-1] + 1]
    lower = _part(model, slice(model.frozen_layers))
    embeddings_TD = embed(model, token_ids, encoded.prompt.screenshot, encoded.prompt.earlier_screenshots)
    output = lower(inputs_embeds=embeddings_TD[None], use_cache=False)
    return Prepared(output.last_hidden_state[0], torch.tensor(positions), torch.stack(allowed), torch.tensor(chosen))


def distribution(model: LocalModel, prepared: Prepared, temperature: float = 1.0) -> torch.Tensor:
    """The log-probability of every token at each choice, under the same mask and temperature as in sampling."""
    upper = _part(model, slice(model.frozen_layers, None))
    hidden_TD = upper(inputs_embeds=prepared.hidden_TD[None], use_cache=False).last_hidden_state[0]
    logits_CV = model.network.lm_head(hidden_TD[prepared.positions_C]).float()
    return masked_log_probs(logits_CV, prepared.allowed_CV, temperature)


def score(model: LocalModel, prepared: Prepared, temperature: float = 1.0) -> torch.Tensor:
    """The log-probability of each chosen token."""
    return distribution(model, prepared, temperature)[torch.arange(len(prepared.chosen_C)), prepared.chosen_C]
