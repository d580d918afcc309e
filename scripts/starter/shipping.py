"""Writes the trained weights as the pages model: a foundation and a starter, with its samples and its calibration."""

import json
import re

import safetensors.torch

from backseat_shared.files import write_atomically
from backseat_shared.model.load import WEIGHTS_FILE, LocalModel, Weights
from backseat_shared.prompt.choosing.confidence import CALIBRATION_FILE
from backseat_shared.settings import PAGES_MODEL, Settings
from backseat_shared.store.adapters import FOUNDATION_FOLDER, PAGES_STARTER_FOLDER, write_adapter
from scripts.starter.calibrating import calibrate
from scripts.starter.rehearsal import shipped_samples
from scripts.starter.tasks.mix import Mix
from scripts.starter.validation import answer, summary


def _layer_of(name: str) -> int:
    return int(re.findall(r"\.layers\.(\d+)\.", name)[0])


def _packed(weights: Weights) -> bytes:
    return safetensors.torch.save({name: each.half() for name, each in weights.items()})


def write_foundation(trained: LocalModel) -> Weights:
    """Writes the lower layers' weights, and returns the rest, which are the starter."""
    weights, depth = trained.weights(), len(trained.language.layers)
    lower = {name: each for name, each in weights.items() if _layer_of(name) < depth - depth // 3}
    layers = "|".join(map(str, sorted({*map(_layer_of, lower)})))
    modules = re.sub(r"\([\d|]+\)", f"({layers})", str(trained.lora_config["target_modules"]))
    config = json.dumps(trained.lora_config | {"target_modules": modules}, indent=2)
    write_atomically(FOUNDATION_FOLDER / WEIGHTS_FILE, _packed(lower))
    write_atomically(FOUNDATION_FOLDER / "adapter_config.json", f"{config}\n".encode())
    return {name: each.half().float() for name, each in weights.items() if name not in lower}


def write_starter(weights: Weights, mix: Mix) -> str:
    """Writes the starter for the foundation that was just written. Returns how it did on the held-out turns."""
    model = LocalModel.of(Settings(), PAGES_MODEL)
    model.use(weights)
    tried = answer(model, mix.held_out(), Settings().prompt_tokens)
    calibration = calibrate(tried)
    files = model.adapter_files() | {
        WEIGHTS_FILE: _packed(weights),
        CALIBRATION_FILE: f"{calibration.model_dump_json(indent=2)}\n".encode(),
        **shipped_samples(model, mix),
    }
    write_adapter(PAGES_STARTER_FOLDER, files, model.lineage())
    sure = [each for each in tried if calibration.confidence(each.calls, each.logprob) >= calibration.threshold]
    return f"Held out: {summary(tried)}.\nOf those that it is sure of: {summary(sure)}."
