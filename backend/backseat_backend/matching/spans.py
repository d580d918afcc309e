"""Scores every span of a sentence as the value of each of a template's slots.

It knows no slot by name. For each word it sees how like it is to the slot's example, to the words around that example,
to the other examples and to the template's fixed words, and a recurrent layer turns that into scores for a span's
start, inside and end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from backseat_backend.matching.encoder import WIDTH, WORD_LAYERS, Encoded, Span
from backseat_backend.matching.features import CHOICE_MARKS, SHAPES, TRAITS, Shown, Words, describe_words, mark_choices

NEVER = -1e4
BEAM = 24
COMPONENTS = 256
_SMALL, _HIDDEN = 64, 96
_REGIONS, _LIKENESSES = 9, len(WORD_LAYERS) + 2


@dataclass(frozen=True)
class SentenceBatch:
    """A batch of sentences, before any template is considered. Sentences by words, except `asks`."""

    present: torch.Tensor
    units: torch.Tensor
    """The words' states, with the layers as the second dimension."""
    hashes: torch.Tensor
    shapes: torch.Tensor
    small: torch.Tensor
    context: torch.Tensor
    is_value: torch.Tensor
    asks: torch.Tensor
    """The logit that the sentence asks for information."""


@dataclass(frozen=True)
class Scores:
    """The span scorer's output, with one row for each slot of each pair."""

    spans: torch.Tensor
    """Log probabilities by first word times the number of words plus last word. The last column is for no value."""
    separates: torch.Tensor
    """For each word, the logit that it stands between two items of a list."""


def _pad(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return pad_sequence(list(tensors), batch_first=True)


class _BiLSTM(nn.Module):
    """A bidirectional LSTM over padded rows. Packing them would be several times slower on a CPU."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.forwards, self.backwards = (nn.LSTM(inputs, _HIDDEN // 2, batch_first=True) for _ in range(2))

    def forward(self, rows: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        mirror = (present.sum(1, keepdim=True) - 1 - torch.arange(rows.shape[1])) % rows.shape[1]
        each = torch.arange(len(rows))[:, None]
        return torch.cat([self.forwards(rows)[0], self.backwards(rows[each, mirror])[0][each, mirror]], dim=-1)


class SpanScorer(nn.Module):
    mean: torch.Tensor
    basis: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(WORD_LAYERS), WIDTH))
        self.register_buffer("basis", torch.zeros(len(WORD_LAYERS), WIDTH, COMPONENTS))
        self.drop, self.drop_words = nn.Dropout(0.25), nn.Dropout1d(0.12)
        self.shrink = nn.Linear(len(WORD_LAYERS) * COMPONENTS, 2 * _SMALL)
        self.tagger = _BiLSTM(_SMALL + SHAPES)
        self.tag, self.ask = nn.Linear(_HIDDEN, 1), nn.Linear(_HIDDEN, 1)
        self.slot = nn.Linear(TRAITS + 3 * _SMALL, _HIDDEN)
        self.word = nn.Linear(_REGIONS * _LIKENESSES * 2 + 2 * SHAPES + CHOICE_MARKS + 2 * _HIDDEN, _HIDDEN)
        self.alone, self.together = _BiLSTM(_HIDDEN), _BiLSTM(2 * _HIDDEN)
        self.edges, self.whole = nn.Linear(_HIDDEN, 4), nn.Linear(2 * _HIDDEN, 2)

    def describe(self, encoded: Encoded) -> Words:
        """Prepares a text for the other methods: its states become unit vectors of their principal components."""
        states = torch.einsum("wld,ldc->wlc", encoded.states - self.mean, self.basis)
        return describe_words(replace(encoded, states=normalize(states, dim=-1)))

    def read(self, sentences: Sequence[Words]) -> SentenceBatch:
        present = _pad([torch.ones(len(each), dtype=torch.bool) for each in sentences])
        units, small = self._project(sentences)
        shapes = _pad([each.shapes for each in sentences])
        context = self.tagger(torch.cat([self.drop(self.drop_words(small[..., :_SMALL])), shapes], dim=-1), present)
        asks = self.ask(context.masked_fill(~present[..., None], -1).amax(1))[:, 0]
        hashes = _pad([each.hashes for each in sentences])
        return SentenceBatch(present, units, hashes, shapes, small, context, self.tag(context)[..., 0], asks)

    def score(self, reading: SentenceBatch, pairs: Sequence[tuple[int, Words, Shown]]) -> Scores:
        """Scores the spans. A pair has a sentence's index in `reading`, that sentence, and a template with slots."""
        slots = [(index, slot) for index, (_, _, shown) in enumerate(pairs) for slot in shown.slots]
        pair_of = torch.tensor([index for index, _ in slots])
        sentence_of_pair = torch.tensor([index for index, _, _ in pairs])
        sentence_of = sentence_of_pair[pair_of]
        present, shapes = reading.present[sentence_of], reading.shapes[sentence_of]

        templates = [shown.words for _, _, shown in pairs]
        likeness, small = self._liken(reading, sentence_of_pair, templates)
        regions = _pad([slot.regions.T for _, slot in slots]).transpose(1, 2)
        outside = 2.0 * ~regions[:, None, None]
        nearest = torch.cat([(each[pair_of, :, :, None] - outside).amax(-1) for each in likeness], dim=1).clamp(min=0)
        filler = min([*templates, *(slot.label for _, slot in slots if slot.label)], key=len)
        labels = [slot.label or filler for _, slot in slots]
        in_label = _pad([torch.full((len(a),), b.label is not None) for a, (_, b) in zip(labels, slots, strict=True)])
        to_label = torch.cat(self._liken(reading, sentence_of, labels)[0], dim=1)
        to_label = (to_label * in_label[:, None, None]).amax(-1, keepdim=True)
        nearest = torch.cat([nearest, to_label.clamp(min=0)], dim=-1).transpose(1, 2).flatten(2)
        nearest = nearest * present[..., None]
        lead = nearest - nearest.amax(1, keepdim=True)

        shares = regions[:, [0, 3, 4]] / regions[:, [0, 3, 4]].sum(-1, keepdim=True).clamp(min=1)
        traits = torch.stack([slot.traits for _, slot in slots])
        around = self.drop(self.drop_words(shares @ small[pair_of, :, :_SMALL])).flatten(1)
        slot = self.slot(torch.cat([traits, around], dim=-1))[:, None]
        context = self.drop(reading.context[sentence_of])
        choices = _pad([mark_choices(pairs[index][1], slot.parameter) for index, slot in slots])
        choices = nn.functional.pad(choices, (0, 0, 0, present.shape[1] - choices.shape[1]))
        unlike = (shapes - traits[:, None, -3 * SHAPES : -2 * SHAPES]).abs()
        seen = [3 * nearest, 3 * lead, shapes, unlike, 2 * choices, context, context * slot.tanh()]
        alone = self.alone(nn.functional.gelu(self.word(torch.cat(seen, dim=-1)) + slot), present)

        # Each slot learns what the others of its template claim.
        totals = alone.new_zeros(len(pairs), *alone.shape[1:]).index_add(0, pair_of, alone)
        rivals = (totals[pair_of] - alone) / (pair_of.bincount()[pair_of] - 1).clamp(min=1)[:, None, None]
        hidden = alone + self.together(torch.cat([alone, rivals], dim=-1), present)
        return self._score_spans(hidden, slot[:, 0], traits[:, 0], present)

    def _project(self, sentences: Sequence[Words]) -> tuple[torch.Tensor, torch.Tensor]:
        lengths = [len(each) for each in sentences]
        units = torch.cat([each.encoded.states for each in sentences])
        kept = self.drop(torch.full((len(WORD_LAYERS), COMPONENTS), 8.0))
        small = self.shrink((units * kept).flatten(1))
        present = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        padded = small.new_zeros(*present.shape, small.shape[1]).index_put((present,), small)
        return _pad(units.split(lengths)).transpose(1, 2), padded

    def _liken(
        self, reading: SentenceBatch, indices: torch.Tensor, others: Sequence[Words]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Returns likenesses, each as pairs by measures by words by the other's words, and the other's projection."""
        units, small = self._project(others)
        frozen = reading.units[indices] @ units.mT
        learned = normalize(reading.small[indices, :, _SMALL:], dim=-1) @ normalize(small[..., _SMALL:], dim=-1).mT
        equal = reading.hashes[indices, :, None] == _pad([each.hashes for each in others])[:, None]
        return [frozen, learned[:, None], equal[:, None].float()], small

    def _score_spans(
        self, hidden: torch.Tensor, slot: torch.Tensor, log_length: torch.Tensor, present: torch.Tensor
    ) -> Scores:
        start, inside, end, separates = (3 * self.edges(hidden)).unbind(-1)
        pooled = hidden.masked_fill(~present[..., None], -2).amax(1)
        absent, strictness = self.whole(torch.cat([pooled, slot], dim=-1)).unbind(-1)
        sums, positions = inside.cumsum(1), torch.arange(hidden.shape[1])
        lengths = positions - positions[:, None] + 1
        misfit = (lengths.clamp(min=1).log() - log_length[:, None, None]).abs()
        spans = (start + inside - sums)[:, :, None] + (end + sums)[:, None] - strictness[:, None, None] * misfit
        spans = spans.masked_fill((lengths < 1) | ~present[:, None], NEVER)
        return Scores(torch.cat([spans.flatten(1), 3 * absent[:, None]], dim=1).log_softmax(-1), separates)


def decode(spans: torch.Tensor, width: int) -> list[tuple[float, list[Span | None]]]:
    """Returns the likeliest ways to give each slot its own words or none, with their log probabilities."""
    beam: list[tuple[float, list[Span | None]]] = [(0.0, [])]
    for row in spans:
        best = row[:-1].topk(min(BEAM, len(row) - 1))
        options: list[tuple[float, Span | None]] = [(float(row[-1]), None)]
        for score, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            if score > NEVER / 2:
                options.append((score, (index // width, index % width + 1)))
        grown = [
            (total + score, [*taken, span])
            for total, taken in beam
            for score, span in options
            if span is None or all(other is None or span[1] <= other[0] or other[1] <= span[0] for other in taken)
        ]
        beam = sorted(grown, key=lambda way: -way[0])[:BEAM]
    return beam
