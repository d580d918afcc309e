"""Generates replies under a grammar. Several can share each pass of the model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch

from backseat_shared.model.constraint import Constraint, logits_of, masked_log_probs
from backseat_shared.model.decoder import Past, Stretch, cropped, length_of, run
from backseat_shared.model.encode import EmbeddedPrompt, Encoded, encode_text
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import Prefill, PrefixCache, TokenKeys
from backseat_shared.model.speculative import guess
from backseat_shared.prompt.compact import MalformedReply
from backseat_shared.prompt.forms import COMPACT
from backseat_shared.protocol.calls import Call

MAX_REPLY_TOKENS = COMPACT.most_tokens


@dataclass(frozen=True)
class Sampled:
    text: str
    token_ids: list[int]
    logprobs: list[float]
    finished: bool
    """False if it was cut off."""


Alternatives = list[tuple[int, float]]
"""The likeliest tokens at one position, with their log-probabilities."""
StopsAt = Callable[[int, float, Alternatives], bool]


@dataclass(frozen=True)
class Manner:
    """The sampling options that a chat's caller may set. Log-probabilities are those before `top_p` cuts."""

    most_tokens: int
    top_p: float = 1.0
    seed: int | None = None
    alternatives: int = 0
    stops_at: StopsAt = lambda token, logprob, alternatives: False
    """Is called with each token as it is taken, and ends the reply by returning true."""
    most_with_prompt: float = math.inf


def _nucleus(chances_V: torch.Tensor, top_p: float) -> torch.Tensor:
    if top_p == 1:
        return chances_V
    ranked_V, tokens_V = chances_V.sort(descending=True)
    return chances_V.index_fill(0, tokens_V[1:][ranked_V.cumsum(0)[:-1] >= top_p], 0)


class Writing:
    """The decoding state of one reply. It is greedy at temperature 0.

    A token forced by the grammar or the `beginning` has log-probability 0, and needs no pass of its own.
    """

    def __init__(
        self,
        model: LocalModel,
        encoded: Encoded,
        temperature: float,
        beginning: Sequence[int] = (),
        manner: Manner | None = None,
    ) -> None:
        self._model, self._temperature, self._end = model, temperature, model.grammar_tokenizer.eos_token
        most_tokens = (temperature and model.form.most_when_exploring) or model.form.most_tokens
        self._manner, self._is_stopped = manner or Manner(int(most_tokens)), False
        self._most_tokens = min(self._manner.most_tokens, self._manner.most_with_prompt - len(encoded.token_ids))
        self._dice = None if self._manner.seed is None else torch.Generator(model.device).manual_seed(self._manner.seed)
        self._constraint, self._passage = Constraint(model, encoded.grammar), EmbeddedPrompt.of(model, encoded)
        # Of the chat's frame only the last token leads into a reply, and the usual reply is to follow it.
        self._source = [*encoded.token_ids, *encode_text(model, model.form.usual), encoded.token_ids[-1]]
        self._stock = encode_text(model, model.form.stock)
        self._token_ids: list[int] = []
        self._logprobs: list[float] = []
        self._past: Past = []
        self._spares_forced = encoded.form is not None
        for token in beginning:
            self._force(token)
        self._take_forced()

    @property
    def is_over(self) -> bool:
        is_cut = self._is_stopped or len(self._token_ids) >= self._most_tokens
        return is_cut or self._token_ids[-1:] == [self._end]

    @property
    def sampled(self) -> Sampled:
        text = self._model.grammar_tokenizer.decode_str([each for each in self._token_ids if each != self._end])
        return Sampled(text, self._token_ids, self._logprobs, self._end in self._token_ids)

    def _take(self, token: int, logprob: float, alternatives: Alternatives | None = None) -> None:
        self._constraint.take(token)
        self._token_ids.append(token)
        self._logprobs.append(logprob)
        alternatives = (alternatives or [(token, logprob)])[: self._manner.alternatives]
        self._is_stopped = self._manner.stops_at(token, logprob, alternatives)

    def _force(self, token: int) -> None:
        """A page's own grammar writes out the names of its fields, so what it forces does not use up the reply."""
        self._most_tokens += self._spares_forced
        self._take(token, 0.0)

    def _take_forced(self) -> None:
        while not self.is_over and (token := self._constraint.forced()) is not None:
            self._force(token)

    def _choose(self, hidden_D: torch.Tensor) -> None:
        if (forced := self._constraint.forced()) is not None:
            return self._force(forced)
        allowed_V = self._constraint.allowed()
        logits_V = logits_of(self._model, hidden_D[None], allowed_V[None])[0]
        logprobs_V = masked_log_probs(logits_V, allowed_V, self._temperature)
        if self._temperature:
            token = int(torch.multinomial(_nucleus(logprobs_V.exp(), self._manner.top_p), 1, generator=self._dice))
        else:
            token = int(logprobs_V.argmax())
        likeliest = logprobs_V.topk(self._manner.alternatives)
        pairs = zip(likeliest.indices.tolist(), likeliest.values.tolist(), strict=True)
        return self._take(token, float(logprobs_V[token]), [each for each in pairs if each[1] > -torch.inf])

    def recall(self, prefills: PrefixCache) -> Past:
        return self._past or prefills.longest(self._passage.marks[:-1]).past

    def is_new(self, past: Past) -> bool:
        """Tells whether `past` leaves some of the prompt to prefill, besides the token that leads into the reply."""
        return not past or length_of(past) < len(self._passage.marks) - 1

    @property
    def so_far(self) -> TokenKeys:
        return (*self._passage.marks, *self._token_ids)

    def next_stretch(self, past: Past) -> tuple[Stretch, list[int]]:
        """Returns the stretch for the next pass, and the speculated tokens with which it ends."""
        source, can_take_back = [*self._source, *self._token_ids], not self._model.family.is_recurrent
        guesses = guess(self._constraint, source, self._end, self._stock) if can_take_back else []
        stretch = self._passage.rest(past, [*self._token_ids, *guesses])
        return replace(stretch, wanted_C=torch.arange(len(stretch) - len(guesses) - 1, len(stretch))), guesses

    def go_on(self, hidden_CD: torch.Tensor, guesses: Sequence[int], past: Past, prefills: PrefixCache) -> None:
        """Samples from a pass's output until a guess is wrong. Each token is drawn as if there had been no guess."""
        if not self._past:
            prefills.add(self._passage.marks, Prefill(cropped(past, len(self._passage.marks))))
        for hidden_D, guessed in zip(hidden_CD, [*guesses, None], strict=True):
            self._choose(hidden_D)
            if self.is_over or self._token_ids[-1] != guessed:
                break
        self._past = cropped(past, len(self._passage.marks) + len(self._token_ids) - 1)
        self._take_forced()


@torch.no_grad()
def advance(model: LocalModel, writings: Sequence[Writing], prefills: PrefixCache) -> None:
    """Runs one decoding pass for a batch of replies. Those that are alike so far are computed as one.

    It prefills only one new prompt, since the next may then find its prefix in the cache.
    """
    alike: dict[TokenKeys, list[Writing]] = {}
    for writing in (each for each in writings if not each.is_over):
        alike.setdefault(writing.so_far, []).append(writing)
    taking_part, has_prompt = [], False
    for group in alike.values():
        is_new = group[0].is_new(past := group[0].recall(prefills))
        if not (has_prompt and is_new):
            has_prompt |= is_new
            taking_part.append((group, *group[0].next_stretch(past)))
    with torch.inference_mode():
        outputs = run(model, [stretch for _, stretch, _ in taking_part], keeps=True) if taking_part else []
    for (group, _, guesses), (hidden_CD, past) in zip(taking_part, outputs, strict=True):
        for writing in group:
            writing.go_on(hidden_CD, guesses, past, prefills)


@torch.no_grad()
def read_ahead(model: LocalModel, token_ids: Sequence[int], prefills: PrefixCache) -> None:
    """Prefills the beginning of a prompt that is yet to come, up to its pictures at most."""
    passage = EmbeddedPrompt(model, token_ids, None)
    if len(known := prefills.longest(passage.marks)) < len(token_ids):
        stretch = replace(passage.rest(known.past), wanted_C=torch.tensor([0]))
        prefills.add(passage.marks, Prefill(run(model, [stretch], keeps=True)[0][1]))


def sample(
    model: LocalModel,
    encoded: Encoded,
    temperature: float,
    cancelled: Callable[[], bool] = lambda: False,
    beginning: Sequence[int] = (),
    prefills: PrefixCache | None = None,
    manner: Manner | None = None,
) -> Sampled:
    writing, prefills = Writing(model, encoded, temperature, beginning, manner), prefills or PrefixCache()
    while not writing.is_over and not cancelled():
        advance(model, [writing], prefills)
    return writing.sampled


def calls_of(model: LocalModel, encoded: Encoded, sampled: Sampled) -> list[Call]:
    """Parses a reply. It has no calls if it is cut off or malformed."""
    try:
        return (encoded.form or model.form).parse(sampled.text) if sampled.finished else []
    except MalformedReply:
        return []


def greedy_calls(
    model: LocalModel, encoded: Encoded, prefills: PrefixCache | None = None
) -> tuple[list[Call], Sampled]:
    sampled = sample(model, encoded, temperature=0, prefills=prefills)
    return calls_of(model, encoded, sampled), sampled
