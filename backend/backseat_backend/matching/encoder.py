"""The frozen multilingual model whose hidden states the small trained heads read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers

from backseat_shared.model.load import _LOADING, _fetched

MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
WIDTH = 768
WORD_LAYERS = (0, 4, 8)
"""The layers that words are read from. Above these, entailment training has worn away what a word means."""
PAIR_LAYERS = (6, 8, 10, 12)
MAX_TOKENS = 512
BATCH_TOKENS = 768

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\S")

Span = tuple[int, int]
"""A half-open range of characters or of words."""


def find_words(text: str) -> list[Span]:
    """Splits a text into words and single marks. In scripts without spaces, each character is a word."""
    return [word.span() for word in _WORD.finditer(text)]


@dataclass(frozen=True)
class Encoded:
    text: str
    words: list[Span]
    states: torch.Tensor
    """The hidden states, shaped words by `WORD_LAYERS` by `WIDTH`."""


class Encoder:
    """Runs the frozen model on texts and on pairs of texts. It is not thread-safe."""

    def __init__(self, name: str = MODEL) -> None:
        load = partial(transformers.AutoModelForSequenceClassification.from_pretrained, name, dtype=torch.float16)
        with _LOADING:
            self._tokenizer = _fetched(name, partial(transformers.AutoTokenizer.from_pretrained, name))
            self._network = _fetched(name, load).eval().requires_grad_(False)
        # The vocabulary is two thirds of the weights and is only looked up, so it stays in half precision.
        embeddings = self._network.deberta.embeddings
        self._vocabulary, embeddings.word_embeddings = embeddings.word_embeddings, None
        self._network.float()

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """Gives each word the mean state of its tokens. Words past `MAX_TOKENS` get zeros."""
        encoded = {}
        for indices, batch in self._batches([(text,) for text in texts]):
            states = torch.stack(self._run(batch, WORD_LAYERS), dim=2)
            for index, offsets, tokens in zip(indices, batch["offset_mapping"], states, strict=True):
                words = find_words(texts[index])
                bounds = torch.tensor(words).view(-1, 2)
                overlap = ((offsets[:, 0] < bounds[:, 1:]) & (offsets[:, 1] > bounds[:, :1])).float()
                shares = overlap / overlap.sum(1, keepdim=True).clamp(min=1)
                encoded[index] = Encoded(texts[index], words, torch.einsum("wt,tld->wld", shares, tokens).half())
        return [encoded[index] for index in range(len(texts))]

    @torch.no_grad()
    def compare(self, pairs: Sequence[tuple[str, str]]) -> torch.Tensor:
        """Reads each pair as premise and hypothesis.

        Returns pairs by `PAIR_LAYERS` by 3 by `WIDTH`: the first token's state, and the mean state of either sentence.
        """
        pooled = torch.zeros(len(pairs), len(PAIR_LAYERS), 3, WIDTH)
        for indices, batch in self._batches(pairs):
            states = torch.stack(self._run(batch, PAIR_LAYERS), dim=1)
            side_ids = [[{0: 1, 1: 2}.get(side, 3) for side in each.sequence_ids] for each in batch.encodings]
            sides = torch.tensor(side_ids)
            sides[:, 0] = 0
            shares = torch.nn.functional.one_hot(sides, 4)[..., :3].float()
            pooled[indices] = torch.einsum("bts,bltd->blsd", shares / shares.sum(1, keepdim=True).clamp(min=1), states)
        return pooled

    def _batches(self, rows: Sequence[tuple[str, ...]]) -> Iterator[tuple[list[int], Any]]:
        """Groups rows of like length, so that little is padding."""
        rows = [tuple(text.encode(errors="replace").decode() for text in row) for row in rows]  # lone surrogates
        tokenize = partial(self._tokenizer, truncation=True, max_length=MAX_TOKENS)
        lengths = [len(tokenize(*row)["input_ids"]) for row in rows]
        waiting = sorted(range(len(rows)), key=lambda index: -lengths[index])
        while waiting:
            size = max(1, BATCH_TOKENS // lengths[waiting[0]])
            indices, waiting = waiting[:size], waiting[size:]
            columns = map(list, zip(*(rows[index] for index in indices), strict=True))
            yield indices, tokenize(*columns, padding=True, return_offsets_mapping=True, return_tensors="pt")

    def _run(self, batch: Any, depths: Sequence[int]) -> list[torch.Tensor]:
        """Returns the states at these depths, and computes no layer above them.

        The library projects all 512 relative positions in every layer, which costs more than a short sentence does.
        Only those that can occur are passed here, with the same result.
        """
        body, mask = self._network.deberta, batch["attention_mask"]
        hidden = body.embeddings(inputs_embeds=self._vocabulary(batch["input_ids"]).float(), mask=mask)
        positions = body.encoder.get_rel_embedding()
        middle = len(positions) // 2
        reach = min(mask.shape[1], middle)
        given = {
            "relative_pos": body.encoder.get_rel_pos(hidden),
            "rel_embeddings": positions[middle - reach : middle + reach],
        }
        states = [hidden]
        for layer in body.encoder.layer[: max(depths)]:
            layer.attention.self.pos_ebd_size = reach
            states.append(layer(states[-1], body.encoder.get_attention_mask(mask), **given)[0])
        return [states[depth] for depth in depths]
