"""Serves a PHP application with PHP's own server."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from scripts.benchmarks.apps import serving

# The last two keep the application from fetching anything.
_SETTINGS = (
    "opcache.enable_cli=1",
    "opcache.validate_timestamps=0",
    "display_errors=0",
    "allow_url_fopen=0",
    "disable_functions=curl_exec,curl_multi_exec",
)


def serving_php(
    root: Path, port: int, folder: Path, router: Path | None = None, variables: Mapping[str, str] | None = None
) -> AbstractContextManager[str]:
    """Serves the files under `root`, keeps the sessions in `folder`, and gives the origin."""
    sessions = folder / "sessions"
    sessions.mkdir()
    settings = [f"-d{setting}" for setting in (*_SETTINGS, f"session.save_path={sessions}")]
    command: list[str | Path] = ["php", *settings, "-S", f"127.0.0.1:{port}", "-t", root]
    if router:
        command.append(router)
    return serving(command, port, folder, {"PHP_CLI_SERVER_WORKERS": "3", **(variables or {})})
