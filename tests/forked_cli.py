"""Runs a command in a process of its own, forked from one that has made the slow imports already."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
_FORKS.set_forkserver_preload(
    [f"backseat_backend.cli.{name}" for name in ("main", "evaluate", "practice", "routines", "run", "warmstart")]
)


def _main(arguments, environment, outputs):
    from backseat_backend.cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["backseat", *arguments]
    main()


def run_forked(arguments, environment, seconds):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _FORKS.Process(target=_main, args=([*map(str, arguments)], environment, outputs))
        process.start()
        process.join(seconds)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, seconds)
        return subprocess.CompletedProcess(arguments, process.exitcode, *(each.read_text() for each in outputs))
