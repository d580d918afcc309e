"""Attention on a CPU by plain products, a block of tokens at a time.

In bfloat16 it takes a third of the fused kernel's time, where the CPU has instructions for that. In float32 it takes
three quarters, because that kernel computes most of the scores which a causal mask then hides.
"""

from functools import cache
from typing import Any

import torch
import transformers

UNMASKED = "bfloat16_products"
"""The library's name for this attention where every token sees all others, as in a vision tower."""
BLOCK = 128
"""So many tokens attend at a time in bfloat16. Their scores stay in the cache, and no later block's keys are read."""
_MOST_SEEN = 1024
"""With more keys the fused kernel is used, which neither holds a block's scores nor keeps them for the gradient."""


def _block_for(dtype: torch.dtype) -> int:
    return BLOCK * 2 // dtype.itemsize


@cache
def _future(heads: int, dtype: torch.dtype) -> torch.Tensor:
    """Returns the mask among the tokens of one block, with a row for each head that shares a key."""
    with torch.inference_mode(False):
        return torch.full((_block_for(dtype),) * 2, -torch.inf, dtype=dtype).triu_(1).repeat_interleave(heads, 0)


def gains_from_blocks(tokens: int, before: int) -> bool:
    """Tells whether blocks in float32 are faster than the fused kernel, for so many new tokens after so many others."""
    return max(before, _block_for(torch.float32)) < tokens <= _MOST_SEEN - before


def attend_in_blocks(
    queries_1HTd: torch.Tensor, keys_1GSd: torch.Tensor, values_1GSd: torch.Tensor, scale: float, is_causal: bool = True
) -> torch.Tensor:
    """Multiplies in the keys' dtype, and returns float32 by token and head. The queries are the last tokens'."""
    (_, heads, tokens, width), (_, groups, seen, _) = queries_1HTd.shape, keys_1GSd.shape
    sharing, keys_GdS, values_GSd = heads // groups, keys_1GSd[0].transpose(1, 2), values_1GSd[0]
    queries_GThd = (queries_1HTd[0] * scale).view(groups, sharing, tokens, width).transpose(1, 2)
    outputs, end, dtype = [], seen - tokens, keys_1GSd.dtype
    for block_GBhd in queries_GThd.split(_block_for(dtype), 1):
        size = block_GBhd.shape[1]
        end = end + size if is_causal else seen
        rows_GQd = block_GBhd.to(dtype, memory_format=torch.contiguous_format).flatten(1, 2)
        scores_GQS = torch.bmm(rows_GQd, keys_GdS[:, :, :end] if end < seen else keys_GdS)
        if is_causal and size > 1:  # a constant changes no gradient, so autograd need not copy the scores
            scores_GQS.detach()[:, :, -size:].add_(_future(sharing, dtype)[: size * sharing, :size])
        output_GQd = torch.bmm(scores_GQS.softmax(2), values_GSd[:, :end] if end < seen else values_GSd)
        outputs.append(output_GQd.view(groups, size, sharing, width).transpose(0, 1))
    return torch.cat(outputs).float().view(1, tokens, heads, width)


def _unmasked(_module: Any, *tensors: torch.Tensor, scaling: float, **_options: Any) -> tuple[torch.Tensor, None]:
    queries_1HTd, keys_1HTd, values_1HTd = tensors[:3]
    return attend_in_blocks(queries_1HTd, keys_1HTd.bfloat16(), values_1HTd.bfloat16(), scaling, False), None


transformers.AttentionInterface.register(UNMASKED, _unmasked)
