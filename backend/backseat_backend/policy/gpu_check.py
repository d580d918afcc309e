"""A short self-check of a GPU: the local model must give the same log-probabilities there as on the CPU."""

from dataclasses import dataclass

import torch

from backseat_backend.policy.switchable import trial_page
from backseat_shared.model.constraint import spell_calls
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import chosen_in, distribution, prepare_shown
from backseat_shared.protocol.calls import Click
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import serving_adapter
from backseat_shared.store.store import Store

TOP_TOKENS = 4
MOST_GAP = 0.5
"""In nats, on average over the likeliest tokens. On a CPU, bfloat16 gives 0.02 and int8 0.11."""


@dataclass(frozen=True)
class Reading:
    logprobs_CV: torch.Tensor
    can_train: bool
    """Its gradient is finite, and not zero."""


def find_gpu() -> tuple[str, str] | None:
    """Returns the device and the name of the GPU that this build of torch can use."""
    if torch.cuda.is_available():
        return "cuda", torch.cuda.get_device_name()
    return ("mps", "Apple GPU") if torch.backends.mps.is_available() else None


def read_trial_page(model: LocalModel) -> Reading:
    page, weights = trial_page(), model.trainable()
    encoded = encode(model, page, Settings().prompt_tokens)
    reply = spell_calls(model, encoded, [Click(target=page.observation.elements[0].name)], page.observation)
    logprobs_CV = distribution(model, prepared := prepare_shown(model, encoded, reply))
    gradients = torch.autograd.grad(chosen_in(logprobs_CV, prepared).sum(), weights, allow_unused=True)
    size = sum(float(each.float().abs().sum()) for each in gradients if each is not None)
    return Reading(logprobs_CV.detach().float().cpu(), 0 < size < float("inf"))


def gap_between(reference: Reading, other: Reading) -> float:
    """Returns the mean difference of log-probabilities over the reference's likeliest tokens. It may be NaN."""
    top = reference.logprobs_CV.topk(TOP_TOKENS)
    differences = top.values - other.logprobs_CV.gather(1, top.indices)
    return float(differences[top.values.isfinite()].abs().mean())


def fault_of(reference: Reading, other: Reading) -> str:
    """Says what is wrong with the other reading. It is empty if nothing is."""
    if not (gap := gap_between(reference, other)) <= MOST_GAP:
        return f"Its log-probabilities differ from the CPU's by {gap:.2f}, and the limit is {MOST_GAP}."
    return "" if other.can_train else "Its gradients are zero or not finite."


def check(settings: Settings, store: Store, device: str) -> str:
    """Loads the model on the CPU and then on the device, and returns the device's fault."""

    def read_on(where: str, precision: str) -> Reading:
        model = LocalModel.of(settings.model_copy(update={"device": where, "precision": precision}))
        adapter = serving_adapter(store, model.revision)
        model.use(model.read_adapter(adapter.folder if adapter else None))
        return read_trial_page(model)

    reference = read_on("cpu", "float32")
    try:
        return fault_of(reference, read_on(device, settings.precision))
    except (RuntimeError, NotImplementedError) as error:
        return f"It failed: {str(error).strip().splitlines()[0][:300]}"
