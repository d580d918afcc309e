"""Tells whether two sentences, with letters in the place of their values, ask for the same thing."""

import torch
from torch import nn

from backseat_backend.matching.encoder import PAIR_LAYERS, WIDTH

FEATURES = len(PAIR_LAYERS) * 4 * WIDTH


def pair_features(forwards: torch.Tensor, backwards: torch.Tensor) -> torch.Tensor:
    """Combines `Encoder.compare`'s output for both orders into features that are the same if the two are swapped."""
    gaps = [(each[:, :, 1:2] - each[:, :, 2:]).abs() for each in (forwards, backwards)]
    return torch.cat([forwards + backwards, gaps[0] + gaps[1]], dim=2).flatten(1)


class PairClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(FEATURES, 1)

    def forward(self, forwards: torch.Tensor, backwards: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.linear(pair_features(forwards, backwards))[:, 0]
        return logits
