"""`backseat train`."""

import contextlib
import os
import sys
import threading
import time

from filelock import FileLock, Timeout

from backseat_backend.cli.console import say
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store

POLL_SECONDS = 1.0


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # safe at any moment, because publishing is atomic


def _has_anything(store: Store) -> bool:
    merits, outcomes = store.signals.weighed()
    return bool(merits or outcomes or store.shown_turn_ids())


def train(settings: Settings, once: bool, until_stdin_closes: bool) -> None:
    if until_stdin_closes:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(settings.trainer_niceness)  # the user is waiting for the agent, not for us
    store = Store(settings.home)
    try:
        lock = FileLock(store.home / "trainer.lock").acquire(timeout=0)
    except Timeout as error:
        raise BackseatError(f"A trainer is already running on {store.home}.") from error

    with lock, contextlib.suppress(KeyboardInterrupt):
        say("Trainer: looking for corrections.")
        while not _has_anything(store):  # the model's memory is not taken until there is work
            if once:
                return say("Trainer: there is nothing to learn.")
            time.sleep(POLL_SECONDS)

        from backseat_shared.model.load import LocalModel
        from backseat_trainer.loop import Trainer
        from backseat_trainer.objectives.hybrid import Method

        model = LocalModel(settings.local_model, settings.device)
        method = Method(settings.weight_evaluative, settings.weight_directive, settings.weight_shown)
        trainer = Trainer(model, store, settings.prompt_tokens, settings.screenshots, method)
        while once and trainer.update():
            pass
        while not once:
            store.activity.give_way()
            stamp, agenda = store.stamp(), trainer.agenda()
            while store.stamp() == stamp and not agenda.is_due():
                time.sleep(POLL_SECONDS)
            if agenda.is_due():
                trainer.update()
            else:
                time.sleep(POLL_SECONDS)
    return None
