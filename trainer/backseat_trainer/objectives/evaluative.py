"""PPO's clipped loss: OpenClaw-RL's evaluative term, and the loss of OpenWebRL's GRPO."""

import torch

CLIP_BELOW, CLIP_ABOVE = 0.2, 0.28
MAX_LOG_RATIO = 20.0


def ratios(logprobs: torch.Tensor, old_logprobs: torch.Tensor) -> torch.Tensor:
    return (logprobs - old_logprobs).clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO).exp()


def clipped(ratios: torch.Tensor, advantages: torch.Tensor) -> torch.Tensor:
    """Returns PPO's clipped loss for each element: max(-A r, -A clip(r, 1 - 0.2, 1 + 0.28))."""
    return torch.maximum(-advantages * ratios, -advantages * ratios.clamp(1 - CLIP_BELOW, 1 + CLIP_ABOVE))


def evaluative_loss(logprobs_C: torch.Tensor, old_logprobs_C: torch.Tensor, advantages_C: torch.Tensor) -> torch.Tensor:
    """Averages the clipped loss over the positions where the grammar left a choice."""
    return clipped(ratios(logprobs_C, old_logprobs_C), advantages_C).mean()
