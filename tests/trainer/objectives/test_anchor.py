import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backseat_trainer.objectives.anchor import TOP_K, anchor_loss, anchor_of


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_the_kl_term_is_zero_at_the_starter_and_a_lower_bound_that_is_exact_for_few_tokens(seed, allowed):
    old, new = torch.randn(2, 3, 30, generator=torch.Generator().manual_seed(seed), dtype=torch.float64) * 2
    mask = torch.arange(30) >= allowed
    old_CV, new_CV = (each.masked_fill(mask, -torch.inf).log_softmax(-1) for each in (old, new.requires_grad_()))
    whole = (old_CV.exp() * (old_CV - new_CV))[:, :allowed].sum(-1).mean().item()
    loss = anchor_loss(new_CV, anchor_of(old_CV))
    assert anchor_loss(old_CV, anchor_of(old_CV)).item() == pytest.approx(0, abs=1e-9)
    assert 0 < loss.item() <= whole + 1e-4 and (allowed > TOP_K or loss.item() == pytest.approx(whole))
    assert torch.autograd.grad(loss, new)[0].isfinite().all()
