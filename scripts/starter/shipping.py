"""Writes the trained weights as the pages model: a foundation and a starter, with its samples and its calibration."""

import json
import re
from collections.abc import Iterator
from itertools import islice

import safetensors.torch

from backseat_shared.files import write_atomically
from backseat_shared.model.load import WEIGHTS_FILE, LocalModel, Weights
from backseat_shared.prompt.choosing.confidence import CALIBRATION_FILE
from backseat_shared.settings import PAGES_MODEL, Settings
from backseat_shared.store.adapters import FOUNDATION_FOLDER, PAGES_STARTER_FOLDER, write_adapter
from backseat_trainer.data.replay import (
    HELD_OUT_FILE,
    HELD_OUT_SIZE,
    REHEARSAL_FILE,
    REHEARSAL_SIZE,
    interleave_by_shape,
    pack_rehearsal,
)
from backseat_trainer.data.samples import Sample
from scripts.starter.calibrating import calibrate
from scripts.starter.tasks.mix import HeldOut, Mix
from scripts.starter.validation import answer, follow, summary

MOST_ELEMENTS, MOST_STEPS = 30, 1
"""A user's trainer replays these samples in every update, so they are small."""
DRAWN_GROUPS = 900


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


def _is_small(sample: Sample) -> bool:
    pages = [sample.context.observation, *(step.observation for step in sample.context.history if step.observation)]
    return len(pages) <= 1 + MOST_STEPS and all(len(page.elements) <= MOST_ELEMENTS for page in pages)


def _rehearsal(model: LocalModel, mix: Mix) -> Iterator[Sample]:
    """Yields samples that the model gets right. None is from a saved page, whose text is not ours to ship."""
    groups = (each for each in islice(mix.groups(seed=1), DRAWN_GROUPS) if each.source in ("generated", "miniwob"))
    for sample in interleave_by_shape([each for group in groups for each in group.samples[:3] if _is_small(each)]):
        if follow(model, [HeldOut("", sample)], Settings().prompt_tokens)[0].is_right:
            yield sample


def write_starter(weights: Weights, mix: Mix) -> str:
    """Writes the starter for the foundation that was just written. Returns how it did on the held-out turns."""
    model = LocalModel.of(Settings(), PAGES_MODEL)
    model.use(weights)
    tried = answer(model, mix.held_out(), Settings().prompt_tokens)
    calibration = calibrate(tried)
    generated = (each for each in tried if each.turn.kind == "generated turns" and each.is_right)
    gate = interleave_by_shape([each.turn.sample for each in generated if _is_small(each.turn.sample)])
    files = model.adapter_files() | {
        WEIGHTS_FILE: _packed(weights),
        CALIBRATION_FILE: f"{calibration.model_dump_json(indent=2)}\n".encode(),
        REHEARSAL_FILE: pack_rehearsal([*islice(_rehearsal(model, mix), REHEARSAL_SIZE)]),
        HELD_OUT_FILE: pack_rehearsal(gate[:HELD_OUT_SIZE]),
    }
    write_adapter(PAGES_STARTER_FOLDER, files, model.lineage())
    sure = [each for each in tried if calibration.confidence(each.calls, each.logprob) >= calibration.threshold]
    return f"Held out: {summary(tried)}.\nOf those that it is sure of: {summary(sure)}."
