"""Trains the span scorer. Any paraphrase of a job may stand as the template for any other of its sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import torch
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss

from backseat_backend.matching.encoder import Encoded
from backseat_backend.matching.features import Shown, Words, describe_template
from backseat_backend.matching.spans import COMPONENTS, SpanScorer
from scripts.benchmarks.matching.cache import CachedEncoder
from scripts.benchmarks.matching.corpus import Job, Sentence, parameters_of
from scripts.benchmarks.matching.examples import can_be_template, fill_rounds

STEPS, BATCH, RATE = 2500, 32, 3e-3


class Examples:
    def __init__(self, jobs: Sequence[Job], encoder: CachedEncoder, scorer: SpanScorer) -> None:
        filled = [(job, fill_rounds(job)) for job in jobs]
        self.rows = [(job, groups, group, each) for job, groups in filled for group in groups for each in group]
        texts = [each.text for *_, each in self.rows] + [label for job in jobs for _, label in job.slots.values()]
        self.words = {each.text: scorer.describe(each) for each in encoder.encode(texts)}
        self._shown: dict[str, Shown] = {}

    def shown(self, job: Job, sentence: Sentence) -> Shown:
        if sentence.text not in self._shown:
            places = {name: (items[0][0], items[-1][1]) for name, items in sentence.items.items()}
            parameters = parameters_of(job, sentence.values)
            self._shown[sentence.text] = describe_template(self.words[sentence.text], places, parameters, self.words)
        return self._shown[sentence.text]

    def batches(self, random: Random) -> Iterator[list[tuple[Job, Sentence, Shown]]]:
        """Yields batches without end, each of sentences of similar length."""
        while True:
            rows = sorted(self.rows, key=lambda row: len(self.words[row[-1].text]) + 6 * random.random())
            starts = range(0, len(rows) - BATCH + 1, BATCH)
            for start in random.sample(starts, len(starts)):
                batch = []
                for job, groups, own_group, sentence in rows[start : start + BATCH]:
                    group = own_group if random.random() < 0.7 else random.choice(groups)
                    batch.append((job, sentence, self._draw_template(job, group, random)))
                yield batch

    def _draw_template(self, job: Job, group: Sequence[Sentence], random: Random) -> Shown:
        usable = [each for each in group if can_be_template(job, each.wording)]
        shown = self.shown(job, usable[0] if random.random() < 0.5 else random.choice(usable))
        # Pages do not always name a field, or list its options.
        slots = [replace(slot, label=None) if random.random() < 0.3 else slot for slot in shown.slots]
        if random.random() < 0.25:
            bare = {"choices": [], "kind": random.choice(["text", "option"])}
            slots = [replace(slot, parameter=slot.parameter.model_copy(update=bare)) for slot in slots]
        return replace(shown, slots=slots)


def _mark(words: Words, places: Sequence[tuple[int, int]], width: int) -> torch.Tensor:
    marks = torch.zeros(width)
    marks[[index for place in places for index in words.within(place)]] = 1
    return marks


def compute_loss(scorer: SpanScorer, examples: Examples, batch: Sequence[tuple[Job, Sentence, Shown]]) -> torch.Tensor:
    words = [examples.words[sentence.text] for _, sentence, _ in batch]
    reading = scorer.read(words)
    width = reading.present.shape[1]
    tags = [
        _mark(words[index], [(items[0][0], items[-1][1]) for items in sentence.items.values()], width)
        for index, (_, sentence, _) in enumerate(batch)
    ]
    loss = logistic_loss(reading.is_value[reading.present], torch.stack(tags)[reading.present])
    asks = [
        each.wording.template[-1] == "?" if each.wording.is_near_miss else job.is_question for job, each, _ in batch
    ]
    loss = loss + 0.5 * logistic_loss(reading.asks, torch.tensor(asks).float())

    pairs = [(index, words[index], shown) for index, (_, _, shown) in enumerate(batch) if shown.slots]
    if not pairs:
        return loss
    scores, targets = scorer.score(reading, pairs), list[int]()
    for index, sentence, shown in pairs:
        for slot in shown.slots:
            items = batch[index][1].items.get(slot.parameter.name)
            found = sentence.within((items[0][0], items[-1][1])) if items else []
            if items and slot.parameter.is_list:
                between = 1 - _mark(sentence, items, width)[found]
                loss = loss + logistic_loss(scores.separates[len(targets), found], between) / 8
            targets.append(found[0] * width + found[-1] if found else width * width)
    return loss + torch.nn.functional.nll_loss(scores.spans, torch.tensor(targets))


def fit_basis(scorer: SpanScorer, texts: Sequence[Encoded]) -> None:
    """Finds the principal components, and damps the largest, which would make every word look like every other."""
    states = torch.cat([each.states for each in texts]).float()
    scorer.mean = states.mean(0)
    centred = (states - scorer.mean).transpose(0, 1)
    variances, directions = torch.linalg.eigh(centred.mT @ centred / len(states))
    scorer.basis = (directions * variances[:, None].clamp(min=1e-6) ** -0.25)[..., -COMPONENTS:].contiguous()


def train_span_scorer(jobs: Sequence[Job], encoder: CachedEncoder, steps: int = STEPS) -> SpanScorer:
    scorer = SpanScorer()
    fit_basis(scorer, encoder.encode([each.text for job in jobs for each in fill_rounds(job, 1)[0]]))
    examples = Examples(jobs, encoder, scorer)
    optimizer = torch.optim.AdamW(scorer.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=steps, pct_start=0.1)
    recent = 0.0
    for step, batch in zip(range(1, steps + 1), examples.batches(Random(0)), strict=False):
        loss = compute_loss(scorer, examples, batch)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(scorer.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        recent += loss.item()
        if step % 100 == 0:
            print(f"step {step}: loss {recent / 100:.3f}", flush=True)
            recent = 0.0
    return scorer.eval()
