import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.model.constraint import masked_log_probs
from backseat_trainer.objectives.supervised import supervised_loss


def test_the_loss_is_a_mean_over_tokens_then_over_samples():
    # ((1 + 3) / 2 + 6) / 2 = 4. A mean over all three tokens would be 10 / 3.
    assert supervised_loss([torch.tensor([-1.0, -3.0]), torch.tensor([-6.0])]).item() == 4


@given(st.lists(st.lists(st.floats(-20, 0), min_size=1, max_size=5), min_size=1, max_size=5))
def test_every_sample_pulls_equally_whatever_its_length(samples):
    logprobs = [torch.tensor(sample, requires_grad=True) for sample in samples]
    supervised_loss(logprobs).backward()
    assert [each.grad.sum().item() for each in logprobs] == pytest.approx([-1 / len(samples)] * len(samples))


def test_probabilities_are_normalised_over_the_allowed_tokens_at_the_temperature():
    # At temperature 2, weights of 1 and 9 become 1 and 3.
    logits, allowed = torch.tensor([1.0, 9.0, 100.0]).log(), torch.tensor([True, True, False])
    assert masked_log_probs(logits, allowed, 2.0).exp().tolist() == pytest.approx([0.25, 0.75, 0])
    assert masked_log_probs(logits, allowed, 0.0).exp().tolist() == pytest.approx([0.1, 0.9, 0])
