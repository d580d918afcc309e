"""A terminal agent. Its commands run in a scratch folder, and cannot name anything outside it."""

import re
import subprocess
import tempfile
from pathlib import Path
from random import Random

from examples.session import Agent, Session, main, text

PROGRAMS = ("ls", "cat", "cp", "mv", "rm", "mkdir", "touch")
TRIES = 2


def run_in(folder: Path, command: str) -> str:
    """Runs a command in `folder`. No shell, option, link or path is allowed, so it reaches only that folder."""
    program, *names = command.split() or [""]
    if program not in PROGRAMS or not all(re.fullmatch(r"\w[\w.]*", each) for each in names):
        return f"Error: give one of {', '.join(PROGRAMS)}, and plain file names."
    done = subprocess.run(
        [program, *names], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10
    )
    return f"{done.stdout}{done.stderr}exit code: {done.returncode}"


def play(agent: Agent, seed: int) -> bool:
    """Rename, copy, delete or create a file."""
    rng = Random(seed)
    old, new = (f"{word}{rng.randrange(100)}.txt" for word in rng.sample(["notes", "plan", "draft", "log", "list"], 2))
    task, wanted = [
        (f"Rename {old} to {new}.", {new: "text"}),
        (f"Make a copy of {old} called {new}.", {old: "text", new: "text"}),
        (f"Delete {old}.", {}),
        (f"Create an empty file called {new}.", {old: "text", new: ""}),
    ][seed % 4]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch)).joinpath(old).write_text("text")

        def shell(command: str) -> str:
            """Runs one command: ls, cat, cp, mv, rm, mkdir or touch."""
            return run_in(folder, command)

        def is_solved() -> bool:
            return {each.name: each.is_file() and each.read_text() for each in folder.iterdir()} == wanted

        session = Session(agent, task, [(shell, {"command": text(48)})])
        for _ in range(TRIES):
            if not is_solved():
                session.step()
        session.end(reward=float(is_solved()))
        return is_solved()


if __name__ == "__main__":
    main(play, "shell")
