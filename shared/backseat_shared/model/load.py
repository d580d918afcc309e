"""Loads a model with a LoRA adapter on the top third of its language layers."""

import hashlib
import json
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
import transformers
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError

from backseat_shared.errors import BackseatError
from backseat_shared.model._cuda_graphs import Recording
from backseat_shared.model.attention import UNMASKED
from backseat_shared.model.cache import BoundedCache
from backseat_shared.model.decoder import ATTENTION
from backseat_shared.model.families import FAMILIES, Family, Sight
from backseat_shared.model.foundation import Foundation, foundation_of
from backseat_shared.model.oom import give_back_memory, is_out_of_memory, out_of_memory_error
from backseat_shared.model.precision import convert, device_of, multiplies_in_bfloat16, precision_of
from backseat_shared.model.prefix_cache import PrefixCache
from backseat_shared.model.vocabulary import grammar_tokenizer
from backseat_shared.prompt.forms import CHOOSING, COMPACT, openwebrl_form
from backseat_shared.prompt.openwebrl import read_instructions
from backseat_shared.settings import CPU_MODEL, PAGES_MODEL, Settings
from backseat_shared.store.adapters import prompt_version_of
from backseat_shared.tables import BROWSER_AGENT, Lineage

ARCHITECTURES = tuple(FAMILIES)
LORA_RANK, LORA_ALPHA = 16, 32
LORA_MODULES = r"(self_attn\.[qkvo]_proj|mlp\.down_proj)"
WEIGHTS_FILE = "adapter_model.safetensors"
SIGHT_BYTES = {"cpu": 24 << 20, "cuda": 512 << 20, "mps": 256 << 20}
PASS_TOKENS = {"cpu": 768, "cuda": 16384, "mps": 4096}
_GRADIENT_WINDOW = 64
"""For the pages model, whose prompt ends in the task. Nearly all of its gradient comes from there and the reply."""

Weights = dict[str, torch.Tensor]
Loaded = TypeVar("Loaded")

_LOADING = threading.Lock()
"""Serialises loading, during which transformers changes torch's defaults for all threads."""


def _fetched(name: str, load: Callable[..., Loaded]) -> Loaded:
    """Loads a model from the local cache, and downloads it only if that fails."""
    transformers.logging.set_verbosity_error()
    try:
        transformers.logging.disable_progress_bar()
        return load(local_files_only=True)  # once it is here, starting needs no network and tells no one
    except (OSError, ValueError, TypeError, AttributeError, KeyError, BackseatError):
        # A cache that holds only some of the files fails in many ways, such as by a tokenizer with no template.
        if sys.stderr.isatty():
            transformers.logging.enable_progress_bar()
    try:
        return load()
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise BackseatError(f"Cannot load the model {name} (a hub id or a folder): {cause}") from error


def family_of(name: str) -> type[Family]:
    """Returns the model's family, read from its configuration without loading its weights."""
    name = foundation.base if (foundation := foundation_of(name)) else name
    kind = _fetched(name, partial(transformers.AutoConfig.from_pretrained, name)).model_type
    if kind not in FAMILIES:
        raise BackseatError(
            f"{name} is a {kind} model, and only SmolVLM, Qwen3-VL, Qwen3.5, and text models of the Llama, Qwen2 and "
            "Qwen3 kinds run locally. For the browser, serve it elsewhere and use --endpoint."
        )
    return FAMILIES[kind]


def _hash_weights(network: Any) -> str:
    digest = hashlib.sha256()
    for parameter in network.parameters():
        digest.update(parameter.detach().flatten()[:256].float().numpy().tobytes())
    return digest.hexdigest()[:16]


class LocalModel:
    """A base model with one LoRA adapter loaded at a time. It is not thread-safe."""

    def __init__(
        self,
        name: str,
        device: str = "cpu",
        precision: str = "float32",
        *,
        foundation: Foundation | None = None,
        adapted_share: float | None = None,
    ) -> None:
        """The last two are for building the pages model. `adapted_share` is of the layers, from the top."""
        self.name, self.device = name, torch.device(device_of(device))
        self.foundation = foundation = foundation or foundation_of(name)
        self.precision = precision_of(precision, self.device, bears_int8=name in (CPU_MODEL, PAGES_MODEL))
        base = foundation.base if foundation else name
        self.family = family = _fetched(base, partial(family_of(base), base))
        self.processor, self.tokenizer, self.network = family.processor, family.tokenizer, family.network
        self.form, self._weights_hash = family.form, _hash_weights(self.network)
        if foundation:
            self.form = CHOOSING
            self._weights_hash += f"+{foundation.merge_into(self.network, LORA_ALPHA / LORA_RANK)}"
        self.language, self.vision = family.parts()
        self.language.set_attn_implementation(ATTENTION)
        size = self.network.lm_head.out_features
        self.grammar_tokenizer = grammar_tokenizer(self.tokenizer, size, family.end_of_reply)

        self.sights = BoundedCache[bytes, Sight](SIGHT_BYTES[self.device.type])
        self.frozen_prefills = PrefixCache(self.device.type)
        self.pass_tokens = PASS_TOKENS[self.device.type]
        """The most tokens in one training pass. It falls when memory runs out."""
        self.gradient_window = _GRADIENT_WINDOW if foundation and not adapted_share else None
        """If set, backpropagation stops so many tokens before the reply. The loss is the same."""
        self.checkpoints = self.device.type != "cpu"
        """Whether training uses gradient checkpointing."""
        self.trains_roughly = False
        """Whether attention is in bfloat16 and all activations are kept, which suits a long run of SFT on a CPU."""
        self.attends_in_bfloat16 = bool(foundation) and multiplies_in_bfloat16(self.precision, self.device)
        """Only the pages model does, which was trained so."""
        if self.attends_in_bfloat16:
            self.vision.set_attn_implementation(UNMASKED)
        self.between_layers: Callable[[torch.Tensor], None] = lambda hidden: None
        self._recordings: dict[tuple[int, int], Recording] = {}
        if self.device.type == "cuda":  # cuDNN plans attention anew for each length, which takes longer than a pass
            torch.backends.cuda.enable_cudnn_sdp(False)

        depth = len(self.language.layers)
        self.frozen_layers: int = depth - (round(depth * adapted_share) if adapted_share else depth // 3)
        top = "|".join(map(str, range(self.frozen_layers, depth)))
        self.lora_config = {
            "peft_type": "LORA",
            "base_model_name_or_path": base,
            "r": LORA_RANK,
            "lora_alpha": LORA_ALPHA,
            "target_modules": rf".*{family.language_name}\.layers\.({top})\.{LORA_MODULES}",
        }
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self._peft = get_peft_model(self.network, LoraConfig(**self.lora_config)).eval()
        try:
            self.lean_layers = convert(self.network, self.language, self.vision, self.precision, self.device)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise out_of_memory_error(self, f"loading {name}", may_be_the_prompt=False) from error
        give_back_memory()
        self._untrained = self.weights()
        self.in_use: Weights | None = None
        """What `use` was last given, unless the weights may have been trained since."""

    @classmethod
    def of(cls, settings: Settings, name: str | None = None) -> "LocalModel":
        # The error of int8 would hide that of a vLLM server which is set up wrongly.
        is_checked = settings.vllm and settings.precision == "auto" and device_of(settings.device) == "cpu"
        with _LOADING:
            model = cls(name or settings.local_model, settings.device, "float32" if is_checked else settings.precision)
        if model.form.is_conversation and settings.is_openwebrl(model.name):
            model.form = openwebrl_form(model.family.is_thinking, read_instructions(settings.system_prompt))
        return model

    @property
    def revision(self) -> str:
        """What an adapter of the browser's must have been trained on: these weights, reading this form of prompt."""
        is_first = self.form.version == COMPACT.version
        return self._weights_hash if is_first else f"{self._weights_hash}-{self.form.version}"

    def revision_for(self, agent: str) -> str:
        return self.revision if agent == BROWSER_AGENT else self._weights_hash

    def trainable(self, part: str = "") -> list[torch.nn.Parameter]:
        self.in_use = None
        return [weight for name, weight in self.network.named_parameters() if weight.requires_grad and part in name]

    def weights(self) -> Weights:
        state = get_peft_model_state_dict(self._peft, save_embedding_layers=False)
        return {name: tensor.detach().cpu().clone() for name, tensor in state.items()}

    def use(self, weights: Weights) -> None:
        set_peft_model_state_dict(self._peft, weights)
        self.in_use = weights

    def read_adapter(self, folder: Path | None) -> Weights:
        """Reads an adapter's weights from its folder. With no folder, it returns an adapter that changes nothing."""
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
        return {name: each.float() for name, each in weights.items()}

    def lineage(self, parent: str | None = None, trained_on: Sequence[str] = (), agent: str = BROWSER_AGENT) -> Lineage:
        return Lineage(
            base_model=self.name,
            base_revision=self.revision_for(agent),
            prompt_version=prompt_version_of(agent),
            parent=parent,
            trained_on=list(trained_on),
        )

    def adapter_files(self) -> dict[str, bytes]:
        """Returns the files of the current adapter, in PEFT's own format."""
        return {
            WEIGHTS_FILE: safetensors.torch.save(self.weights()),
            "adapter_config.json": json.dumps(self.lora_config, indent=2).encode() + b"\n",
        }
