"""Attention by plain bfloat16 products. A CPU with bfloat16 takes a third of the fused kernel's time for it."""

from functools import cache
from typing import Any

import torch
import transformers

UNMASKED = "bfloat16_products"
"""The library's name for this attention where every token sees all others, as in a vision tower."""
BLOCK = 128
"""So many tokens attend at a time. Their scores stay in the cache, and no later block's keys are read."""


@cache
def _future(heads: int) -> torch.Tensor:
    """Returns the mask among the tokens of one block, with a row for each head that shares a key."""
    with torch.inference_mode(False):
        return torch.full((BLOCK, BLOCK), -torch.inf, dtype=torch.bfloat16).triu_(1).repeat_interleave(heads, 0)


def attend_in_bfloat16(
    queries_1HTd: torch.Tensor, keys_1GSd: torch.Tensor, values_1GSd: torch.Tensor, scale: float, is_causal: bool = True
) -> torch.Tensor:
    """Returns the output in float32, by token and then by head. The queries are those of the last tokens."""
    (_, heads, tokens, width), (_, groups, seen, _) = queries_1HTd.shape, keys_1GSd.shape
    sharing, keys_GdS, values_GSd = heads // groups, keys_1GSd[0].transpose(1, 2), values_1GSd[0]
    queries_GThd = (queries_1HTd[0] * scale).view(groups, sharing, tokens, width).transpose(1, 2)
    outputs, end = [], seen - tokens
    for block_GBhd in queries_GThd.split(BLOCK, 1):
        size = block_GBhd.shape[1]
        end = end + size if is_causal else seen
        rows_GQd = block_GBhd.to(torch.bfloat16, memory_format=torch.contiguous_format).flatten(1, 2)
        scores_GQS = torch.bmm(rows_GQd, keys_GdS[:, :, :end] if end < seen else keys_GdS)
        if is_causal and size > 1:  # a constant changes no gradient, so autograd need not copy the scores
            scores_GQS.detach()[:, :, -size:].add_(_future(sharing)[: size * sharing, :size])
        output_GQd = torch.bmm(scores_GQS.softmax(2), values_GSd[:, :end] if end < seen else values_GSd)
        outputs.append(output_GQd.view(groups, size, sharing, width).transpose(0, 1))
    return torch.cat(outputs).float().view(1, tokens, heads, width)


def _unmasked(_module: Any, *tensors: torch.Tensor, scaling: float, **_options: Any) -> tuple[torch.Tensor, None]:
    queries_1HTd, keys_1HTd, values_1HTd = tensors[:3]
    return attend_in_bfloat16(queries_1HTd, keys_1HTd.bfloat16(), values_1HTd.bfloat16(), scaling, False), None


transformers.AttentionInterface.register(UNMASKED, _unmasked)
