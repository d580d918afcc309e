"""A frozen linear layer in 8-bit integers, on the CPU.

Each output channel has a scale of its own, and so has each token, so a token's result does not depend on which others
share its pass. Gradients go straight through the rounding.
"""

import warnings
from functools import cache
from typing import Any, ClassVar

import torch

MIXED = 64
"""The size of the Hadamard blocks, which spread out the language layers' few outlier channels."""
MIDDLE = 128
FEW_TOKENS = 24
MOST_FOR_FBGEMM = 64
"""Without VNNI, oneDNN packs the weights anew for each product. For one token that takes three times FBGEMM's time."""


def side_dtype_for(rows_TK: torch.Tensor, preferred: torch.dtype) -> torch.dtype:
    """For a few tokens, starting a bfloat16 product takes longer than all of a float32 one."""
    return preferred if rows_TK.shape[0] > FEW_TOKENS else torch.float32


def _multiply(rows_TK: torch.Tensor, packed: torch.Tensor, scales_N: torch.Tensor) -> torch.Tensor:
    product_TN: torch.Tensor = torch.ops.onednn.qlinear_pointwise.default(
        rows_TK, 1 / 127, MIDDLE, packed, scales_N, _no_offset(), None, 1.0, 0, torch.float32, "none", [], ""
    )
    return product_TN


@cache
def _no_offset() -> torch.Tensor:
    return torch.zeros(1, dtype=torch.long)


def _pack(weight_NK: torch.Tensor) -> torch.Tensor:
    packed: torch.Tensor = torch.ops.onednn.qlinear_prepack(weight_NK.to(torch.int8).contiguous(), None)
    return packed


@cache
def _largest_weight() -> int:
    """Returns the largest quantised weight. Without VNNI, pairs of products are added in 16 bits, so it is only 63."""
    rows, weight = torch.full((64, 64), 255, dtype=torch.uint8), torch.full((64, 64), 127)
    return 127 if _multiply(rows, _pack(weight), torch.ones(64)).round().eq(64 * 127).all() else 63


def _row_scales(rows_TK: torch.Tensor) -> torch.Tensor:
    if len(rows_TK) <= FEW_TOKENS:
        return rows_TK.abs().amax(1, keepdim=True).clamp_min_(1e-30)
    return rows_TK.amin(1, keepdim=True).neg_().maximum(rows_TK.amax(1, keepdim=True)).clamp_min_(1e-30)  # no copy


def _pack_for_fbgemm(weight_NK: torch.Tensor, scales_N: torch.Tensor) -> Any:
    with warnings.catch_warnings(action="ignore"):  # torch has deprecated its quantised tensors
        offsets_N = torch.zeros(len(scales_N), dtype=torch.long)
        whole_NK = torch._make_per_channel_quantized_tensor(weight_NK.contiguous(), scales_N.double(), offsets_N, 0)
    return torch.ops.quantized.linear_prepack(whole_NK, None)


def _multiply_by_fbgemm(rows_TK: torch.Tensor, packed: Any) -> torch.Tensor:
    """Rounds the rows as `_quantise` does, and multiplies them."""
    most_T1 = _row_scales(rows_TK)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    product_TN: torch.Tensor = multiply(rows_TK / most_T1, 1 / 127, MIDDLE, packed).mul_(most_T1)
    return product_TN


@cache
def _needs_fbgemm() -> bool:
    if _largest_weight() == 127:
        return False
    try:
        packed = _pack_for_fbgemm(torch.ones(1, 64, dtype=torch.int8), torch.ones(1))
        return _multiply_by_fbgemm(torch.ones(1, 64), packed).round().item() == 64
    except (AttributeError, RuntimeError):  # this build of torch lacks it
        return False


@cache
def _hadamard(dtype: torch.dtype = torch.float32) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < MIXED:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix.div(MIXED**0.5).to(dtype)


def _mix(rows_TK: torch.Tensor, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Applies the Hadamard transform. It is its own inverse, so mixing inputs and weights keeps their product."""
    dtype = side_dtype_for(rows_TK, dtype)
    return (rows_TK.to(dtype).reshape(-1, MIXED) @ _hadamard(dtype)).view(rows_TK.shape).float()


@cache
def _rounder(width: int) -> torch.Tensor:
    """From 2**23 up a float has no fraction, so adding this rounds, and leaves the result in the lowest byte."""
    return torch.full((width,), 2.0**23 + MIDDLE)


def _quantise(rows_TK: torch.Tensor, in_place: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the rows in bytes, and what 127 stands for in each."""
    most_T1, scratch_TK = _row_scales(rows_TK), rows_TK if in_place else None
    rounded_TK = torch.addcdiv(_rounder(rows_TK.shape[1]), rows_TK, most_T1, value=127, out=scratch_TK)
    return rounded_TK.view(torch.int32).to(torch.uint8), most_T1


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows_TK: torch.Tensor, layer: "Int8Linear") -> torch.Tensor:
        ctx.layer = layer
        return layer.product(rows_TK)

    @staticmethod
    def backward(ctx: Any, gradient_TN: torch.Tensor) -> tuple[torch.Tensor, None]:
        return ctx.layer.gradient(gradient_TN), None


class Int8Linear(torch.nn.Module):
    """A frozen int8 linear layer. Its tensors are no parameters, since a packed one can be neither copied nor moved."""

    keeps_second_copy: ClassVar[bool] = True
    """Whether the weights may be packed for FBGEMM too. A trainer makes too few short passes to repay the memory."""

    def __init__(
        self,
        weight_NK: torch.Tensor,
        bias_N: torch.Tensor | None,
        mixes: bool = False,
        side_dtype: torch.dtype = torch.float32,
    ) -> None:
        """`side_dtype` is that of the products which mix the inputs."""
        super().__init__()
        self._side_dtype = side_dtype
        self._mixes = mixes and weight_NK.shape[1] % MIXED == 0
        weight_NK = _mix(weight_NK.detach().float()) if self._mixes else weight_NK.detach().float()
        self._scales_N = weight_NK.abs().amax(1).clamp(min=1e-30) / _largest_weight()
        self._packed = _pack((weight_NK / self._scales_N[:, None]).round())
        self._bias_N = None if bias_N is None else bias_N.detach().float().clone()
        self._transposed: torch.Tensor | None = None
        self._for_fbgemm: Any = None

    def product(self, rows_TK: torch.Tensor) -> torch.Tensor:
        rows_TK = _mix(rows_TK, self._side_dtype) if self._mixes else rows_TK
        if rows_TK.shape[0] <= MOST_FOR_FBGEMM and self.keeps_second_copy and _needs_fbgemm():
            if self._for_fbgemm is None:
                self._for_fbgemm = _pack_for_fbgemm(self._packed.to_dense().T, self._scales_N)
            product_TN = _multiply_by_fbgemm(rows_TK, self._for_fbgemm)
        else:
            whole_TK, most_T1 = _quantise(rows_TK, in_place=self._mixes)
            product_TN = _multiply(whole_TK, self._packed, self._scales_N).mul_(most_T1)
        return product_TN if self._bias_N is None else product_TN.add_(self._bias_N)

    def gradient(self, gradient_TN: torch.Tensor) -> torch.Tensor:
        if self._transposed is None:
            self._transposed = _pack(self._packed.to_dense())
        whole_TN, most_T1 = _quantise(gradient_TN * self._scales_N, in_place=True)
        gradient_TK = _multiply(whole_TN, self._transposed, torch.ones(self._packed.shape[0])).mul_(most_T1)
        return _mix(gradient_TK, self._side_dtype) if self._mixes else gradient_TK

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if inputs.dim() > 2:
            return self.forward(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])  # type: ignore[no-any-return]
        return _Product.apply(inputs, self) if inputs.requires_grad else self.product(inputs)  # type: ignore[no-untyped-call]
