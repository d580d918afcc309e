"""The supervised (SFT) loss, for demonstrations and for actions that the user showed."""

from collections.abc import Sequence

import torch


def supervised_loss(logprobs_per_sample: Sequence[torch.Tensor]) -> torch.Tensor:
    """L = mean over samples of (mean over t of -log pi(y_t)).

    t runs over the reply positions where the grammar leaves a choice. A mean over all tokens at once would
    let one long `write` outweigh a correction that is a single choice.
    """
    return -torch.stack([logprobs_C.mean() for logprobs_C in logprobs_per_sample]).mean()
