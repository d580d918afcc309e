"""Builds the extension before a wheel is packed, so that the wheel carries it."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ExtensionHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # scripts/setup keeps a checkout's bundle fresh
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError("Building the extension needs Node.js 20 or newer, with npm on PATH.")
        extension = Path(self.root, "extension")
        if not (extension / "node_modules").is_dir():
            subprocess.run(
                [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=extension, check=True
            )
        subprocess.run([npm, "run", "build"], cwd=extension, check=True)
