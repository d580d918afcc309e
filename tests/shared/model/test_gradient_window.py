"""The pages model's truncated backpropagation."""

from dataclasses import replace

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import chosen_in, distributions, with_pasts
from backseat_shared.settings import PAGES_MODEL
from backseat_shared.store.adapters import PAGES_STARTER_FOLDER
from backseat_trainer.augment.perturb import with_task
from backseat_trainer.data.replay import HELD_OUT_FILE, shipped_rehearsal
from backseat_trainer.data.samples import Preparer


def test_the_window_keeps_the_loss_and_nearly_the_gradient_and_reads_each_page_once(monkeypatch):
    model, read = LocalModel(PAGES_MODEL), []
    model.use(model.read_adapter(PAGES_STARTER_FOLDER))
    first, *_ = (each for each in shipped_rehearsal(HELD_OUT_FILE, model.revision) if len(each.calls) > 2)
    wordy = with_task(first, f"{'Well, now. ' * 25}{first.context.task}")
    batch = Preparer(model, 512).usable([replace(first, calls=first.calls[1:]), first, wordy])
    monkeypatch.setattr(model, "between_layers", lambda hidden: read.append((len(hidden), hidden.requires_grad)))

    def step(samples):
        read.clear()
        losses = torch.stack(
            [chosen_in(*pair).sum() for pair in zip(distributions(model, samples), samples, strict=True)]
        )
        return losses, torch.cat([each.flatten() for each in torch.autograd.grad(losses.sum(), model.trainable())])

    losses, gradient = step(batch)
    (before, has_gradient), (within, _) = read[0], read[len(read) // 2]
    assert not has_gradient and before < len(batch[2].hidden_TD)
    torch.testing.assert_close(step(with_pasts(model, batch)), (losses, gradient))
    assert all(has_gradient for _, has_gradient in read)

    model.gradient_window = None
    exact_losses, exact = step(batch)
    assert within < read[0][0]
    torch.testing.assert_close(losses, exact_losses, atol=2e-3, rtol=0)
    assert 0.9 < torch.cosine_similarity(gradient, exact, 0) < 0.9999
