"""Replays a short pass from CUDA graphs. Launched one by one, its kernels leave a GPU idle most of the time.

The graphs are piecewise: each runs from one layer's attention to the next. Attention itself stays outside them, so one
recording serves any KV caches and any packing of stretches.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

SIZES = (16, 64)
"""A pass is padded to one of these numbers of tokens. Up to the last, reading the weights takes most of its time."""

Attend = Callable[[int, torch.Tensor, torch.Tensor, torch.Tensor, float], torch.Tensor]
"""Takes a layer's number, its queries, keys and values by head and token, and a scale. Returns by token and head."""
Forward = Callable[[Sequence[torch.Tensor], Attend], torch.Tensor]
"""Its inputs have the tokens on their second axis, and its output on its first."""


@dataclass(frozen=True)
class _Gap:
    """The attention between two graphs: where the first leaves its arguments, and where the second reads its result."""

    heads_1HTd: tuple[torch.Tensor, torch.Tensor, torch.Tensor]
    scale: float
    output_1THd: torch.Tensor


def _no_attention(_slot: int, queries_1HTd: torch.Tensor, *_others: object) -> torch.Tensor:
    return torch.zeros_like(queries_1HTd.transpose(1, 2), memory_format=torch.contiguous_format)


class Recording:
    """Use it in inference mode. It reads the weights where they lie, so it follows an adapter that changes in place."""

    def __init__(self, forward: Forward, like: Sequence[torch.Tensor], size: int) -> None:
        self._inputs = [each.new_zeros(len(each), size, each.shape[2]) for each in like]
        self._graphs: list[torch.cuda.CUDAGraph] = []
        self._gaps: list[_Gap] = []
        self._pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            forward(self._inputs, _no_attention)  # cuBLAS sets itself up on first use, which cannot be captured
            try:
                self._begin_graph()
                self._output_TD = forward(self._inputs, self._leave_gap)
            finally:
                if torch.cuda.is_current_stream_capturing():
                    self._graphs[-1].capture_end()
        torch.cuda.current_stream().wait_stream(stream)

    def _begin_graph(self) -> None:
        self._graphs.append(torch.cuda.CUDAGraph())
        self._graphs[-1].capture_begin(self._pool, capture_error_mode="thread_local")  # other models go on meanwhile

    def _leave_gap(
        self, slot: int, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float
    ) -> torch.Tensor:
        self._graphs[-1].capture_end()
        self._gaps.append(_Gap((queries, keys, values), scale, _no_attention(slot, queries)))
        self._begin_graph()
        return self._gaps[-1].output_1THd

    def __call__(self, inputs: Sequence[torch.Tensor], attend: Attend) -> torch.Tensor:
        """The next call overwrites the result, and what `attend` was given."""
        tokens = inputs[0].shape[1]
        for own, given in zip(self._inputs, inputs, strict=True):
            own[:, :tokens] = given
        for slot, (graph, gap) in enumerate(zip(self._graphs, self._gaps, strict=False)):
            graph.replay()
            queries, keys, values = (each[:, :, :tokens] for each in gap.heads_1HTd)
            gap.output_1THd[:, :tokens] = attend(slot, queries, keys, values, gap.scale)
        self._graphs[-1].replay()
        return self._output_TD[:tokens]
