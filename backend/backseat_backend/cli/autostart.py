"""`backseat autostart`: one file, where each system looks for programs to start at login."""

import os
import plistlib
import re
import sys
from pathlib import Path

from backseat_backend.cli.console import say
from backseat_shared.errors import BackseatError
from backseat_shared.files import replace_file
from backseat_shared.settings import Settings

ARGUMENTS = ["-P", "-m", "backseat_backend.cli", "up", "--no-browser"]


def _quote_for_desktop(word: str) -> str:
    """Quotes a word for an Exec line, and then escapes it as any value of a desktop entry is."""
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", word)
    return '"' + quoted.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n") + '"'


def entry(system: str, python: str, variables: dict[str, str]) -> tuple[Path, bytes]:
    if system == "darwin":
        job = {"Label": "backseat", "ProgramArguments": [python, *ARGUMENTS], "EnvironmentVariables": variables}
        return Path.home() / "Library/LaunchAgents/backseat.plist", plistlib.dumps(job | {"RunAtLoad": True})
    if system == "win32":
        lines = ["@echo off", "chcp 65001 >nul", *(f'set "{name}={value}"' for name, value in variables.items())]
        lines.append(f'start "Backseat" /min "{python}" {" ".join(ARGUMENTS)}')
        folder = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        script = "".join(f"{line}\r\n" for line in lines).replace("%", "%%")
        return folder / "Microsoft/Windows/Start Menu/Programs/Startup/backseat.cmd", script.encode()
    words = [*(f"{name}={value}" for name, value in variables.items()), python, *ARGUMENTS]
    text = f"[Desktop Entry]\nType=Application\nName=Backseat\nExec=env {' '.join(map(_quote_for_desktop, words))}\n"
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / "autostart/backseat.desktop", text.encode()


def autostart(settings: Settings, on: bool | None) -> None:
    variables = {"BACKSEAT_HOME": str(settings.home), "BACKSEAT_PORT": str(settings.port)}
    path, content = entry(sys.platform, sys.executable, variables)
    try:
        if on:
            replace_file(path, content)
        elif on is False:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise BackseatError(f"Cannot change {path}: {error.strerror}.") from error
    say(f"Backseat starts when you log in, by {path}" if path.exists() else "Backseat does not start when you log in.")
