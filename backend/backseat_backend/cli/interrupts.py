"""Ctrl-C. The first asks for a clean end, and a second puts a limit on the wait for it."""

import os
import signal
import threading
from collections.abc import Callable

_PATIENCE_SECONDS = 3
_INTERRUPTED = 130


def _quit_now() -> None:
    os.write(2, b"Quit without tidying up. What was stored is whole.\n")
    os._exit(_INTERRUPTED)  # our browser and our trainer end when their pipes close


def _hurry(*_: object) -> None:
    """An exception raised here would land in the middle of the tidying, and break it off with a traceback."""
    timer = threading.Timer(_PATIENCE_SECONDS, _quit_now)
    timer.daemon = True
    timer.start()


def on_interrupt(begin_ending: Callable[[], object]) -> None:
    """Calls this at the first Ctrl-C. After a second, the process ends within a few seconds."""

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, _hurry)
        begin_ending()

    signal.signal(signal.SIGINT, handle)


def raise_interrupt() -> None:
    raise KeyboardInterrupt
