"""`backseat train`: starts the trainer, on one process or on several ranks."""

import contextlib
import os
import threading
import time
from typing import BinaryIO

from backseat_backend.chores import is_on_battery as is_on_battery
from backseat_backend.cli.console import say
from backseat_backend.cli.stdin import take_stdin
from backseat_backend.policy.footprint import require_torch
from backseat_shared.settings import Settings
from backseat_trainer.service.process import POLL_SECONDS, run_trainer


def _exit_with_parent(stdin: BinaryIO) -> None:
    stdin.read(1)
    os._exit(0)  # safe at any moment, because publishing is atomic


def wait_for_mains() -> None:
    if is_on_battery():
        say("Trainer: paused on battery. Lessons work meanwhile. BACKSEAT_TRAIN_ON_BATTERY=true trains all the same.")
        while is_on_battery():
            time.sleep(POLL_SECONDS)
        say("Trainer: plugged in, and going on.")


def _train(settings: Settings, once: bool, only_the_browser: bool = False) -> None:
    wait = (lambda: None) if once or settings.train_on_battery else wait_for_mains
    with contextlib.suppress(KeyboardInterrupt):
        run_trainer(settings, once, wait, only_the_browser)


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
    require_torch()
    if until_stdin_closes:
        threading.Thread(target=_exit_with_parent, args=[take_stdin()], daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(settings.trainer_niceness)  # the user is waiting for the agent, not for us
    if int(os.environ.get("WORLD_SIZE") or 1) > 1 and not until_stdin_closes:
        _train_on_ranks(settings, once)
    else:
        _train(settings, once)
