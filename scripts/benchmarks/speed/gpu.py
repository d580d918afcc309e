"""Times a model of Qwen3-VL-4B's sizes with random weights on a GPU, with no network and no browser.

Replies are drawn at temperature 1 and cut off, so that they are noise, and every guess at their next tokens fails.
"""

import gc
import io
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from random import Random

import torch
from PIL import Image

from backseat_shared.errors import BackseatError
from backseat_shared.model.load import LocalModel
from backseat_shared.model.precision import device_of
from backseat_shared.settings import Settings
from backseat_trainer.data.replay import shipped_rehearsal
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.optimiser import Optimiser
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.speed import racing
from scripts.benchmarks.speed.stand_ins import write_qwen

EPISODES, TRAINED, REPLY_TOKENS, VIEWPORT = 6, 20, 64, (1280, 1000)


def _screenshot(rng: Random) -> bytes:
    buffer = io.BytesIO()
    Image.frombytes("RGB", (32, 25), rng.randbytes(32 * 25 * 3)).resize(VIEWPORT).save(buffer, "JPEG")
    return buffer.getvalue()


def _episode(last: Sample, rng: Random) -> Iterator[Sample]:
    """Yields the turns that led to a sample and then the sample itself, each with a random screenshot."""
    for number, step in enumerate(last.context.history):
        if step.observation:
            earlier = {"history": last.context.history[:number], "observation": step.observation}
            yield Sample(replace(last.context, **earlier, screenshot=_screenshot(rng)), [*step.calls])  # type: ignore[arg-type]
    yield replace(last, context=replace(last.context, screenshot=_screenshot(rng)))


def _memory(model: LocalModel, samples: Sequence[Sample]) -> list[Figure]:
    gc.collect()
    model.sights.clear()
    model.frozen_prefills.clear()
    torch.cuda.reset_peak_memory_stats()
    loaded = torch.cuda.memory_allocated()
    Optimiser(model).step(Preparer(model, racing.BUDGET).usable(samples), 1e-4)
    return [
        Figure(f"{model.precision}: GB when loaded", round(loaded / 1e9, 1)),
        Figure(f"{model.precision}: GB at most, in a training step", round(torch.cuda.max_memory_allocated() / 1e9, 1)),
    ]


def run(seed: int) -> list[Figure]:
    if (device := device_of("mps" if Settings().device == "mps" else "auto")) == "cpu":
        raise BackseatError("This part needs a CUDA device, or BACKSEAT_DEVICE=mps.")
    rng, later = Random(seed), [each for each in shipped_rehearsal() if len(each.context.history) > 1]
    episodes = [[*_episode(each, rng)] for each in rng.sample(later, EPISODES)]
    samples = [each for episode in episodes for each in episode][:TRAINED]
    with tempfile.TemporaryDirectory() as folder:
        name = write_qwen(Path(folder), tiny=False, device=device)
        model = LocalModel(name, device, "bfloat16")
        model.form, untrained = replace(model.form, most_tokens=REPLY_TOKENS), model.read_adapter(None)
        figures = _memory(model, samples[: racing.BATCH]) if device == "cuda" else []
        figures += racing.serving(model, untrained, episodes, heat=1.0)
        figures += racing.training(model, untrained, samples) + racing.prefill(model, samples[-1].context)
        if device == "cuda" and find_spec("bitsandbytes"):
            model.network.to("meta")
            model.sights.clear()
            model.frozen_prefills.clear()
            figures += _memory(LocalModel(name, device, "nf4"), samples[: racing.BATCH])
    return figures
