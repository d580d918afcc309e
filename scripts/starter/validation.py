"""Tries a model on recorded turns of pages that it was not trained on."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

import torch

from backseat_shared.model.constraint import OutsideGrammar, spell_calls
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import PrefixCache
from backseat_shared.model.sample import greedy_calls
from backseat_shared.model.score import distributions, prepare
from backseat_shared.prompt.compact import format_call
from backseat_shared.protocol.calls import Call
from scripts.starter.judging import is_right
from scripts.starter.tasks.mix import HeldOut


@dataclass(frozen=True)
class Tried:
    turn: HeldOut
    is_right: bool
    calls: Sequence[Call] = ()
    logprob: float = 0.0
    """Of the model's own reply."""

    def __str__(self) -> str:
        context = self.turn.sample.context
        said = " ".join([context.task, *(step.remark for step in context.history if step.remark)])
        wanted, made = ("; ".join(map(format_call, calls)) for calls in (self.turn.sample.calls, self.calls))
        return f"{self.turn.kind}: {said}\n  wanted {wanted}\n  made   {made} ({math.exp(self.logprob):.0%})"


@torch.no_grad()
def follow(model: LocalModel, turns: Iterable[HeldOut], prompt_tokens: int) -> list[Tried]:
    """Tells for each turn whether greedy decoding would give just the wanted reply. A page takes only one pass."""
    tried = []
    for _, on_one_page in groupby(turns, lambda turn: id(turn.sample.context.observation)):
        batch = {}
        for turn in on_one_page:
            context = turn.sample.context
            try:
                encoded = encode(model, context, prompt_tokens)
                reply_ids = spell_calls(model, encoded, turn.sample.calls, context.observation)
                batch[turn] = prepare(model, encoded, reply_ids)
            except OutsideGrammar:
                tried.append(Tried(turn, False))
        found = distributions(model, [*batch.values()]) if batch else []
        for (turn, prepared), logprobs_CV in zip(batch.items(), found, strict=True):
            tried.append(Tried(turn, logprobs_CV.argmax(1).cpu().equal(prepared.chosen_C)))
    return tried


def answer(model: LocalModel, turns: Iterable[HeldOut], prompt_tokens: int) -> list[Tried]:
    """Decodes each turn's reply greedily, and judges what it would do."""
    tried, prefills = [], PrefixCache(model.device.type)
    for turn in turns:
        context = turn.sample.context
        calls, sampled = greedy_calls(model, encode(model, context, prompt_tokens), prefills)
        right = is_right(calls, turn.sample.calls, context.observation, turn.also)
        tried.append(Tried(turn, right, calls, sum(sampled.logprobs)))
    return tried


def summary(tried: Sequence[Tried]) -> str:
    kinds = defaultdict(list)
    for each in tried:
        kinds[each.turn.kind].append(each.is_right)
    counts = ", ".join(f"{kind} {sum(marks)} of {len(marks)}" for kind, marks in sorted(kinds.items()))
    return f"{fmean(each.is_right for each in tried):.0%} of {len(tried)} right: {counts}"
