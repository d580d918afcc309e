"""Times a new user's way from nothing to a taught task that has run again. See docs/figures.md.

It installs the last commit as whoever runs it, with the Python that is first on PATH.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from scripts import bootstrap
from scripts.benchmarks import choose_parts
from scripts.benchmarks.figure import Figure, at_least, at_most

PARTS = ("clone", "without-torch", "wheel", "git")
MOST_SECONDS, MOST_GB = 300, 1.44


def _run(folder: Path, *command: str | Path) -> str:
    """Runs a command as a user would: outside the checkout, with a new data folder, and keeping compiled modules."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "BACKSEAT_HOME"))}
    environment = own | {"BACKSEAT_HOME": str(folder / "home")}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def _from_a_clone(folder: Path, has_torch: bool) -> tuple[Path, Path]:
    _run(folder, "git", "clone", "--quiet", bootstrap.ROOT, clone := folder / "backseat")
    if not has_torch:
        _run(folder, clone / "scripts/setup", "--run", "--torch", "none")
    return clone / "scripts/start", clone / ".venv"


def _by_pip(folder: Path, source: str | Path) -> tuple[Path, Path]:
    """Takes torch's CPU build first, as docs/install.md says."""
    _run(folder, "python3", "-m", "venv", venv := folder / "venv")
    pip: list[str | Path] = [
        venv / "bin/pip",
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        bootstrap.CONSTRAINTS,
    ]
    _run(folder, *pip, "--no-deps", "--retries", "1", "--extra-index-url", f"{bootstrap.TORCH_INDEX}cpu", "torch")
    _run(folder, *pip, source)
    return venv / "bin/backseat", venv


def _measure(part: str, folder: Path) -> list[Figure]:
    if part == "wheel":  # someone else's work, so it is not timed
        _run(folder, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", f"git+{bootstrap.ROOT.as_uri()}")
    began, used = time.monotonic(), os.times()
    if part in ("wheel", "git"):
        source = next(folder.glob("*.whl"), f"git+{bootstrap.ROOT.as_uri()}")
        backseat, venv = _by_pip(folder, source)
    else:
        backseat, venv = _from_a_clone(folder, has_torch=part == "clone")
    story = json.loads(_run(folder, backseat, "demo", "--no-train", "--json"))["story"]
    seconds, spent = time.monotonic() - began, sum(os.times()[2:4]) - sum(used[2:4])
    gigabytes = int(_run(folder, "du", "-sk", venv).split()[0]) * 1024 / 1e9
    return [
        at_least(f"{part}: orders right, of {len(story)}", sum(each["is_right"] for each in story), len(story)),
        at_most(f"{part}: seconds", seconds, MOST_SECONDS, 0),
        Figure(f"{part}: seconds of processor time", round(spent)),
        at_most(f"{part}: GB in the venv", gigabytes, MOST_GB if part == "clone" else None, 2),
    ]


def run(seed: int, parts: Sequence[str] = ()) -> list[Figure]:
    figures = []
    for part in choose_parts(parts, PARTS):
        with tempfile.TemporaryDirectory(prefix="install-") as folder:
            figures += _measure(part, Path(folder))
    return figures
