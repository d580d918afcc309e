"""Messages, logs and progress bars. They go to stderr, which leaves stdout to results."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

LOG_EVERY_SECONDS = 15

# No markup: much of what is printed comes from pages and models.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Replaces with spaces the control characters by which a page could drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)


def say(text: str = "", style: str | None = None) -> None:
    console.print(printable(text), style=style)


class _SayHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


def show_logs() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_SayHandler()])
    for package in ("backseat_backend", "backseat_trainer"):
        logging.getLogger(package).setLevel(logging.INFO)


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[int, int, str], None]]:
    """Yields `report(done, total, note)`: a bar on a terminal, and a line now and then in a log."""
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        bar, logged = bars.add_task(label, total=None), 0.0

        def report(done: int, total: int, note: str) -> None:
            nonlocal logged
            bars.update(bar, completed=done, total=total, description=f"{label} {note}")
            if not console.is_terminal and (done == total or time.monotonic() - logged > LOG_EVERY_SECONDS):
                logged = time.monotonic()
                say(f"{label} {done}/{total} {note}")

        yield report
