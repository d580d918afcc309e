"""The pages model: a public model, with LoRA weights of ours merged into its language layers as it loads.

Training every layer is what makes so small a model work, and a user's trainer has time only for the top third. So the
shipped weights are in two files. The foundation is merged, and never changes. The starter is an ordinary adapter.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from backseat_shared.errors import BackseatError
from backseat_shared.settings import PAGES_BASE, PAGES_MODEL
from backseat_shared.store.adapters import FOUNDATION_FOLDER

_PEFT_PREFIX, _WEIGHTS_FILE = "base_model.model.", "adapter_model.safetensors"


@dataclass(frozen=True)
class Foundation:
    base: str
    folder: Path | None = None
    """An adapter in PEFT's format. There is none while the model is being built."""

    def merge_into(self, network: Any, scale: float) -> str:
        """Adds the weights to the network's, and returns their hash. The sums may differ between processors."""
        if self.folder is None:
            return ""
        content = (self.folder / _WEIGHTS_FILE).read_bytes()
        weights = safetensors.torch.load(content)
        with torch.no_grad():
            for name in (each.removesuffix(".lora_A.weight") for each in weights if ".lora_A." in each):
                up, down = weights[f"{name}.lora_B.weight"].float(), weights[f"{name}.lora_A.weight"].float()
                network.get_submodule(name.removeprefix(_PEFT_PREFIX)).weight.addmm_(up, down, alpha=scale)
        return hashlib.sha256(content).hexdigest()[:8]


def foundation_of(name: str) -> Foundation | None:
    if name != PAGES_MODEL:
        return None
    if not (FOUNDATION_FOLDER / _WEIGHTS_FILE).exists():
        raise BackseatError(f"The weights of {name} are not in {FOUNDATION_FOLDER}. `scripts/build-model` makes them.")
    return Foundation(PAGES_BASE, FOUNDATION_FOLDER)
