"""Handles Ctrl-C. The first asks for a clean end, and a second puts a limit on the wait for it."""

import os
import signal
import threading
from collections.abc import Callable

_PATIENCE_SECONDS = 3
_INTERRUPTED = 130


def _quit_now() -> None:
    os.write(2, b"Quit without tidying up. What was stored is whole.\n")
    os._exit(_INTERRUPTED)  # our browser and our trainer end when their pipes close


def _quit_soon(*_: object) -> None:
    """Starts a timer that ends the process. An exception raised here would break off the cleanup with a traceback."""
    timer = threading.Timer(_PATIENCE_SECONDS, _quit_now)
    timer.daemon = True
    timer.start()


def on_interrupt(begin_ending: Callable[[], object]) -> None:
    """Calls `begin_ending` at the first Ctrl-C. After a second, the process ends within a few seconds."""

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, _quit_soon)
        begin_ending()

    signal.signal(signal.SIGINT, handle)


def raise_interrupt() -> None:
    raise KeyboardInterrupt
