"""A prefix cache: keeps the KV caches of recent prompts, so that a like one is prefilled only where it differs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import torch

from backseat_shared.model.cache import BoundedCache
from backseat_shared.model.decoder import Past, cropped, length_of

MOST_BYTES = {"cpu": 96 << 20, "cuda": 2 << 30, "mps": 1 << 30}

TokenKeys = tuple[Hashable, ...]
"""A key for each token: its id, or for a picture's tokens that picture's digest."""


def shared_length(one: Sequence[Hashable], other: Sequence[Hashable]) -> int:
    differing = (index for index, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differing, min(len(one), len(other)))


@dataclass(frozen=True)
class Prefill:
    past: Past
    hidden_TD: torch.Tensor | None = None
    """The output for these tokens, where it is needed again."""

    def __len__(self) -> int:
        return length_of(self.past)


class PrefixCache:
    """KV caches by prefix, for one set of weights: the frozen layers, or all the layers under one adapter."""

    def __init__(self, device: str = "cpu") -> None:
        self._kept = BoundedCache[TokenKeys, Prefill](MOST_BYTES[device])

    def longest(self, marks: TokenKeys) -> Prefill:
        """Returns the prefill of the longest cached prefix of `marks`."""
        lengths = {each: shared_length(each, marks) for each in self._kept.keys()}  # noqa: SIM118 - it is no dict
        best = max(lengths, key=lengths.__getitem__, default=())
        if not (length := lengths.get(best)) or (found := self._kept.get(best)) is None:
            return Prefill([])
        past = cropped(found.past, length)
        return Prefill(past, found.hidden_TD[:length] if past and found.hidden_TD is not None else None)

    def add(self, marks: TokenKeys, prefill: Prefill, replaces_like: bool = False) -> None:
        """With `replaces_like` it drops what is half the same, so that one page's many tasks evict no other page."""
        if not prefill.past:
            return
        for each in [*self._kept.keys()]:
            if shared_length(each, marks) >= len(each) / (2 if replaces_like else 1):
                self._kept.drop(each)
        tensors = [each for pair in prefill.past for each in pair[:2]]
        if prefill.hidden_TD is not None:
            tensors.append(prefill.hidden_TD)
        self._kept.put(marks, prefill, sum(each.untyped_storage().nbytes() for each in tensors))

    def clear(self) -> bool:
        """Empties the cache, and tells whether it held anything."""
        held = self._kept.bytes > 0
        self._kept.clear()
        return held
