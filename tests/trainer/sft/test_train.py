from random import Random

import pytest
import safetensors.torch
import torch

from backseat_backend.envs.demonstrations import collect
from backseat_backend.envs.forms.tasks import DRILLS
from backseat_shared.errors import BackseatError
from backseat_shared.model.load import WEIGHTS_FILE
from backseat_shared.settings import Settings
from backseat_trainer.sft import train as sft_train
from backseat_trainer.sft.train import warm_start


@pytest.mark.slow
async def test_demonstrations_collected_in_the_browser_train_an_adapter_and_both_steps_resume(
    model, store, monkeypatch
):
    monkeypatch.setattr(sft_train, "CHECKPOINT_STEPS", 1)
    monkeypatch.setattr(sft_train, "BATCH", 2)
    for episodes in (1, 2):
        await collect(store, episodes, Settings().chromium, lambda done: None, {"click-button": 1, "list": 1})
    assert [(each.source, each.status, each.reward) for each in store.episodes()] == [
        ("click-button/0", "done", 1),
        ("list/0", "done", 1),
    ]

    def train(stop_at=None):
        steps = []

        def report(step, _steps, _loss):
            steps.append(step)
            if step == stop_at:
                raise KeyboardInterrupt

        return safetensors.torch.load(warm_start(model, store, 512, 1, report)[WEIGHTS_FILE]), steps

    whole, steps = train()
    with pytest.raises(KeyboardInterrupt):
        train(stop_at=1)
    resumed, remaining = train()
    assert (steps, remaining) == ([1, 2], [2])
    torch.testing.assert_close(resumed, whole)
    assert all(tensor.any() for name, tensor in whole.items() if "lora_B" in name)

    monkeypatch.setattr(sft_train, "HINTS_PER_TURN", 1)
    hinted = safetensors.torch.load(sft_train.teach_hints(model, store, 512, lambda *_: None)[WEIGHTS_FILE])
    assert 0 < max((hinted[name] - whole[name]).abs().max() for name in whole) < 0.01


def test_nothing_to_train_on_is_an_error(model, store):
    with pytest.raises(BackseatError, match="No demonstration succeeded"):
        warm_start(model, store, 512, 1, print)


async def test_a_demonstrators_slip_is_in_the_history_of_its_recovery_and_is_never_trained_on(store):
    seed = next(n for n in range(99) if DRILLS["journey"](Random(f"journey/{n}")).slips == [0])
    await collect(store, 2, Settings().chromium, lambda done: None, {"journey": 1, "identify-shape": 1}, seed)
    journey, shape = store.episodes()
    assert (journey.reward, shape.reward) == (1, 1)
    recovery, *_ = samples = sft_train.demonstration_samples(store)
    assert [call.name for call in recovery.calls] == ["go_back"]
    assert recovery.context.history[0].calls not in [each.calls for each in samples]
    page = store.turns(shape.id)[0].observation
    buttons = ["Rectangle", "Circle", "Triangle", "Letter", "Number"]
    assert (
        page.text.split() == [each.name for each in page.elements] == buttons
    )  # nothing but the screenshot tells the figure
