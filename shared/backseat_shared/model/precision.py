"""Chooses the device and the precision of the frozen weights, and converts them. The adapter is always float32."""

import contextlib
import hashlib
import math
import os
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import PositiveFloat, TypeAdapter, ValidationError

from backseat_shared.errors import BackseatError
from backseat_shared.files import replace_file
from backseat_shared.model.fused_llama import FusedLayer, fits
from backseat_shared.model.int8 import Int8Linear

WORTH_IT = 1.3
"""A lower precision is chosen only if it is this many times faster than float32."""
MOST_ERROR = 0.05
MEASURING_SECONDS = 0.4
_TIMES = TypeAdapter(dict[str, PositiveFloat])


def why_not(device: str) -> str:
    """Says why a device cannot be used."""
    if device == "cuda" and not torch.backends.cuda.is_built():
        return "This torch is built for the CPU, so it has no cuda device. `scripts/setup --run --torch gpu` gets one."
    return f"This machine has no {device} device."


def device_of(setting: str) -> str:
    """Resolves the device setting. `auto` leaves MPS out, because nothing here has been run on it."""
    device = setting
    if setting == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if not torch.get_device_module(device).is_available():
        raise BackseatError(f"{why_not(device)} To go on without, set BACKSEAT_DEVICE=cpu.")
    return device


class Bfloat16Linear(torch.nn.Module):
    """A frozen linear layer that multiplies in bfloat16 and returns float32. On a CPU only the products gain."""

    def __init__(self, weight_NK: torch.Tensor, bias_N: torch.Tensor | None) -> None:
        super().__init__()
        self._weight_NK = weight_NK.detach().bfloat16()
        self._bias_N = None if bias_N is None else bias_N.detach().bfloat16()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(inputs.bfloat16(), self._weight_NK, self._bias_N).float()


class _WidenedLinear(torch.nn.Module):
    """Keeps bfloat16 weights, and multiplies in float32, by as many of them at a time as fit the processor's cache."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._parts, self._bias_N = linear.weight.detach().split(max(2**20 // linear.in_features, 1)), linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        wide = inputs.float()
        product = torch.cat([wide @ each.float().T for each in self._parts], -1)
        return (product if self._bias_N is None else product + self._bias_N).to(inputs.dtype)


def _time_once(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@torch.no_grad()
def _measure_cpu() -> dict[str, float]:
    """The precisions take turns, and each one's fastest run counts, so that other programs cannot tip the choice."""
    threads, generator = torch.get_num_threads(), torch.Generator().manual_seed(0)
    rows, weight = torch.randn(128, 960, generator=generator), torch.randn(2560, 960, generator=generator)
    right, layers = rows @ weight.T, {"float32": partial(torch.matmul, rows, weight.T)}
    torch.set_num_threads(1)
    try:
        for name, kind in (("bfloat16", Bfloat16Linear), ("int8", Int8Linear)):
            with contextlib.suppress(AttributeError, RuntimeError):  # this build of torch lacks the kernel
                if ((layer := kind(weight, None))(rows) - right).norm() < MOST_ERROR * right.norm():
                    layers[name] = partial(layer, rows)
        times, began = dict.fromkeys(layers, math.inf), time.thread_time()
        while time.thread_time() - began < MEASURING_SECONDS:
            times = {name: min(times[name], _time_once(work)) for name, work in layers.items()}
    finally:
        torch.set_num_threads(threads)
    return times


def _measurement_file() -> Path:
    """Another processor or another torch has a file of its own."""
    machine = [torch.__version__, sorted(torch.cpu.get_capabilities().items()), os.environ.get("ONEDNN_MAX_CPU_ISA")]
    name = f"cpu-{hashlib.sha256(repr(machine).encode()).hexdigest()[:16]}.json"
    return user_cache_path("backseat", appauthor=False) / name


@cache
def cpu_seconds() -> dict[str, float]:
    """Times one typical matrix product in each precision that works on this CPU, the most exact first.

    It is measured once and remembered, so the backend and the trainer choose alike, on every start.
    """
    path, times = _measurement_file(), None
    with contextlib.suppress(OSError):  # a cache that cannot be written
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            with contextlib.suppress(FileNotFoundError, ValidationError):
                times = _TIMES.validate_json(path.read_bytes())
            if not times or "float32" not in times:
                replace_file(path, _TIMES.dump_json(times := _measure_cpu()))
    return times or _measure_cpu()


def precision_of(setting: str, device: torch.device, bears_int8: bool) -> str:
    if setting == "int8" and (device.type != "cpu" or "int8" not in cpu_seconds()):
        raise BackseatError("int8 needs a CPU for which torch has oneDNN. Unset BACKSEAT_PRECISION.")
    if setting == "nf4" and device.type != "cuda":
        raise BackseatError("nf4 needs a CUDA device. Unset BACKSEAT_PRECISION.")
    if setting != "auto":
        return setting
    if device.type != "cpu":
        has_it = device.type == "mps" or torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if has_it else "float32"
    times = cpu_seconds()
    worth_it = [name for name, seconds in times.items() if seconds * WORTH_IT < times["float32"]]
    return min((each for each in worth_it if bears_int8 or each != "int8"), key=times.__getitem__, default="float32")


def multiplies_in_bfloat16(precision: str, device: torch.device) -> bool:
    """Tells whether the CPU is faster in bfloat16, and the chosen precision rounds at least as much."""
    if device.type != "cpu" or precision == "float32":
        return False
    return cpu_seconds().get("bfloat16", math.inf) * WORTH_IT < cpu_seconds()["float32"]


def _nf4(linear: torch.nn.Linear) -> torch.nn.Module:
    try:
        from bitsandbytes.nn import Linear4bit, Params4bit
    except ImportError as error:
        raise BackseatError("nf4 needs an extra: pip install 'backseat[nf4]'") from error
    with torch.device("meta"):
        layer: Any = Linear4bit(linear.in_features, linear.out_features, False, torch.bfloat16, quant_type="nf4")
    layer.weight, layer.bias = Params4bit(linear.weight.data, quant_type="nf4", module=layer), linear.bias
    return layer  # type: ignore[no-any-return]


def _replace_linears(part: Any, make: Callable[[Any], torch.nn.Module]) -> None:
    for name in [name for name, each in part.named_modules() if type(each) is torch.nn.Linear and "lora_" not in name]:
        part.set_submodule(name, make(part.get_submodule(name)))


def _widen_if_faster(network: torch.nn.Module) -> None:
    """A CPU without instructions for bfloat16 takes six times as long in it. The network's memory stays the same."""
    if not multiplies_in_bfloat16("bfloat16", torch.device("cpu")):
        _replace_linears(network, _WidenedLinear)


def _side_dtype(precision: str) -> torch.dtype:
    """Returns the dtype of the small products beside the frozen ones. In float32 they take a third as long as those."""
    return torch.bfloat16 if multiplies_in_bfloat16(precision, torch.device("cpu")) else torch.float32


def _cpu_linear(precision: str, weight: torch.Tensor, bias: Any = None, mixes: bool = False) -> torch.nn.Module:
    if precision == "int8":
        return Int8Linear(weight, bias, mixes, _side_dtype(precision))
    return Bfloat16Linear(weight, bias)


def convert(network: Any, language: Any, vision: Any, precision: str, device: torch.device) -> list[FusedLayer]:
    """Converts the frozen weights, and moves them to the device. Returns any layers to run in place of its own."""
    lean = []
    if precision == "nf4":
        _replace_linears(language.layers, _nf4)
    elif device.type == "cpu" and precision != "float32":
        if all(map(fits, language.layers)):
            make = partial(_cpu_linear, precision, mixes=True)
            lean = [FusedLayer(each, make, _side_dtype(precision)) for each in language.layers]
        for part in [vision] if lean else [vision, language.layers]:
            _replace_linears(part, lambda linear: _cpu_linear(precision, linear.weight, linear.bias))
        for each in vision.modules():  # its tanh approximation is the slower, and differs far less than rounding does
            if hasattr(each, "activation_fn") and "gelu" in vision.config.hidden_act:
                each.activation_fn = torch.nn.GELU()
    dtype = torch.float32 if device.type == "cpu" or precision == "float32" else torch.bfloat16
    # One weight left in the checkpoint's memory map would keep all of it resident, though most have been replaced.
    copies = device.type == "cpu" and precision != "float32"
    for weight in network.parameters():  # not the buffers: positions need their precision
        if not weight.requires_grad:
            weight.data = weight.data.to(dtype, copy=copies)
    network.to(device)
    return lean
