"""A Llama layer in a third of the operations. Once its products are in int8, the rest is most of its time.

Projections that read the same input are one product. The channels of a query or key are so ordered that turning them
is one complex multiplication. Any other architecture runs the library's own layer.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.nn.functional import linear, silu

from backseat_shared.model.int8 import side_dtype_for

MakeLinear = Callable[[torch.Tensor], Callable[[torch.Tensor], torch.Tensor]]
"""Builds a linear layer from a weight matrix."""


def fits(layer: Any) -> bool:
    if not hasattr(layer, "self_attn"):
        return False
    config = layer.self_attn.config
    is_plain = config.model_type == "llama" and config.hidden_act == "silu"
    return bool(is_plain and not config.attention_bias and not config.mlp_bias)


def _base(projection: Any) -> Any:
    return getattr(projection, "base_layer", projection)


class _Norm:
    """The library's RMS norm, in five operations."""

    def __init__(self, norm: Any) -> None:
        self._weight_D = norm.weight.detach().float() * len(norm.weight) ** 0.5
        self._least = torch.tensor(norm.variance_epsilon * len(norm.weight)).sqrt()

    def __call__(self, hidden_TD: torch.Tensor) -> torch.Tensor:
        length_T1 = torch.linalg.vector_norm(hidden_TD, dim=1, keepdim=True).hypot(self._least)
        normed_TD: torch.Tensor = (hidden_TD * length_T1.reciprocal()).mul_(self._weight_D)
        return normed_TD


class _Gated(torch.autograd.Function):
    """SwiGLU on a gate and its values side by side. Autograd's own gradient would copy both halves twice."""

    @staticmethod
    def forward(ctx: Any, both_T2F: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(both_T2F)
        return _gated(both_T2F)

    @staticmethod
    def backward(ctx: Any, gradient_TF: torch.Tensor) -> torch.Tensor:
        (both_T2F,) = ctx.saved_tensors
        (gate_TF, up_TF), gradient_T2F = both_T2F.chunk(2, 1), torch.empty_like(both_T2F)
        to_gate_TF, to_up_TF = gradient_T2F.chunk(2, 1)
        torch.ops.aten.silu_backward(gradient_TF, gate_TF, grad_input=to_gate_TF).mul_(up_TF)
        torch.ops.aten.silu(gate_TF, out=to_up_TF).mul_(gradient_TF)
        return gradient_T2F


def _gated(both_T2F: torch.Tensor) -> torch.Tensor:
    gate_TF, up_TF = both_T2F.chunk(2, 1)
    return silu(gate_TF).mul_(up_TF)


class _Projection:
    """Frozen projections fused into one, with their LoRA adapters if any. It empties the originals' weights."""

    def __init__(
        self, parts: Sequence[Any], make: MakeLinear, lora_dtype: torch.dtype, order_N: torch.Tensor | None = None
    ) -> None:
        weight_NK = torch.cat([_base(each).weight.detach() for each in parts])
        self._frozen = make(weight_NK if order_N is None else weight_NK[order_N])
        adapted = [each for each in parts if _base(each) is not each]
        self._inlet: Any = adapted[0].lora_dropout.default if adapted else None
        """It drops nothing. As in PEFT's own layer, a hook on it sees the adapters' input."""
        self._downs = [each.lora_A.default.weight for each in adapted]
        self._ups = [each.lora_B.default.weight for each in adapted]
        self._scale = adapted[0].scaling["default"] if adapted else 0.0
        self._lora_dtype, self._order_N = lora_dtype, order_N
        for each in parts:
            _base(each).weight.data = torch.empty(0)

    def __call__(self, rows_TK: torch.Tensor) -> torch.Tensor:
        product_TN = self._frozen(rows_TK)
        if not self._downs:
            return product_TN
        self._inlet(rows_TK)
        down_RK, up_NR = self._downs[0], self._ups[0]
        if len(self._downs) > 1:
            down_RK, up_NR = torch.cat(self._downs), torch.block_diag(*self._ups)
        up_NR = up_NR if self._order_N is None else up_NR.index_select(0, self._order_N)
        dtype = side_dtype_for(rows_TK, self._lora_dtype)
        low_TR = linear(rows_TK.to(dtype), down_RK.to(dtype)) * self._scale
        return product_TN.add_(linear(low_TR, up_NR.to(dtype)).float())


class FusedLayer:
    """A fused Llama layer, with float32 activations on the CPU. The library's layer that it is made from is used up."""

    def __init__(self, layer: Any, make: MakeLinear, lora_dtype: torch.dtype = torch.float32) -> None:
        attention, mlp, config = layer.self_attn, layer.mlp, layer.self_attn.config
        self._norms = _Norm(layer.input_layernorm), _Norm(layer.post_attention_layernorm)
        self._width, self._scale = attention.head_dim, attention.scaling
        self._heads = [config.num_attention_heads, config.num_key_value_heads]
        order_Hd = torch.arange((sum(self._heads) + self._heads[1]) * self._width).view(-1, self._width)
        turned_Hd = order_Hd[: sum(self._heads)].unflatten(1, (2, -1)).transpose(1, 2).flatten(1)
        order_N = torch.cat([turned_Hd, order_Hd[sum(self._heads) :]]).flatten()
        fused = partial(_Projection, make=make, lora_dtype=lora_dtype)
        self._qkv = fused([attention.q_proj, attention.k_proj, attention.v_proj], order_N=order_N)
        self._gate_up = fused([mlp.gate_proj, mlp.up_proj])
        self._out, self._down = fused([attention.o_proj]), fused([mlp.down_proj])

    def __call__(
        self, hidden_TD: torch.Tensor, turns_T1P: torch.Tensor, attend: Any, wanted_C: torch.Tensor | None
    ) -> torch.Tensor:
        """Runs the layer. A token that is not in `wanted_C` gives its key and value, and skips the rest."""
        heads_THd = self._qkv(self._norms[0](hidden_TD)).unflatten(1, (-1, self._width))
        pairs_THP = torch.view_as_complex(heads_THd[:, : sum(self._heads)].unflatten(2, (-1, 2)))
        queries, keys = torch.view_as_real(pairs_THP * turns_T1P).flatten(2).split(self._heads, 1)
        parts = (each.transpose(0, 1)[None] for each in (queries, keys, heads_THd[:, sum(self._heads) :]))
        attended_TD = attend(*parts, self._scale).reshape(len(hidden_TD), -1)
        if wanted_C is not None:
            hidden_TD, attended_TD = hidden_TD[wanted_C], attended_TD[wanted_C]
        hidden_TD = self._out(attended_TD).add_(hidden_TD)
        both_T2F = self._gate_up(self._norms[1](hidden_TD))
        gated_TF = _Gated.apply(both_T2F) if both_T2F.requires_grad else _gated(both_T2F)  # type: ignore[no-untyped-call]
        return self._down(gated_TF).add_(hidden_TD)


def as_complex(turns: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
    """Turns the library's RoPE cosines and sines, which repeat halfway along a head, into complex numbers."""
    cosines_TP, sines_TP = (each[0].chunk(2, 1)[0] for each in turns)
    return torch.complex(cosines_TP, sines_TP)[:, None]
