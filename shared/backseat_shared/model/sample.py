"""Generates one reply under a grammar."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from backseat_shared.model.constraint import Constraint, masked_log_probs
from backseat_shared.model.encode import Encoded, embed
from backseat_shared.model.load import LocalModel

MAX_REPLY_TOKENS = 192
PREFILLS_KEPT = 8  # up to 25 MB each


@dataclass(frozen=True)
class Sampled:
    text: str
    token_ids: list[int]
    logprobs: list[float]
    finished: bool
    """False if it was cut off."""


class Prefills:
    """The newest prompts, as one adapter has read them. The episodes of a group begin alike, and often go on so."""

    def __init__(self) -> None:
        self._read: dict[Hashable, tuple[Any, torch.Tensor]] = {}

    def get(self, encoded: Encoded, read: Callable[[], tuple[Any, torch.Tensor]]) -> tuple[Any, torch.Tensor]:
        key = (*encoded.token_ids, *encoded.prompt.earlier_screenshots, encoded.prompt.screenshot)
        found = self._read.pop(key, None) or read()
        self._read = dict([*self._read.items(), (key, found)][-PREFILLS_KEPT:])
        return copy.deepcopy(found)


def _read(model: LocalModel, embeddings_TD: torch.Tensor, cache: Any = None) -> tuple[Any, torch.Tensor]:
    """The cache with these tokens in it, and the logits of the next."""
    output = model.language(inputs_embeds=embeddings_TD[None], cache=cache, use_cache=True)
    return output.cache, model.network.lm_head(output.last_hidden_state[0, -1])


@torch.no_grad()
def sample(
    model: LocalModel,
    encoded: Encoded,
    temperature: float,
    cancelled: Callable[[], bool] = lambda: False,
    beginning: Sequence[int] = (),
    prefills: Prefills | None = None,
) -> Sampled:
    """Greedy at temperature 0. A token forced by the grammar or the `beginning` has log-probability 0 and no cost."""
    end = model.grammar_tokenizer.eos_token
    constraint = Constraint(model, encoded.grammar)
    unread = [embed(model, encoded.token_ids, encoded.prompt.screenshot, encoded.prompt.earlier_screenshots)]
    cache = None
    token_ids: list[int] = []
    logprobs: list[float] = []
    while end not in token_ids and len(token_ids) < MAX_REPLY_TOKENS and not cancelled():
        allowed_V = constraint.allowed()
        if len(token_ids) < len(beginning):
            token, logprob = beginning[len(token_ids)], 0.0
        elif allowed_V.sum() == 1:
            token, logprob = int(allowed_V.nonzero()), 0.0
        else:
            read = partial(_read, model, torch.cat(unread), cache)
            (cache, logits_V), unread = prefills.get(encoded, read) if prefills and not token_ids else read(), []
            logprobs_V = masked_log_probs(logits_V, allowed_V, temperature)
            token = int(torch.multinomial(logprobs_V.exp(), 1) if temperature else logprobs_V.argmax())
            logprob = float(logprobs_V[token])
        constraint.take(token)
        token_ids.append(token)
        logprobs.append(logprob)
        unread.append(embed(model, [token]))
    text = model.grammar_tokenizer.decode_str([token for token in token_ids if token != end])
    return Sampled(text, token_ids, logprobs, end in token_ids)
