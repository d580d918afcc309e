"""Times llama.cpp on the same language layers (not the vision tower) in 8 bits, if `llama-bench` is on the path."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import torch

from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import load_model
from backseat_shared.model.constraint import logits_of
from backseat_shared.model.decoder import Past
from backseat_shared.model.decoder import run as run_layers
from backseat_shared.model.encode import EmbeddedPrompt
from backseat_shared.model.load import LocalModel
from backseat_shared.settings import CPU_MODEL, Settings
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.gguf_weights import finish_gguf, start_gguf
from scripts.benchmarks.speed.racing import seconds

PROMPT, REPLY = 300, 16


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


@torch.no_grad()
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


def _theirs(program: str, path: Path, *test: str) -> float:
    """Returns llama.cpp's seconds at its best settings, since a BLAS library or flash attention may help or harm."""
    settings = ["-t", str(torch.get_num_threads()), "-ngl", "0", "-fa", "0,1", "-nopo", "0,1", "-r", "3"]
    runs = json.loads(subprocess.check_output([program, "-m", str(path), "-o", "json", *settings, *test]))
    return float(min(each["avg_ns"] for each in runs) / 1e9)


def run(seed: int) -> list[Figure]:
    if (program := shutil.which("llama-bench")) is None:
        say("llama-bench is not on the path, so llama.cpp is left out.")
        return []
    with tempfile.TemporaryDirectory() as folder:
        _write(LocalModel(CPU_MODEL), path := Path(folder) / "model.gguf")
        prompt = _theirs(program, path, "-p", str(PROMPT), "-n", "0")
        reply = _theirs(program, path, "-p", "0", "-n", str(REPLY), "-d", str(PROMPT))
    names = (f"{PROMPT} tokens of prompt", "a token of reply")
    times = {"llama.cpp": [prompt, reply / REPLY], "Backseat": _ours(load_model(Settings(model=CPU_MODEL)))}
    return [
        Figure(f"{name}, {who}: ms", round(1000 * each, 1))
        for who in times
        for name, each in zip(names, times[who], strict=True)
    ]
