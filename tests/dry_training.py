"""Training with no model: it records which samples each gradient step would take, and at what learning rate."""

from types import SimpleNamespace

import torch

from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.prompt.context import Context, build_prompt
from backseat_trainer.data.examples import Example
from backseat_trainer.data.replay import shipped_rehearsal
from backseat_trainer.data.samples import Sample
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.online import repair, train_pairs
from backseat_trainer.sft import train as sft_train
from page_states import choice_page, element, observation

SAMPLES = shipped_rehearsal()
NO_MODEL = SimpleNamespace(
    revision="r",
    foundation=None,
    trainable=lambda part: [torch.nn.Parameter(torch.zeros(1))],
    use=lambda weights: None,
    read_adapter=lambda folder: None,
    weights=dict,
    adapter_files=dict,
)


def as_text(sample):
    return build_prompt(sample.context, 10**6, len).text, format_reply(sample.calls), sample.open_ended


class AsText:
    """Stands in for the `Preparer`."""

    def __init__(self, *_):
        pass

    def usable(self, samples):
        return [*map(as_text, samples)]


def corrections():
    """Returns a choice, a tick, a copied value, another button, another choice, and a fixed value."""
    boxes = [element(name, "checkbox") for name in ("Gift wrap", "Receipt", "Newsletter")]
    note = element("Note", "textbox", states=["editable"])
    form = observation(*boxes, note, element("Send"), element("Save draft"), text="Invoice: AB-4471")
    cases = [
        ("Order a coffee", choice_page("Small", "Medium", "Large"), 'click("Large")', 'click("Small")'),
        ("Buy the lamp", form, 'click("Gift wrap")\nclick("Send")', 'click("Send")'),
        ("Pay this invoice", form, 'write("Note", "AB-4471")\nclick("Send")', 'click("Send")'),
        ('Write "see you" to Ana', form, 'write("Note", "see you")\nclick("Save draft")', 'click("Send")'),
        ("Book a seat", choice_page("Aisle", "Window"), 'click("Window")', 'click("Aisle")'),
        ("Send the parcel", form, 'write("Note", "ring twice")\nclick("Send")', 'click("Send")'),
    ]
    contexts = [(Context(task, [], page, None), parse_reply(right), wrong) for task, page, right, wrong in cases]
    return [Example("", each, Sample(each, right), wrong=[parse_reply(wrong)]) for each, right, wrong in contexts]


def record_steps(monkeypatch):
    steps = []

    def step(_optimiser, batch, learning_rate, replayed=()):
        steps.append(([*batch], round(learning_rate, 12), [*replayed]))
        return 0.0

    monkeypatch.setattr(Optimiser, "step", step)
    for module in (train_pairs, repair):  # nothing is ever learned, so their rounds all run
        monkeypatch.setattr(module, "score", lambda model, sample: torch.tensor([-1.0]))
    monkeypatch.setattr(sft_train, "Preparer", AsText)
    monkeypatch.setattr(
        sft_train, "demonstration_samples", lambda *_: [each for each in SAMPLES if not each.context.hints]
    )
    return steps
