import pytest
import torch

from backseat_trainer.engine import whitening
from backseat_trainer.engine.whitening import GAIN, Whitener, whitened

CHANNELS, STRONG = 48, 4


@pytest.fixture(params=range(5))
def inputs(request, monkeypatch):
    """Inputs that share a large mean, and have a few strong directions."""
    monkeypatch.setattr(whitening, "DIRECTIONS", 2 * STRONG)
    torch.manual_seed(request.param)
    strong = torch.randn(600, STRONG - 1) @ torch.randn(STRONG - 1, CHANNELS) + 5 * torch.randn(CHANNELS)
    return strong + torch.randn(600, CHANNELS)


def trained(inputs, whitener=None, steps=5):
    """Returns a matrix that Adam has moved from 0 towards an output of 10 on these inputs."""
    weight = torch.nn.Parameter(torch.zeros(2, CHANNELS))
    adam = torch.optim.Adam([weight], 1e-3)
    for _ in range(steps):
        adam.zero_grad()
        (inputs @ weight.T - 10).square().mean().backward()
        with whitened([(weight, whitener)] if whitener else []):
            adam.step()
    return weight.detach()


def test_no_direction_stands_out_of_the_whitened_inputs(inputs):
    white = Whitener.of(inputs)(inputs)
    before, after = torch.linalg.svdvals(inputs), torch.linalg.svdvals(white)
    assert before[0] > 15 * before[STRONG] and after[0] < 1.2 * after[STRONG]
    assert float(white.norm() / inputs.norm()) == pytest.approx(GAIN, rel=1e-4)


def test_the_steps_are_adams_on_whitened_inputs(inputs):
    whiten = Whitener.of(inputs)
    found, expected = inputs @ trained(inputs[:3], whiten).T, whiten(inputs) @ trained(whiten(inputs[:3])).T
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_learning_one_input_changes_the_others_far_less(inputs):
    def spill(weight):
        outputs = (inputs @ weight.T).abs()
        return outputs[1:].mean() / outputs[0].mean()

    assert spill(trained(inputs[:1], Whitener.of(inputs))) < 0.3 < 0.7 < spill(trained(inputs[:1]))
