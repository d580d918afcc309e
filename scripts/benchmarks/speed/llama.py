"""Times llama.cpp on the same language layers (not the vision tower) in 8 bits.

It is compiled for this processor, which takes a C++ compiler. Packaged builds often leave out its fastest kernels.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import torch

from backseat_backend.cli.wiring import load_model
from backseat_shared.model.constraint import logits_of
from backseat_shared.model.decoder import Past
from backseat_shared.model.decoder import run as run_layers
from backseat_shared.model.encode import EmbeddedPrompt
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import Settings
from scripts.benchmarks.figure import Figure, at_most
from scripts.benchmarks.gguf_weights import finish_gguf, start_gguf
from scripts.benchmarks.speed.racing import seconds
from scripts.benchmarks.workflows.installing import install_pypi

PROMPT, REPLY = 450, 16
PACKAGE = "llama-cpp-python==0.3.38"


def _write(model: LocalModel, path: Path) -> None:
    """Writes a GGUF file for timing only: it has no vocabulary, and its query channels are not in llama.cpp's order."""
    config = model.language.config
    writer = start_gguf(path, config)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    weights = {
        f"model.{name.replace('.base_layer', '')}": each
        for name, each in model.language.state_dict().items()
        if "lora_" not in name
    }
    finish_gguf(writer, config.num_hidden_layers, [*weights.items(), ("lm_head.weight", model.network.lm_head.weight)])


@torch.inference_mode()
def _ours(model: LocalModel) -> list[float]:
    """Times a prompt and one token of reply, with nothing cached, guessed or forced, and with every token's logit."""
    passage = EmbeddedPrompt(model, range(100, 100 + PROMPT), None)
    everything = torch.ones(1, model.grammar_tokenizer.vocab_size)

    def read(past: Past, reply: list[int]) -> Past:
        stretch = passage.rest(past, reply)
        only_last = replace(stretch, wanted_C=torch.tensor([len(stretch) - 1]))
        ((hidden_1D, past),) = run_layers(model, [only_last], keeps=True)
        logits_of(model, hidden_1D, everything)
        return past

    past = read([], [])
    prompt = median(seconds(lambda: read([], [])) for _ in range(5))
    return [prompt, median(seconds(lambda: read(past, [100])) for _ in range(REPLY))]


def _theirs(path: Path) -> list[float]:
    """Returns llama.cpp's seconds, with flash attention or without, whichever is faster."""
    os.environ.setdefault("CMAKE_ARGS", "-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF")
    python, driver = install_pypi(PACKAGE) / "python", Path(__file__).with_name("llama_driver.py")
    command = [python, "-I", driver, path, torch.get_num_threads(), PROMPT, REPLY]
    times: list[float] = json.loads(subprocess.check_output([*map(str, command)]))
    return times


def run(seed: int) -> list[Figure]:
    settings, figures = Settings(), list[Figure]()
    with tempfile.TemporaryDirectory() as folder:
        _write(LocalModel(settings.local_model), path := Path(folder) / "model.gguf")
        theirs = _theirs(path)
    names = (f"{PROMPT} tokens of prompt", "a token of reply")
    for name, own, other in zip(names, _ours(load_model(settings)), theirs, strict=True):
        figures += [
            Figure(f"{name}, llama.cpp: ms", round(1000 * other, 1)),
            Figure(f"{name}, Backseat: ms", round(1000 * own, 1)),
            at_most(f"{name}, over llama.cpp's", own / other, 1, digits=2),
        ]
    return figures
