"""OpenClaw-RL's directive term: top-K on-policy distillation from the same model, reading the prompt with a hint.

    S_t   = the K likeliest tokens of the old policy at position t
    k*    = the hint whose teacher's own top K overlap most with S_t, summed over t
    A_v   = softmax over S_t of log old(v), times clip(log teacher_k*(v) - log old(v), -C, C)
    L     = mean over t of the sum over v in S_t of clipped(new(v) / old(v), A_v)

Log-probabilities are normalised over all that the grammar allows, and are -inf for the rest. Normalised within S_t,
they would let the student drain S_t of its mass unpunished.
"""

from dataclasses import dataclass

import torch

from backseat_trainer.objectives.evaluative import clipped, ratios

TOP_K = 4
DIFFERENCE_CLIP = 1.0


@dataclass(frozen=True)
class Direction:
    """The part of the loss that does not depend on the new policy. A token that the grammar forbids has advantage 0."""

    tokens_CK: torch.Tensor
    old_logprobs_CK: torch.Tensor
    advantages_CK: torch.Tensor


def overlaps(old_CV: torch.Tensor, teachers_HCV: torch.Tensor, k: int = TOP_K) -> torch.Tensor:
    """Counts, for each hint, the old policy's top-K tokens that are in its teacher's top K too, over all positions."""
    student, teachers = old_CV.topk(k), teachers_HCV.topk(k)
    same_HCKK = student.indices[None, :, :, None] == teachers.indices[:, :, None, :]
    return (same_HCKK.any(-1) & student.values.isfinite()).sum((1, 2))


def select_hint(old_CV: torch.Tensor, teachers_HCV: torch.Tensor, k: int = TOP_K) -> int:
    """Returns k*, the index of the hint with the most overlap. In a tie the earlier hint wins."""
    return int(overlaps(old_CV, teachers_HCV, k).argmax())


@torch.no_grad()
def direction(
    old_CV: torch.Tensor, teacher_CV: torch.Tensor, k: int = TOP_K, clip: float = DIFFERENCE_CLIP
) -> Direction:
    """Returns S_t and A_v: the old policy's top K tokens, and how far the teacher would move each."""
    old_CK, tokens_CK = old_CV.topk(k)
    allowed_CK = old_CK.isfinite()
    differences_CK = (teacher_CV.gather(-1, tokens_CK) - old_CK).where(allowed_CK, 0).clamp(-clip, clip)
    return Direction(tokens_CK, old_CK, old_CK.softmax(-1) * differences_CK)


def directive_loss(logprobs_CV: torch.Tensor, towards: Direction) -> torch.Tensor:
    """Returns L, the clipped loss over each position's top K tokens."""
    allowed_CK = towards.old_logprobs_CK.isfinite()
    new_CK = logprobs_CV.gather(-1, towards.tokens_CK).where(allowed_CK, 0)
    return clipped(ratios(new_CK, towards.old_logprobs_CK.where(allowed_CK, 0)), towards.advantages_CK).sum(-1).mean()
