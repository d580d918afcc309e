"""`backseat extension`: says how to load and pair the extension."""

import json
import shutil
from pathlib import Path

from backseat_backend.cli.console import say
from backseat_backend.server.pairing import MINUTES, install_extension, new_short_code, running_port
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store


def explain_pairing(home: Path, port: int) -> None:
    say("To pair your own Chrome or Edge:", style="bold")
    say("  1. Open chrome://extensions or edge://extensions, and turn on Developer mode.")
    say(f"  2. Choose Load unpacked, and pick {install_extension(home)}")
    say("  3. Click Backseat under the toolbar's puzzle icon, and type this code:")
    say(f"     {new_short_code(home, port)}", style="bold")
    say(f"It works once, for {MINUTES} minutes. `backseat extension` gives a new one.")


def extension(settings: Settings, as_json: bool) -> None:
    home = Store(settings.home).home
    folder, port = install_extension(home), running_port(home)
    archive = shutil.make_archive(str(home / "backseat-extension"), "zip", folder)
    if as_json:
        print(json.dumps({"folder": str(folder), "zip": archive, "code": new_short_code(home, port or settings.port)}))
        return
    print(f"Folder: {folder}\nZip:    {archive}", flush=True)
    explain_pairing(home, port or settings.port)
    if port is None:
        say("Backseat is not running. Start it with `backseat up --no-browser`, which prints a code of its own.")
