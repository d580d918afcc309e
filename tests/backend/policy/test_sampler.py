"""The local policy's turns, on a tiny model."""

import asyncio
import threading
from dataclasses import replace
from itertools import pairwise

import pytest
import torch

from backseat_backend.policy.local import LocalPolicy
from backseat_backend.policy.sampler import Sampler
from backseat_shared.errors import BackseatError
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import Manner, sample
from backseat_shared.prompt.context import Context, Step
from backseat_shared.settings import Settings
from scripts.benchmarks.speed.stand_ins import write_smolvlm
from support import choice_page, jpeg, replied

CONTEXT = Context("Choose coffee", [], choice_page("Tea", "Coffee"), jpeg())
TASKS = [replace(CONTEXT, task=task) for task in ("Tea", "A coffee", "Whichever is hot", "None of them")]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    model = LocalModel(write_smolvlm(tmp_path_factory.mktemp("model")))
    model.form = replace(model.form, most_tokens=24)
    return model


def passes_of(model, monkeypatch):
    """The number of tokens in each, as they come."""
    layers, passes = [], []

    def note(hidden):
        passes.extend([len(hidden)] * (len(layers) % len(model.language.layers) == 0))
        layers.append(1)

    monkeypatch.setattr(model, "between_layers", note)
    return passes


def ask(sampler, model, weights, context):
    return sampler.sample(weights, lambda: encode(model, context, 512), 0)


async def together(sampler, asking):
    """Holds the sampler's thread until all have asked, or it might serve the first by itself."""
    sampler._thread.submit((all_asked := threading.Event()).wait)
    answers = asyncio.gather(*asking)
    asyncio.get_running_loop().call_soon(all_asked.set)
    return await answers


def alone(model, weights, context):
    model.use(weights)
    return sample(model, encode(model, context, 512), 0).token_ids


async def test_turns_at_once_share_passes_and_each_keeps_its_own_adapter(tiny, monkeypatch):
    torch.manual_seed(0)
    untrained, passes = tiny.read_adapter(None), passes_of(tiny, monkeypatch)
    other = {name: torch.randn_like(each) for name, each in untrained.items()}
    asked = [*((untrained, each) for each in TASKS), (other, TASKS[0])]
    wanted, ends = zip(*((alone(tiny, *each), len(passes)) for each in asked), strict=True)
    *sharing, apart = (end - start for start, end in pairwise([0, *ends]))
    sampler = Sampler(tiny)
    answers = await together(sampler, (ask(sampler, tiny, *each) for each in asked))
    assert [sampled.token_ids for _, sampled in answers] == [*wanted] and wanted[0] != wanted[-1]
    assert len(passes) - ends[-1] <= max(sharing) + len(sharing) + apart < ends[-1]


async def test_episodes_that_begin_alike_read_their_prompt_once(tiny, store, monkeypatch):
    policy, passes = LocalPolicy(tiny, store, Settings(temperature=1)), passes_of(tiny, monkeypatch)
    responds = [await policy.begin() for _ in range(5)]
    replies = await asyncio.gather(*(respond(CONTEXT) for respond in responds))
    assert len({each.record["reply"] for each in replies}) > 1
    assert sum(size >= len(replies[0].record["prompt_token_ids"]) for size in passes) == 1


async def test_a_turn_that_fails_or_is_abandoned_leaves_the_others_alone(tiny):
    weights, sampler = tiny.read_adapter(None), Sampler(tiny)
    abandoned = asyncio.ensure_future(ask(sampler, tiny, weights, TASKS[0]))
    failing = asyncio.ensure_future(sampler.sample(weights, lambda: 1 / 0, 0))
    sound = asyncio.ensure_future(ask(sampler, tiny, weights, TASKS[1]))
    await asyncio.sleep(0)
    abandoned.cancel()
    with pytest.raises(ZeroDivisionError):
        await failing
    assert (await sound)[1].token_ids == alone(tiny, weights, TASKS[1])


async def test_a_reply_that_fails_in_a_shared_pass_fails_alone(tiny):
    weights, sampler, taken = tiny.read_adapter(None), Sampler(tiny), []
    failing = Manner(24, stops_at=lambda *told: taken.append(told) or (len(taken) > 3 and 1 / 0))
    asked = [sampler.sample(weights, lambda: encode(tiny, TASKS[0], 512), 0, each) for each in (failing, None)]
    error, (_, sampled) = await asyncio.gather(*asked, return_exceptions=True)
    assert isinstance(error, ZeroDivisionError) and sampled.token_ids == alone(tiny, weights, TASKS[0])


async def test_out_of_memory_it_takes_fewer_turns_at_once_and_then_says_what_to_change(tiny, monkeypatch):
    weights, sampler = tiny.read_adapter(None), Sampler(tiny)
    wanted, overflows = [alone(tiny, weights, each) for each in TASKS], [1, 1]
    monkeypatch.setattr(tiny, "between_layers", lambda _: overflows and torch.empty(overflows.pop() << 50))
    answers = await together(sampler, (ask(sampler, tiny, weights, each) for each in TASKS))
    assert [sampled.token_ids for _, sampled in answers] == wanted and not overflows
    overflows += [1] * 9
    with pytest.raises(BackseatError, match=r"ran out of memory while thinking.*smaller model"):
        await ask(sampler, tiny, weights, CONTEXT)


async def test_the_next_prompt_is_begun_while_the_user_decides(model, store, monkeypatch):
    policy, passes = LocalPolicy(model, store, Settings()), passes_of(model, monkeypatch)
    calls = (await replied(policy, CONTEXT)).calls
    later = replace(CONTEXT, history=[Step(calls, ["it is ticked"] * len(calls), None, CONTEXT.observation)])
    read = []
    for each in (policy, LocalPolicy(model, store, Settings())):
        passes.clear()
        await replied(each, later)
        read.append(passes[0])
    known = encode(model, later, 512).prompt.text.partition(" it is ticked")[0]
    assert read[1] - read[0] > len(model.tokenizer.encode(known))
