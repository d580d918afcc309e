"""Times random weights of the default model's sizes and of Qwen3-VL-4B's on a GPU, with no network and no browser.

Replies are cut off. The 4B's are drawn at temperature 1, so that they are noise, and every guess at their next tokens
fails. The default model's are greedy, since its grammar lets a reply end at once, and both sides are to write alike.
"""

import gc
import io
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import median
from unittest.mock import patch

import torch
from PIL import Image

from backseat_shared.errors import BackseatError
from backseat_shared.model import decoder
from backseat_shared.model.encode import EmbeddedPrompt, encode
from backseat_shared.model.foundation import Foundation
from backseat_shared.model.load import LocalModel
from backseat_shared.model.precision import device_of
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_trainer.data.replay import shipped_rehearsal
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.service.trainer import Trainer
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.speed import racing
from scripts.benchmarks.speed.correction import correct
from scripts.benchmarks.speed.stand_ins import write_qwen, write_smolvlm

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


@torch.inference_mode()
def _token(model: LocalModel, sample: Sample) -> list[Figure]:
    """Times a pass of one token after a prompt."""
    prompt = EmbeddedPrompt.of(model, encode(model, sample.context, racing.BUDGET))
    stretch = prompt.rest(decoder.run(model, [prompt.rest([])], keeps=True)[0][1], [0])

    def milliseconds() -> float:
        return 1000 * median(racing.seconds(lambda: decoder.run(model, [stretch], keeps=True)) for _ in range(21))

    replayed = milliseconds()
    with patch.object(decoder, "SIZES", ()):
        eager = milliseconds()
    return [Figure("a token: ms", round(replayed, 1)), Figure("a token without CUDA graphs: ms", round(eager, 1))]


def _updates(model: LocalModel, samples: Sequence[Sample]) -> list[Figure]:
    """Times whole updates, gate included. Random weights know nothing, so mining spares them no step."""
    with tempfile.TemporaryDirectory() as folder:
        store, figures = Store(Path(folder)), []
        trainer = Trainer(model, store, racing.BUDGET)
        for which, sample in zip(("a first", "a second"), samples, strict=False):
            correct(store, model, sample)
            figures.append(Figure(f"learning {which} correction: seconds", round(racing.seconds(trainer.update), 1)))
    return figures


def _race(model: LocalModel, episodes: Sequence[Sequence[Sample]], heat: float) -> list[Figure]:
    samples, is_cuda = [each for episode in episodes for each in episode][:TRAINED], model.device.type == "cuda"
    model.form, untrained = replace(model.form, most_tokens=REPLY_TOKENS), model.read_adapter(None)
    figures = _memory(model, samples[: racing.BATCH]) + _token(model, samples[-1]) if is_cuda else []
    figures += racing.serving(model, untrained, episodes, heat)
    return figures + racing.training(model, untrained, samples) + racing.prefill(model, samples[-1].context)


def _default_model(folder: Path, device: str, episodes: Sequence[Sequence[Sample]]) -> list[Figure]:
    name = write_smolvlm(folder, tiny=False, device=device)
    model = LocalModel(name, device, "bfloat16", foundation=Foundation(name))
    return _race(model, episodes, heat=0.0) + _updates(model, [each[0] for each in episodes])


def _large_model(folder: Path, device: str, episodes: Sequence[Sequence[Sample]]) -> list[Figure]:
    name = write_qwen(folder, tiny=False, device=device)
    figures = _race(LocalModel(name, device, "bfloat16"), episodes, heat=1.0)
    if device == "cuda" and find_spec("bitsandbytes"):
        gc.collect()
        samples = [each for episode in episodes for each in episode][: racing.BATCH]
        figures += _memory(LocalModel(name, device, "nf4"), samples)
    return figures


def run(seed: int) -> list[Figure]:
    if (device := device_of("mps" if Settings().device == "mps" else "auto")) == "cpu":
        raise BackseatError("This part needs a CUDA device, or BACKSEAT_DEVICE=mps.")
    rng, later = Random(seed), [each for each in shipped_rehearsal() if len(each.context.history) > 1]
    episodes, figures = [[*_episode(each, rng)] for each in rng.sample(later, EPISODES)], []
    for label, measure in (("500M", _default_model), ("4B", _large_model)):
        with tempfile.TemporaryDirectory() as folder:
            figures += [replace(e, name=f"{label}, {e.name}") for e in measure(Path(folder), device, episodes)]
    return figures
