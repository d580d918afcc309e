"""Loads a SmolVLM model with a LoRA adapter on the top third of its language layers."""

import hashlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError

from backseat_shared.errors import BackseatError
from backseat_shared.model.vocabulary import grammar_tokenizer
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.store.tables import Lineage

ARCHITECTURES = ("idefics3", "smolvlm")
LORA_RANK, LORA_ALPHA = 16, 32
LORA_MODULES = r"(self_attn\.[qkvo]_proj|mlp\.down_proj)"
WEIGHTS_FILE = "adapter_model.safetensors"

Weights = dict[str, torch.Tensor]


def _load_pretrained(name: str) -> tuple[Any, Any]:
    def load(**options: bool) -> tuple[Any, Any]:
        kind = transformers.AutoConfig.from_pretrained(name, **options).model_type
        if kind not in ARCHITECTURES:
            raise BackseatError(
                f"{name} is a {kind} model, and only SmolVLM models run locally. Serve it elsewhere and use --endpoint."
            )
        return (
            transformers.AutoProcessor.from_pretrained(name, **options),
            transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32, **options),
        )

    transformers.logging.set_verbosity_error()
    try:
        transformers.logging.disable_progress_bar()
        return load(local_files_only=True)  # once it is here, starting needs no network and tells no one
    except (OSError, ValueError):
        if sys.stderr.isatty():
            transformers.logging.enable_progress_bar()
    try:
        return load()
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise BackseatError(f"Cannot load the model {name} (a hub id or a folder): {cause}") from error


def _hash_weights(network: Any) -> str:
    digest = hashlib.sha256()
    for parameter in network.parameters():
        digest.update(parameter.detach().flatten()[:256].numpy().tobytes())
    return digest.hexdigest()[:16]


class LocalModel:
    """Not thread-safe: it holds one adapter's weights at a time."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        if not torch.get_device_module(device).is_available():
            raise BackseatError(f"This machine has no {device} device. Unset BACKSEAT_DEVICE to use the CPU.")
        self.name, self.device = name, torch.device(device)
        self.processor, self.network = _load_pretrained(name)
        self.revision = _hash_weights(self.network)
        self.tokenizer = self.processor.tokenizer
        self.language = self.network.model.text_model
        self.grammar_tokenizer = grammar_tokenizer(self.tokenizer, self.network.lm_head.out_features)

        depth = len(self.language.layers)
        self.frozen_layers: int = depth - depth // 3
        top = "|".join(map(str, range(self.frozen_layers, depth)))
        self._config = {
            "peft_type": "LORA",
            "base_model_name_or_path": name,
            "r": LORA_RANK,
            "lora_alpha": LORA_ALPHA,
            "target_modules": rf".*text_model\.layers\.({top})\.{LORA_MODULES}",
        }
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self._peft = get_peft_model(self.network, LoraConfig(**self._config)).to(self.device).eval()
        self._untrained = self.weights()

    def trainable(self, part: str = "") -> list[torch.nn.Parameter]:
        return [weight for name, weight in self.network.named_parameters() if weight.requires_grad and part in name]

    def weights(self) -> Weights:
        state = get_peft_model_state_dict(self._peft, save_embedding_layers=False)
        return {name: tensor.detach().cpu().clone() for name, tensor in state.items()}

    def use(self, weights: Weights) -> None:
        set_peft_model_state_dict(self._peft, weights)

    def read_adapter(self, folder: Path | None) -> Weights:
        """With no folder, an adapter that changes nothing."""
        if folder is None:
            return self._untrained
        try:
            weights = safetensors.torch.load((folder / WEIGHTS_FILE).read_bytes())
        except (OSError, SafetensorError) as error:
            raise BackseatError(
                f"The adapter in {folder} cannot be read: {error}. "
                "If it is one of yours, `backseat doctor` says how to go back to a sound one."
            ) from error
        if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in self._untrained.items()}:
            raise BackseatError(f"The adapter in {folder} does not fit {self.name}.")
        return weights

    def lineage(self, parent: str | None = None, trained_on: Sequence[str] = ()) -> Lineage:
        return Lineage(
            base_model=self.name,
            base_revision=self.revision,
            prompt_version=PROMPT_VERSION,
            parent=parent,
            trained_on=list(trained_on),
        )

    def adapter_files(self) -> dict[str, bytes]:
        """The current adapter in PEFT's own format."""
        return {
            WEIGHTS_FILE: safetensors.torch.save(self.weights()),
            "adapter_config.json": json.dumps(self._config, indent=2).encode() + b"\n",
        }
