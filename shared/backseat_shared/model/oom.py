"""Running out of memory, and giving it back."""

import ctypes
import platform
from typing import TYPE_CHECKING

import torch

from backseat_shared.errors import BackseatError

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel


def give_back_memory() -> None:
    """Returns freed memory to the system, which glibc and torch's GPU allocator would otherwise keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    if torch.accelerator.is_available():
        torch.accelerator.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    """Recognises an out-of-memory error, mostly by its text: only CUDA has an exception class for it."""
    said = ("out of memory", "can't allocate memory", "not enough memory")
    is_told = isinstance(error, RuntimeError) and any(each in str(error) for each in said)
    return is_told or isinstance(error, torch.OutOfMemoryError | MemoryError)


def out_of_memory_error(model: "LocalModel", doing: str, *, may_be_the_prompt: bool = True) -> BackseatError:
    advice = "Close other programs, "
    if may_be_the_prompt:
        advice += "lower BACKSEAT_PROMPT_TOKENS or BACKSEAT_SCREENSHOTS, "
    if model.device.type == "cuda" and model.precision != "nf4":
        advice += "set BACKSEAT_PRECISION=nf4, "
    device = model.device.type.upper()
    return BackseatError(f"The {device} ran out of memory while {doing}. {advice}or choose a smaller model.")
