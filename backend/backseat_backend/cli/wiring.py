"""What several commands put together: the model, the policy, the trainer's process, a clean shutdown."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout

from backseat_backend.cli.console import say
from backseat_backend.cli.interrupts import on_interrupt
from backseat_backend.policy.base import Policy
from backseat_backend.policy.footprint import has_torch, is_downloaded, require_torch
from backseat_backend.policy.local_first import LocalFirstPolicy
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import left_behind, serving_adapter
from backseat_shared.store.store import Store

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel

Result = TypeVar("Result")
AWAITED = {"trainer_niceness": 0, "train_on_battery": True}
"""The settings of a trainer that the user is waiting for."""


def load_model(settings: Settings, name: str | None = None) -> "LocalModel":
    require_torch()
    say(f"Loading {name or settings.local_model}. The first run downloads it.")
    from backseat_shared.model.load import LocalModel

    model = LocalModel.of(settings, name)
    say(f"It runs on the {model.device.type.upper()}, in {model.precision}.")
    return model


def make_policy(settings: Settings, store: Store) -> Policy:
    if settings.endpoint:
        from backseat_backend.policy.endpoint import EndpointPolicy

        say(f"Using {settings.model} at your endpoint. It will be sent the task's pages and screenshots.")
        return EndpointPolicy(settings)

    model = load_model(settings)
    from backseat_backend.policy.local import LocalPolicy

    if adapter := serving_adapter(store, model.revision):
        say(f"Adapter: {adapter.version}. A model this small rarely manages a real task alone: teach it each job once.")
    elif model.form.instructions:
        say("No adapter yet: the model acts as it came, until you teach it.")
    else:
        say("This model has no adapter yet, so it will act at random. Run `backseat warmstart` with it first.")
    if (earlier := left_behind(store, model.revision)) and earlier.lineage.base_model != model.name:
        say(
            f"Your adapter {earlier.version} is for another model, so the trainer learns your corrections again. "
            f"To go on with it instead, start with --model {earlier.lineage.base_model}."
        )
    return LocalPolicy(model, store, settings)


def with_local_first(policy: Policy, settings: Settings, store: Store, by_default: bool = False) -> Policy:
    """Puts the local model before an endpoint, if `BACKSEAT_LOCAL_FIRST` or the default says so. It downloads none."""

    def make_local() -> Policy | None:
        if not (has_torch() and is_downloaded(settings.local_model)):
            return None
        from backseat_backend.policy.local import LocalPolicy
        from backseat_shared.model.load import LocalModel

        return LocalPolicy(LocalModel.of(settings), store, settings.model_copy(update={"temperature": 0.0}))

    is_wanted = by_default if settings.local_first is None else settings.local_first
    return LocalFirstPolicy(policy, make_local) if settings.endpoint and is_wanted else policy


@contextlib.contextmanager
def trainer_process(settings: Settings, threads: int | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `backseat train` as a child with these settings. It ends when its stdin closes, so it cannot outlive us."""
    require_torch()
    variables = {f"BACKSEAT_{name.upper()}": str(value) for name, value in settings if value is not None}
    if threads:
        variables["OMP_NUM_THREADS"] = str(threads)
    command = [sys.executable, "-P", "-m", "backseat_backend.cli", "train", "--until-stdin-closes"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | variables, start_new_session=True) as child:
        yield child


def run_until_signalled(work: Coroutine[Any, Any, Result]) -> Result:
    """Runs the coroutine as `asyncio.run` does, but cancels it cleanly on SIGTERM as well as on Ctrl-C."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    earlier, is_interrupted = signal.getsignal(signal.SIGINT), False
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)

        def cancel() -> None:
            nonlocal is_interrupted
            is_interrupted = True
            loop.call_soon_threadsafe(task.cancel)

        on_interrupt(cancel)
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if is_interrupted:
                raise KeyboardInterrupt from None
            raise
        finally:
            if not is_interrupted:
                signal.signal(signal.SIGINT, earlier)


def _is_held(lock: FileLock) -> bool:
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True


@contextlib.contextmanager
def a_trainer(settings: Settings, threads: int) -> Iterator[Callable[[], None]]:
    """Yields a check that starts a trainer whenever none runs on the store, and raises if ours has died."""
    lock, ours = FileLock(settings.home / "trainer.lock"), list[subprocess.Popen[bytes]]()
    with contextlib.ExitStack() as stack:

        def check() -> None:
            if (ours and ours[0].poll() is None) or _is_held(lock):
                return
            if ours:
                raise BackseatError("The trainer has stopped. Its own message is above. Run this again to go on.")
            ours.append(stack.enter_context(trainer_process(settings.model_copy(update=AWAITED), threads)))

        check()
        yield check
