"""Keeps the encoder's outputs on disk, so that the heads can be trained again in minutes."""

import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from backseat_backend.matching.encoder import Encoded, Encoder, find_words

CHUNK = 500


class CachedEncoder:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._known: dict[Any, torch.Tensor] = {}
        for path in folder.glob("*.pt"):
            self._known |= torch.load(path, mmap=True)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder()

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        for chunk in self._missing(texts):
            self._keep({each.text: each.states for each in self._encoder.encode(chunk)})
        return [Encoded(text, find_words(text), self._known[text]) for text in texts]

    def compare(self, pairs: Sequence[tuple[str, str]]) -> torch.Tensor:
        for chunk in self._missing(pairs):
            self._keep(dict(zip(chunk, self._encoder.compare(chunk).half(), strict=True)))
        return torch.stack([self._known[pair] for pair in pairs]).float()

    def _missing(self, keys: Sequence[Any]) -> list[list[Any]]:
        missing = [key for key in dict.fromkeys(keys) if key not in self._known]
        return [missing[start : start + CHUNK] for start in range(0, len(missing), CHUNK)]

    def _keep(self, found: dict[Any, torch.Tensor]) -> None:
        self._known |= found
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        torch.save(found, partial)
        partial.rename(partial.with_suffix(".pt"))
