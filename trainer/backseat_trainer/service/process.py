"""The trainer process's main loop. The user's own turns come first, and then batches of practice."""

import logging
import time
from collections.abc import Callable

from backseat_shared.files import lock_or_refuse
from backseat_shared.settings import Settings
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store, inner_store
from backseat_trainer.service.agents import AgentTrainers

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0


def run_trainer(settings: Settings, once: bool, wait: Callable[[], None], only_the_browser: bool = False) -> None:
    """Trains forever, or with `once` until nothing is left. `wait` is called before each sample, and may block."""
    store, practice = Store(settings.home), None

    def pause() -> None:
        wait()
        store.activity.give_way()

    def pending_practice() -> Store | None:
        nonlocal practice
        practice = practice or inner_store(store, PRACTICE_FOLDER)
        return practice if practice and practice.groups.batches() else None

    # A practice that looks for a trainer holds the lock for a moment.
    with lock_or_refuse(store.home / "trainer.lock", f"A trainer is already running on {store.home}.", POLL_SECONDS):
        log.info("Trainer: looking for corrections.")
        agents = AgentTrainers(store, settings, pause, only_the_browser)
        if once and not agents.enrol() and not pending_practice():
            return log.info("Trainer: there is nothing to learn.")
        idle_polls = 0
        while True:
            pause()
            if agents.teach(at_once=once) or ((todo := pending_practice()) and agents.of_the_browser().practise(todo)):
                idle_polls = 0
                continue
            if once:
                return None
            if (idle_polls := idle_polls + 1) * POLL_SECONDS >= settings.trainer_idle_seconds:
                agents.unload()
            time.sleep(POLL_SECONDS)
