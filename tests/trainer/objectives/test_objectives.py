"""Each loss against numbers worked out on paper."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backseat_trainer.objectives.credit import advantage, first_difference, outcome_advantages
from backseat_trainer.objectives.directive import direction, directive_loss, overlaps, select_hint
from backseat_trainer.objectives.evaluative import evaluative_loss, ratios
from backseat_trainer.objectives.hybrid import Method, Terms, hybrid_loss


def logs(*rows):
    return torch.tensor(rows, dtype=torch.float64).log()


@pytest.mark.parametrize(
    ("new", "reward", "loss", "learns"),
    [
        (0.55, 1, -1.1, True),
        (0.75, 1, -1.28, False),  # a ratio of 1.5 earns no more than one of 1.28
        (0.25, 1, -0.5, True),  # but falling is never free
        (0.45, -1, 0.9, True),
        (0.25, -1, 0.8, False),
        (0.75, -1, 1.5, True),
    ],
)
def test_the_evaluative_loss_is_clipped_only_where_it_would_gain(new, reward, loss, learns):
    logprobs = logs(new).requires_grad_()
    found = evaluative_loss(logprobs, logs(0.5), torch.tensor([reward]))
    found.backward()
    assert (found.item(), logprobs.grad.item() != 0) == (pytest.approx(loss), learns)


def test_the_evaluative_loss_is_a_mean_over_tokens_and_spares_those_before_the_blame():
    # (0 + 0.9 + 1.2) / 3
    loss = evaluative_loss(logs(0.1, 0.45, 0.6), logs(0.5, 0.5, 0.5), torch.tensor([0, -1, -1]))
    assert loss.item() == pytest.approx(0.7)


def test_a_log_ratio_is_clamped_before_it_can_overflow():
    assert ratios(torch.tensor([0.0]), torch.tensor([-500.0])).item() == pytest.approx(math.exp(20))


OLD, TEACHER = logs([0.6, 0.2, 0.15, 0.05]), logs([0.1, 0.3, 0.1, 0.5])


def test_the_directive_advantage_is_the_clipped_difference_weighted_within_the_top_k():
    # w = (0.75, 0.25); d = (ln 1/6 clipped to -1, ln 1.5)
    towards = direction(OLD, TEACHER, k=2)
    assert towards.tokens_CK.tolist() == [[0, 1]]
    assert towards.advantages_CK[0].tolist() == pytest.approx([-0.75, 0.25 * 0.405465])
    unclipped = direction(OLD, TEACHER, k=2, clip=math.inf)
    assert unclipped.advantages_CK[0, 0].item() == pytest.approx(0.75 * -1.791759)


def test_the_directive_loss_sums_the_clipped_terms_of_the_top_k():
    # Ratios 0.5 and 1.1: 0.75 * 0.8 - 0.101366 * 1.1
    loss = directive_loss(logs([0.3, 0.22, 0.15, 0.33]), direction(OLD, TEACHER, k=2))
    assert loss.item() == pytest.approx(0.488497, abs=1e-6)


def test_draining_the_top_k_of_its_mass_is_punished():
    towards = direction(OLD, logs([0.7, 0.25, 0.03, 0.02]), k=2)
    assert directive_loss(logs([0.3, 0.1, 0.3, 0.3]), towards) > directive_loss(OLD, towards)


def test_the_hint_whose_teacher_overlaps_most_over_all_positions_is_selected():
    old = logs([0.5, 0.3, 0.1, 0.1], [0.1, 0.1, 0.3, 0.5])
    far = logs([0.1, 0.1, 0.3, 0.5], [0.1, 0.1, 0.3, 0.5])  # 0 + 2
    near = logs([0.5, 0.1, 0.3, 0.1], [0.1, 0.1, 0.5, 0.3])  # 1 + 2
    assert overlaps(old, torch.stack([far, near]), k=2).tolist() == [2, 3]
    assert select_hint(old, torch.stack([far, near]), k=2) == 1


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_with_any_grammar_the_directive_loss_is_finite_and_a_teacher_that_agrees_teaches_nothing(seed, allowed):
    generator = torch.Generator().manual_seed(seed)
    logits, other = (8 * torch.randn(3, 6, generator=generator) for _ in range(2))
    forbidden = torch.arange(6) >= allowed

    def masked(each):
        return each.masked_fill(forbidden, -torch.inf).log_softmax(-1)

    old = masked(logits)
    for teacher, moves in ((masked(other), True), (old, False)):
        student = logits.clone().requires_grad_()
        towards = direction(old, teacher)
        directive_loss(masked(student), towards).backward()
        assert student.grad.isfinite().all() and not student.grad[:, forbidden].any()
        assert towards.advantages_CK.abs().sum(-1).max() <= 1 + 1e-6
        assert bool(towards.advantages_CK.any()) == moves


def test_the_hybrid_weights_each_term_and_takes_the_mean_over_samples():
    both = Terms(evaluative=torch.tensor(1.0), directive=torch.tensor(-0.5))
    samples = [both, Terms(shown=torch.tensor(2.0))]
    assert hybrid_loss(samples, Method()).item() == 1.25
    assert hybrid_loss(samples, Method(evaluative=0, directive=2, shown=0.25)).item() == -0.25


def test_an_outcome_is_measured_against_the_running_mean_of_its_own_kind():
    # The mean of "a" goes 0.5, 0.6, 0.68.
    assert outcome_advantages([("a", 1), ("a", 1), ("b", 0), ("a", 0)]) == pytest.approx([0.5, 0.4, -0.5, -0.68])


@pytest.mark.parametrize(
    ("reward", "surprise", "objected", "expected"),
    [
        (1, 0.4, False, 1.4),
        (None, -0.5, False, -0.5),
        (-1, 0.4, True, -1),
        (-1, -0.5, True, -1.5),
        (None, None, False, 0),
    ],
)
def test_the_outcome_is_credited_to_each_turn_but_a_corrected_one_never_gains(reward, surprise, objected, expected):
    assert advantage(reward, surprise, objected) == expected


def test_blame_begins_at_the_first_token_that_differs():
    assert [first_difference([1, 2, 3], right) for right in ([1, 5, 3], [9], [1, 2], [1, 2, 3])] == [1, 0, 2, 3]
