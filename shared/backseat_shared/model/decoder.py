"""Sequence packing: one pass of the language layers over several stretches of tokens, laid end to end unpadded.

Attention is ours, in the library's layers too: it keeps the stretches apart, and lets each see what came before
it, whether that was read in an earlier pass or is read in this one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import torch
import transformers
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from backseat_shared.model._cuda_graphs import SIZES, Attend, Recording
from backseat_shared.model.attention import attend_in_blocks, gains_from_blocks
from backseat_shared.model.delta_net import State, mix
from backseat_shared.model.fused_llama import as_complex

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel

ATTENTION = "stretches"
LONG_PASS = 1024
"""A pass of more tokens than this is trained with gradient checkpointing, on any device."""

Past = list[tuple[torch.Tensor, torch.Tensor] | State]
"""A KV cache: each layer's keys and values by head and token, or a recurrent layer's state.

It is never changed in place, so prefixes can be shared.
"""


def length_of(past: Past) -> int:
    if not past:
        return 0
    return past[0].tokens if isinstance(past[0], State) else past[0][0].shape[2]


def cropped(past: Past, tokens: int) -> Past:
    """Returns the cache of the first so many tokens. It is empty if that would take a recurrent state back."""
    if not tokens or any(isinstance(each, State) and each.tokens > tokens for each in past):
        return []
    return [each if isinstance(each, State) else (each[0][:, :, :tokens], each[1][:, :, :tokens]) for each in past]


@dataclass(frozen=True)
class Stretch:
    inputs_LTD: torch.Tensor
    """The input embeddings. Level 0 goes into the first layer, and level n is added to the output of the nth layer."""
    places_AT: torch.Tensor
    wanted_C: torch.Tensor | None = None
    """The tokens whose output is needed, if not all."""
    past: Past = field(default_factory=list)
    follows: tuple[int, int] | None = None
    """In place of a past: an earlier stretch of this pass, and how many of its tokens come before."""

    def __len__(self) -> int:
        return self.places_AT.shape[1]

    @property
    def before(self) -> int:
        if self.follows:
            return self.follows[1]
        return length_of(self.past)


def _attention(module: Any, *tensors: Any, attend: Any = None, **options: Any) -> Any:
    if attend is None:
        return sdpa_attention_forward(module, *tensors, **options)
    return attend(*tensors[:3], options["scaling"]), None


transformers.AttentionInterface.register(ATTENTION, _attention)
transformers.AttentionMaskInterface.register(ATTENTION, sdpa_mask)


def _mask(stretch: Stretch, like: torch.Tensor) -> Any:
    """Returns the stretch's attention mask, or None where attention is plainly causal or sees everything."""
    new, before = len(stretch), stretch.before
    if new == 1 or not before:
        return None
    if like.is_cuda:
        return causal_lower_right(new, before + new)
    return like.new_full((new, before + new), -torch.inf).triu_(before + 1)


class _Pass:
    def __init__(self, stretches: Sequence[Stretch], like: torch.Tensor, keeps: bool, is_rough: bool) -> None:
        self._stretches, self._keeps, self._is_rough = stretches, keeps, is_rough
        self._in_blocks = [is_rough or (like.is_cpu and gains_from_blocks(len(e), e.before)) for e in stretches]
        pairs = zip(stretches, self._in_blocks, strict=True)
        self._masks = [None if in_blocks else _mask(each, like) for each, in_blocks in pairs]
        self._sizes = [*map(len, stretches)]
        self.pasts: list[Past] = [[] for _ in stretches]

    def attend(self, slot: int, *arguments: Any) -> torch.Tensor:
        *tensors, scale = arguments
        if self._is_rough:
            tensors[1:] = (each.to(torch.bfloat16, memory_format=torch.contiguous_format) for each in tensors[1:])
        parts = zip(*(e.split(self._sizes, 2) for e in tensors), strict=True) if len(self._sizes) > 1 else [tensors]
        seen: list[tuple[torch.Tensor, torch.Tensor]] = []
        outputs = []
        rows = zip(self._stretches, self._in_blocks, self._masks, parts, strict=True)
        for stretch, in_blocks, mask, (queries, keys, values) in rows:
            if before := stretch.before:
                old_keys, old_values = seen[stretch.follows[0]] if stretch.follows else stretch.past[slot][:2]
                keys = torch.cat([old_keys[:, :, :before], keys], 2)
                values = torch.cat([old_values[:, :, :before], values], 2)
            seen.append((keys, values))
            if in_blocks:
                outputs.append(attend_in_blocks(queries, keys, values, scale))
            else:
                output = scaled_dot_product_attention(
                    queries, keys, values, mask, is_causal=not before, scale=scale, enable_gqa=True
                )
                outputs.append(output.transpose(1, 2))
        if self._keeps:
            for past, (keys, values) in zip(self.pasts, seen, strict=True):
                past.append((keys.contiguous(), values.contiguous()))  # a view would keep the queries alive
        return torch.cat(outputs, 1) if len(outputs) > 1 else outputs[0]

    def recur(self, slot: int, mixer: Any, hidden_TD: torch.Tensor) -> torch.Tensor:
        """Runs a recurrent token mixer on each stretch by itself."""
        outputs = []
        for stretch, past, own_TD in zip(self._stretches, self.pasts, hidden_TD.split(self._sizes), strict=True):
            state = stretch.past[slot] if stretch.past else None
            output_TD, state = mix(mixer, own_TD, state if isinstance(state, State) else None)
            outputs.append(output_TD)
            if self._keeps:
                past.append(state)
        return torch.cat(outputs)


def _run_library_layer(
    layer: Any, hidden_TD: torch.Tensor, turns: Any, attend: Any, wanted_C: torch.Tensor | None
) -> torch.Tensor:
    output_TD: torch.Tensor = layer(hidden_TD[None], attention_mask=None, position_embeddings=turns, attend=attend)[0]
    return output_TD if wanted_C is None else output_TD[wanted_C]


def _run_recurrent_layer(
    layer: Any, hidden_TD: torch.Tensor, _turns: Any, recur: Any, wanted_C: torch.Tensor | None
) -> torch.Tensor:
    hidden_TD = hidden_TD + recur(layer.linear_attn, layer.input_layernorm(hidden_TD))
    hidden_TD = hidden_TD if wanted_C is None else hidden_TD[wanted_C]
    output_TD: torch.Tensor = hidden_TD + layer.mlp(layer.post_attention_layernorm(hidden_TD))
    return output_TD


def _run_all_layers(model: "LocalModel", inputs: Sequence[torch.Tensor], attend: Attend) -> torch.Tensor:
    inputs_LTD, *turns = inputs
    hidden_TD = inputs_LTD[0]
    for slot, layer in enumerate(model.language.layers):
        hidden_TD = _run_library_layer(layer, hidden_TD, tuple(turns), partial(attend, slot), None)
        if slot + 1 < len(inputs_LTD):
            hidden_TD = hidden_TD + inputs_LTD[slot + 1]
    normed_TD: torch.Tensor = model.language.norm(hidden_TD)
    return normed_TD


def _recording_for(
    model: "LocalModel", stretches: Sequence[Stretch], inputs: Sequence[torch.Tensor]
) -> Recording | None:
    """Returns the CUDA graphs for a short pass of decoding, which are recorded on first use.

    Each stretch must have a past, since joining it copies the new keys out of the graphs' memory. nf4 is left out,
    because padding would take it off its kernel for a single token.
    """
    size = next((each for each in SIZES if each >= sum(map(len, stretches))), None)
    is_decoding = torch.is_inference_mode_enabled() and all(each.past for each in stretches)
    if not size or not is_decoding or model.family.is_recurrent or model.precision == "nf4":
        return None
    if (shape := (len(inputs[0]), size)) not in model._recordings:
        model._recordings[shape] = Recording(partial(_run_all_layers, model), inputs, size)
    return model._recordings[shape]


def run(
    model: "LocalModel", stretches: Sequence[Stretch], layers: slice = slice(None), keeps: bool = False
) -> list[tuple[torch.Tensor, Past]]:
    """Returns each stretch's output at its wanted tokens, normed if the last layer ran, and its KV cache if `keeps`."""
    inputs_LTD = torch.cat([each.inputs_LTD for each in stretches], 1)
    turns = model.family.turns(inputs_LTD, torch.cat([each.places_AT for each in stretches], 1).to(model.device))
    wanted = [torch.arange(len(each)) if each.wanted_C is None else each.wanted_C.cpu() for each in stretches]
    starts = accumulate(map(len, stretches), initial=0)
    wanted_C = torch.cat([each + start for each, start in zip(wanted, starts, strict=False)]).to(model.device)
    is_rough = model.trains_roughly or model.attends_in_bfloat16
    this, hidden_TD = _Pass(stretches, inputs_LTD, keeps, is_rough), inputs_LTD[0]
    counts = [*map(len, wanted)]
    is_whole_on_cuda = inputs_LTD.is_cuda and layers == slice(None)
    if is_whole_on_cuda and (recording := _recording_for(model, stretches, inputs := [inputs_LTD, *turns])):
        return [*zip(recording(inputs, this.attend)[wanted_C].split(counts), this.pasts, strict=True)]
    turns = as_complex(turns) if model.lean_layers else turns
    every: Sequence[Any] = [*model.lean_layers] or [
        partial(_run_recurrent_layer if hasattr(each, "linear_attn") else _run_library_layer, each)
        for each in model.language.layers
    ]
    chosen = every[layers]
    is_long = len(hidden_TD) > LONG_PASS and not model.trains_roughly
    is_recomputed = (model.checkpoints or is_long) and torch.is_grad_enabled()
    for slot, layer in enumerate(chosen):
        only_C = wanted_C if layer is chosen[-1] and len(wanted_C) < len(hidden_TD) else None
        mixes = this.recur if getattr(layer, "func", None) is _run_recurrent_layer else this.attend
        arguments = hidden_TD, turns, partial(mixes, slot), only_C
        hidden_TD = checkpoint(layer, *arguments, use_reentrant=False) if is_recomputed else layer(*arguments)
        if slot + 1 < len(inputs_LTD):
            hidden_TD = hidden_TD + inputs_LTD[slot + 1]
        model.between_layers(hidden_TD)
    hidden_TD = model.language.norm(hidden_TD) if layers.stop is None else hidden_TD
    return [*zip(hidden_TD.split(counts), this.pasts, strict=True)]
