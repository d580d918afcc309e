"""Running out of memory, and giving it back."""

import ctypes
import platform
from typing import TYPE_CHECKING

import torch

from backseat_shared.errors import BackseatError

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel


def give_back_memory() -> None:
    """After loading or an update. glibc and torch's GPU allocator would otherwise keep what has been freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    if torch.accelerator.is_available():
        torch.accelerator.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception of its own for it."""
    said = ("out of memory", "can't allocate memory", "not enough memory")
    is_told = isinstance(error, RuntimeError) and any(each in str(error) for each in said)
    return is_told or isinstance(error, torch.OutOfMemoryError | MemoryError)


def out_of_memory_error(model: "LocalModel", doing: str, *, may_be_the_prompt: bool = True) -> BackseatError:
    changes = ["lower BACKSEAT_PROMPT_TOKENS or BACKSEAT_SCREENSHOTS"] * may_be_the_prompt
    changes += ["set BACKSEAT_PRECISION=nf4"] * (model.device.type == "cuda" and model.precision != "nf4")
    return BackseatError(
        f"The {model.device.type.upper()} ran out of memory while {doing}. "
        f"Close other programs, {''.join(f'{each}, ' for each in changes)}or choose a smaller model."
    )
