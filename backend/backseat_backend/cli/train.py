"""`backseat train`."""

import contextlib
import os
import sys
import threading
import time

import psutil
from filelock import FileLock, Timeout

from backseat_backend.cli.console import say
from backseat_backend.cli.pupils import Pupils
from backseat_backend.data.folders import inner_store
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store

POLL_SECONDS = 1.0


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # safe at any moment, because publishing is atomic


def is_on_battery() -> bool:
    battery = psutil.sensors_battery() if hasattr(psutil, "sensors_battery") else None
    return battery is not None and battery.power_plugged is False  # None where it cannot be told


def wait_for_mains() -> None:
    if is_on_battery():
        say("Trainer: paused on battery. Lessons work meanwhile. BACKSEAT_TRAIN_ON_BATTERY=true trains all the same.")
        while is_on_battery():
            time.sleep(POLL_SECONDS)
        say("Trainer: plugged in, and going on.")


def _train(settings: Settings, once: bool, only_the_browser: bool = False) -> None:
    store = Store(settings.home)
    try:
        # A practice that looks for a trainer holds this for a moment.
        lock = FileLock(store.home / "trainer.lock").acquire(timeout=POLL_SECONDS)
    except Timeout as error:
        raise BackseatError(f"A trainer is already running on {store.home}.") from error
    practice: Store | None = None

    def has_batch() -> bool:
        nonlocal practice
        practice = practice or inner_store(store, PRACTICE_FOLDER)
        return practice is not None and bool(practice.groups.batches())

    def pause() -> None:
        if not once and not settings.train_on_battery:
            wait_for_mains()
        store.activity.give_way()

    with lock, contextlib.suppress(KeyboardInterrupt):
        say("Trainer: looking for corrections.")
        pupils = Pupils(store, settings, pause, only_the_browser)

        def practise() -> bool:
            return has_batch() and practice is not None and pupils.of_the_browser().practise(practice)

        if once and not pupils.enrol() and not has_batch():
            return say("Trainer: there is nothing to learn.")
        while True:
            pause()
            if not (pupils.teach(at_once=once) or practise()):  # the user's own turns come first
                if once:
                    break
                time.sleep(POLL_SECONDS)
    return None


def _train_on_ranks(settings: Settings, once: bool) -> None:
    from backseat_shared.model.load import LocalModel
    from backseat_shared.model.precision import device_of
    from backseat_trainer.engine.distributed import Ranks
    from backseat_trainer.engine.optimiser import backward

    ranks = Ranks(device_of(settings.device))
    if ranks.is_first:
        say(f"Trainer: sharing each step out on {os.environ['WORLD_SIZE']} ranks.")
        with ranks.leading():
            _train(settings, once, only_the_browser=True)  # the other ranks hold its model alone
    else:
        ranks.follow(LocalModel.of(settings), backward)


def train(settings: Settings, once: bool, until_stdin_closes: bool) -> None:
    if until_stdin_closes:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(settings.trainer_niceness)  # the user is waiting for the agent, not for us
    is_launched = int(os.environ.get("WORLD_SIZE") or 1) > 1 and not until_stdin_closes
    (_train_on_ranks if is_launched else _train)(settings, once)
