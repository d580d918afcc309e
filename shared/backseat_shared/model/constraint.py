"""Constrained decoding: which tokens the grammar allows at each position. Sampling and training share it."""

import copy
from collections.abc import Sequence

import torch
from llguidance import LLMatcher, LLParserLimits

from backseat_shared.model.encode import Encoded, encode_text
from backseat_shared.model.load import LocalModel
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Observation

FREE_TEXT_TOKENS = 5000
"""Where the grammar allows more than so many, the model is writing text of its own."""
_LIMITS = LLParserLimits(step_lexer_fuel=10_000_000)
"""With the default, a fiftieth of this, the spans of a long page can be too much for one token."""


class OutsideGrammar(Exception):
    """The local model could never give this reply."""


class Constraint:
    def __init__(self, model: LocalModel, grammar: str) -> None:
        compiled = LLMatcher.grammar_from_lark(grammar)
        self._matcher = LLMatcher(model.grammar_tokenizer, compiled, log_level=0, limits=_LIMITS)
        if self._matcher.is_error():
            raise ValueError(f"bad grammar: {self._matcher.get_error()}")
        self._allowed_V: torch.Tensor | None = None

    def allowed(self) -> torch.Tensor:
        if self._allowed_V is None:
            self._allowed_V = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8) > 0
        return self._allowed_V

    def forced(self) -> int | None:
        """Returns the next token if the grammar allows only one, or else None."""
        return int(self.allowed().nonzero()) if self.allowed().count_nonzero() == 1 else None

    def fork(self) -> "Constraint":
        forked = copy.copy(self)
        forked._matcher = self._matcher.deep_copy()
        return forked

    def take(self, token: int) -> None:
        self._allowed_V = None
        if not self._matcher.consume_token(token):
            raise OutsideGrammar(self._matcher.get_error())


def temperatures(allowed: torch.Tensor, temperature: float) -> torch.Tensor:
    """Returns the temperature for each position. A greedy turn (temperature 0) is scored at 1.

    Free text is never hotter than 1. Heat makes the model try another call or element, which is what practice needs;
    among the whole vocabulary it only makes gibberish, which runs on until the reply is cut off.
    """
    is_free_text = allowed.sum(-1) > FREE_TEXT_TOKENS
    return torch.where(is_free_text, min(temperature, 1.0) or 1.0, temperature or 1.0)


def logits_of(model: LocalModel, hidden_CD: torch.Tensor, allowed_CV: torch.Tensor) -> torch.Tensor:
    """Computes logits; where few tokens are allowed, only theirs. The output layer is as large as 30 other layers."""
    weight_VD: torch.Tensor = model.network.lm_head.weight
    tokens_K = allowed_CV.any(0).nonzero().flatten().to(model.device)
    if len(tokens_K) > FREE_TEXT_TOKENS:
        return (hidden_CD @ weight_VD.T).float()
    logits_CK = (hidden_CD @ weight_VD[tokens_K].T).float()
    return logits_CK.new_zeros(allowed_CV.shape).index_copy(1, tokens_K, logits_CK)


def masked_log_probs(logits: torch.Tensor, allowed: torch.Tensor, temperature: float) -> torch.Tensor:
    """Returns log-probabilities at this temperature, normalised over the allowed tokens."""
    allowed = allowed.to(logits.device)
    return (logits / temperatures(allowed, temperature)[..., None]).masked_fill(~allowed, -torch.inf).log_softmax(-1)


def format_shown(model: LocalModel, calls: Sequence[Call], page: Observation) -> str:
    """Formats calls that the model did not make as its own reply on that page."""
    if (restated := model.form.restate(calls, page)) is None:
        raise OutsideGrammar("its form has no such call")
    return model.form.format(restated)


def spell(model: LocalModel, grammar: str, reply: str) -> list[int]:
    """Tokenises a reply that no model sampled, such as a correction, as constrained decoding could have produced it.

    The tokenizer's own split is used wherever the grammar allows it. Where the grammar forces another,
    training on the tokenizer's would teach a path that sampling never takes.
    """
    vocabulary = model.grammar_tokenizer
    constraint = Constraint(model, grammar)
    tokens: list[int] = []
    rest, planned = reply.encode(), encode_text(model, reply)
    while rest:
        allowed = constraint.allowed()
        if planned and allowed[planned[0]] and rest.startswith(vocabulary.decode_bytes(planned[:1])):
            token = planned.pop(0)
        else:
            pieces = {each: vocabulary.decode_bytes([each]) for each in allowed.nonzero().flatten().tolist()}
            fitting = [each for each, piece in pieces.items() if piece and rest.startswith(piece)]
            if not fitting:
                raise OutsideGrammar(reply)
            token = max(fitting, key=lambda each: len(pieces[each]))
            planned = encode_text(model, rest[len(pieces[token]) :].decode(errors="ignore"))
        constraint.take(token)
        tokens.append(token)
        rest = rest[len(vocabulary.decode_bytes([token])) :]
    if not constraint.allowed()[vocabulary.eos_token]:
        raise OutsideGrammar(reply)
    return [*tokens, vocabulary.eos_token]


def spell_calls(model: LocalModel, encoded: Encoded, calls: Sequence[Call], page: Observation) -> list[int]:
    """Tokenises calls that the model did not make as its reply to this prompt."""
    reply = encoded.form.format(calls) if encoded.form else format_shown(model, calls, page)
    return spell(model, encoded.grammar, reply)
