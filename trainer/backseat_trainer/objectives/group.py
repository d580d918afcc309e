"""The advantage of OpenWebRL's GRPO: how an episode did beside the others of its group."""

import torch

EPSILON = 1e-6


def group_advantages(rewards_G: torch.Tensor) -> torch.Tensor:
    """Returns (R - mean) / (std + 1e-6), with the sample standard deviation.

    It normalises over episodes. Over turns, a long episode would drag the mean towards its own reward.
    """
    return (rewards_G - rewards_G.mean()) / (rewards_G.std() + EPSILON)
