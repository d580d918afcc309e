"""`backseat gpu` tries the GPU. `up` runs that once in a process of its own, which a bad driver may then crash."""

import asyncio
import json
import subprocess
import sys

from backseat_backend.cli.console import say
from backseat_backend.policy.footprint import require_torch
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_shared.errors import BackseatError
from backseat_shared.files import read_if_there, write_atomically
from backseat_shared.protocol.api import Gpu
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store

VERDICT_FILE = "gpu-check"
_POLL_SECONDS = 2


def _verdict(name: str, has_passed: bool) -> bytes:
    """Another GPU, or another torch, is tried again."""
    import torch

    return f"{name}, torch {torch.__version__}: {'passed' if has_passed else 'failed'}\n".encode()


def gpu(settings: Settings, as_json: bool) -> int:
    require_torch()
    from backseat_backend.policy.gpu_check import check, find_gpu
    from backseat_shared.model.precision import why_not

    if (found := find_gpu()) is None:
        raise BackseatError(why_not("mps" if sys.platform == "darwin" else "cuda"))
    (device, name), store = found, Store(settings.home)
    say(f"Trying {name} against the CPU.")
    write_atomically(store.home / VERDICT_FILE, _verdict(name, has_passed=False))  # in case this process crashes
    fault = check(settings, store, device)
    write_atomically(store.home / VERDICT_FILE, _verdict(name, has_passed=not fault))
    if as_json:
        print(json.dumps({"device": device, "name": name, "passed": not fault, "fault": fault}))
    else:
        print(f"{name} will not do. {fault}" if fault else f"{name} passed. Choose it in the panel's Settings.")
    return int(bool(fault))


async def offer_gpu(policy: SwitchablePolicy, settings: Settings) -> None:
    """Waits until the local model is in use, and then lets the panel offer a GPU that has passed its check."""
    if policy.is_fixed or "device" in settings.model_fields_set:
        return
    while policy.remote or policy.for_one_task() is policy:
        await asyncio.sleep(_POLL_SECONDS)
    from backseat_backend.policy.gpu_check import find_gpu

    if (found := await asyncio.to_thread(find_gpu)) is None:
        return
    (device, name), path = found, settings.home / VERDICT_FILE
    if read_if_there(path) not in (_verdict(name, True), _verdict(name, False)):
        command = [sys.executable, "-P", "-m", "backseat_backend.cli", "gpu"]
        child = await asyncio.create_subprocess_exec(*command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        try:
            await child.wait()
        finally:
            if child.returncode is None:
                child.kill()
    if read_if_there(path) == _verdict(name, True):
        policy.gpu = Gpu.model_validate({"device": device, "name": name})
