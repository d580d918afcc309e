"""Times our turns and training against the baseline's, on any model and device. They alternate, to share any drift."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import eq
from pathlib import Path
from statistics import fmean, median

import torch

from backseat_backend.policy.base import Reply, Respond
from backseat_backend.policy.local import LocalPolicy
from backseat_shared.model import int8
from backseat_shared.model.decoder import run
from backseat_shared.model.encode import EmbeddedPrompt, encode
from backseat_shared.model.load import LocalModel, Weights
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.optimiser import Optimiser
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.speed.baseline import Baseline, Spelled

GROUP, BATCH, HEAT = 5, 4, 1.0
BUDGET = Settings().prompt_tokens


def seconds(work: Callable[[], object]) -> float:
    def wait() -> None:
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()

    wait()
    began = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - began


def _fresh(model: LocalModel, store: Store, heat: float = 0.0) -> tuple[LocalPolicy, Respond]:
    """Returns a new policy with empty caches, and its function that responds."""
    model.sights.clear()
    policy = LocalPolicy(model, store, Settings(temperature=heat))
    return policy, asyncio.run(policy.begin())


def _timed(policy: LocalPolicy, respond: Respond, contexts: Sequence[Context]) -> tuple[float, str]:
    """Times the replies, with what the sampler does ahead for the next turn. Returns the first reply too."""
    replies: list[Reply] = []

    async def answer() -> None:
        replies.extend(await asyncio.gather(*map(respond, contexts)))
        await policy.sampler.idle()

    return seconds(lambda: asyncio.run(answer())), replies[0].record["reply"]


def serving(
    model: LocalModel, weights: Weights, episodes: Sequence[Sequence[Sample]], heat: float = 0.0
) -> list[Figure]:
    """Times turns against the baseline. `weights` are those of the adapter that an empty store serves."""
    baseline, ours, theirs, groups, tokens = Baseline(model, weights, merged=True), [], [], [], []
    own_replies, plain_replies = list[str](), list[str]()

    def plainly(context: Context) -> None:
        plain_replies.append(baseline.sample(encode(model, context, BUDGET), heat).text)

    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        _timed(*_fresh(model, store), [episodes[0][0].context])
        plainly(episodes[0][0].context)
        for episode in episodes:
            (policy, respond), seen = _fresh(model, store, heat), set[bytes | None]()
            for context in (sample.context for sample in episode):
                spent, reply = _timed(policy, respond, [context])
                if seen and context.screenshot not in seen:
                    ours.append(spent)
                    own_replies.append(reply)
                    theirs.append(seconds(partial(plainly, context)))
                    tokens.append(len(encode(model, context, BUDGET).token_ids))
                seen.add(context.screenshot)
            groups.append([_timed(*_fresh(model, store, HEAT), [episode[0].context] * size)[0] for size in (1, GROUP)])
    single, whole = map(sum, zip(*groups, strict=True))
    return [
        Figure(f"prompt tokens, mean of {len(ours)} later turns on a changed page", round(fmean(tokens))),
        Figure("such turns with the baseline's very reply", sum(map(eq, own_replies, plain_replies[1:]))),
        Figure("such a turn, baseline: seconds", round(fmean(theirs), 3)),
        Figure("such a turn: seconds", round(fmean(ours), 3)),
        Figure("such a turn, over the baseline's", round(sum(ours) / sum(theirs), 3)),
        Figure(f"a group of {GROUP} first turns, over a single one", round(whole / single, 2)),
    ]


def _spelled(model: LocalModel, sample: Sample) -> Spelled:
    return Preparer(model, BUDGET)._tokenise(sample)


def training(model: LocalModel, weights: Weights, samples: Sequence[Sample]) -> list[Figure]:
    """Times one pass over new samples, after a warm-up batch. Batches of like length spare the baseline its padding.

    It takes a large model's long prompts one at a time, since four of them overflow 80 GB.
    """
    possible = [each for each in samples if Preparer(model, BUDGET).usable([each])]
    ordered = sorted(possible, key=lambda each: len(_spelled(model, each)[0].token_ids))
    first, *batches = (ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH))
    baseline, spelled = Baseline(model, weights, merged=False), [[_spelled(model, e) for e in b] for b in batches]

    def plainly(batch: Sequence[Spelled]) -> None:
        baseline.train([[each] for each in batch] if model.form.is_conversation else [batch])

    model.use(weights)
    optimiser, prepare = Optimiser(model), Preparer(model, BUDGET)
    optimiser.step(prepare.usable(first), 1e-4)
    plainly([_spelled(model, each) for each in first])
    model.sights.clear()
    model.frozen_prefills.clear()
    ours = theirs = 0.0
    for batch, plain in zip(batches, spelled, strict=True):
        ours += seconds(lambda batch=batch: optimiser.step(prepare.usable(batch), 1e-4))  # type: ignore[misc]
        theirs += seconds(partial(plainly, plain))
    count = sum(map(len, batches))
    return [
        Figure(f"training, baseline: samples a second, of {count}", round(count / theirs, 2)),
        Figure("training: samples a second", round(count / ours, 2)),
        Figure("training, over the baseline's", round(theirs / ours, 2)),
    ]


@torch.no_grad()
def prefill(model: LocalModel, context: Context) -> list[Figure]:
    """Compares prefill's rate with a plain matrix product's. Only products with the layers' weights count as work."""
    stretch = EmbeddedPrompt.of(model, encode(model, context, BUDGET)).rest([])
    stretch, config = replace(stretch, wanted_C=torch.tensor([0])), model.language.config
    heads = 2 * config.head_dim * (config.num_attention_heads + config.num_key_value_heads)
    weights = config.num_hidden_layers * config.hidden_size * (heads + 3 * config.intermediate_size)
    spent = median(seconds(lambda: run(model, [stretch])) for _ in range(7))
    side = 2048 if model.device.type == "cpu" else 8192
    square = torch.randn(side, side, device=model.device, dtype=stretch.inputs_LTD.dtype)
    rates = {str(square.dtype).removeprefix("torch."): min(seconds(lambda: square @ square) for _ in range(5))}
    if model.precision == "int8":
        whole = torch.randint(-63, 63, (side, side), dtype=torch.int8)
        product = partial(int8._multiply, whole.view(torch.uint8), int8._pack(whole), torch.ones(side))
        rates["int8"] = min(seconds(product) for _ in range(10))
    rate, peak = 2 * weights * len(stretch) / spent, 2 * side**3 / min(rates.values())
    return [
        Figure(f"prefill of {len(stretch)} tokens: seconds", round(spent, 3)),
        Figure("prefill: billion operations a second", round(rate / 1e9)),
        *(Figure(f"a square product in {name}: the same", round(2 * side**3 / s / 1e9)) for name, s in rates.items()),
        Figure("prefill: % of the faster of those", round(100 * rate / peak)),
    ]


@torch.no_grad()
def beside_other_work(model: LocalModel, context: Context) -> Figure:
    """Times a prefill while another program keeps one core busy, as a browser may."""
    stretch = EmbeddedPrompt.of(model, encode(model, context, BUDGET)).rest([])

    def timed() -> float:
        return median(seconds(lambda: run(model, [stretch])) for _ in range(3))

    alone = timed()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            return Figure("prefill beside a busy program, over one alone", round(timed() / alone, 2))
        finally:
            other.kill()
