"""Generates one reply under a grammar."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from backseat_shared.model.constraint import Constraint, masked_log_probs
from backseat_shared.model.encode import Encoded, embed
from backseat_shared.model.load import LocalModel

MAX_REPLY_TOKENS = 192


@dataclass(frozen=True)
class Sampled:
    text: str
    token_ids: list[int]
    logprobs: list[float]
    finished: bool
    """False if it was cut off."""


@torch.no_grad()
def sample(
    model: LocalModel,
    encoded: Encoded,
    temperature: float,
    cancelled: Callable[[], bool] = lambda: False,
    beginning: Sequence[int] = (),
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
            output = model.language(inputs_embeds=torch.cat(unread)[None], cache=cache, use_cache=True)
            cache, unread = output.cache, []
            logits_V = model.network.lm_head(output.last_hidden_state[0, -1])
            logprobs_V = masked_log_probs(logits_V, allowed_V, temperature)
            token = int(torch.multinomial(logprobs_V.exp(), 1) if temperature else logprobs_V.argmax())
            logprob = float(logprobs_V[token])
        constraint.take(token)
        token_ids.append(token)
        logprobs.append(logprob)
        unread.append(embed(model, [token]))
    text = model.grammar_tokenizer.decode_str([token for token in token_ids if token != end])
    return Sampled(text, token_ids, logprobs, end in token_ids)
