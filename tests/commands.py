"""Runs commands in this process. As a script, it runs them on a small disk that it mounts in its own namespace."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from backseat_backend.cli import doctor
from backseat_backend.cli.main import main
from backseat_shared.store.store import Store
from support import environment, observation, store_episode

SERVE = "serve --port 0 --endpoint http://127.0.0.1:1/v1 --model unused"


def call(home, command):
    """Returns the exit code and all that was printed. A traceback is an exception here."""
    printed, handlers = io.StringIO(), {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    with (
        patch.dict(os.environ, environment(home, BACKSEAT_PORT="0"), clear=True),
        patch.dict(doctor.CHECKS, browser=lambda _: "Not looked for.", model=lambda _: "Not looked for."),
        patch("sys.argv", ["backseat", *command.split()]),
        patch("backseat_backend.cli.main.show_logs"),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        try:
            main()
        except SystemExit as ending:
            return ending.code, printed.getvalue()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    return 0, printed.getvalue()


def _on_a_small_disk(disk, commands):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", disk], check=True)
    store, results = Store(disk / "home"), {}
    store_episode(store, "Order tea", observation(), ("shown", 'click("Tea")'))
    store.engine.dispose()
    subprocess.run(["mount", "-o", "remount,ro,bind", disk], check=True)
    results["read-only"] = {each: call(store.home, each) for each in commands}
    subprocess.run(["mount", "-o", "remount,rw,bind", disk], check=True)
    with contextlib.suppress(OSError):
        (disk / "filling").write_bytes(bytes(2**23))
    results["full"] = {each: call(store.home, each) for each in commands}
    os.truncate(disk / "filling", (disk / "filling").stat().st_size - 100_000)
    results["nearly full"] = {SERVE: call(store.home, SERVE)}
    (disk / "filling").unlink()
    results["freed"] = [episode.task for episode in Store(store.home).episodes()]
    return results


if __name__ == "__main__":
    print(json.dumps(_on_a_small_disk(Path(sys.argv[1]), sys.argv[2:])))
