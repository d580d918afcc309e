"""Installs applications from the package registries, each only once."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from scripts.benchmarks.apps import ApplicationError, Command

CACHE = user_cache_path("backseat") / "applications"
_APT = ("apt-get", "-y", "-o", "DPkg::Lock::Timeout=600")


def run_command(command: Command, folder: Path | None = None, variables: Mapping[str, str] | None = None) -> str:
    """Runs a command to its end, and returns what it printed."""
    if shutil.which(command[0]) is None:
        raise ApplicationError(f"{command[0]} is needed, and was not found. Install it, and run this again.")
    env = {**os.environ, **(variables or {})}
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise ApplicationError(f"`{' '.join(map(str, command))}` failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def install_once(name: str, install: Callable[[Path], object]) -> Path:
    """Fills a folder of the cache, unless that was done before. An interrupted installation starts again."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = CACHE / re.sub(r"[^\w.-]+", "-", name)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".installed").exists():
            print(f"Installing into {folder}. This happens once.", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / ".installed").touch()
    return folder


def _is_installed(package: str) -> bool:
    with contextlib.suppress(ApplicationError):
        return run_command(["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]) == "installed"
    return False


def _run_apt(*arguments: str, folder: Path | None = None) -> None:
    """Runs apt-get. The package lists are fetched only when it fails without them."""
    variables = {"DEBIAN_FRONTEND": "noninteractive"}
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "apt.lock"):
        try:
            run_command([*_APT, *arguments], folder, variables)
        except ApplicationError:
            if os.geteuid():
                raise
            run_command([*_APT, "update"])
            run_command([*_APT, *arguments], folder, variables)


def install_debian(*packages: str) -> None:
    """Installs Debian packages on the system, without those that they only recommend."""
    missing = [package for package in packages if not _is_installed(package)]
    if missing and os.geteuid():
        raise ApplicationError(
            f"Only root can install these: apt-get install --no-install-recommends {' '.join(missing)}"
        )
    if missing:
        _run_apt("install", "--no-install-recommends", *missing)


def unpack_debian(*packages: str) -> Path:
    """Unpacks Debian packages without their dependencies, such as a web server. Returns their root folder."""

    def unpack(folder: Path) -> None:
        folder.mkdir()
        _run_apt("download", *packages, folder=folder)
        for archive in list(folder.glob("*.deb")):
            run_command(["dpkg-deb", "--extract", archive, folder])
            archive.unlink()

    return install_once(f"debian-{packages[0]}", unpack)


def install_conda(package: str) -> Path:
    """Installs a conda-forge package with micromamba, and returns its folder of programs."""
    create = ("micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix")
    return install_once(f"conda-{package}", lambda folder: run_command([*create, folder, package])) / "bin"


def install_pypi(*requirements: str) -> Path:
    """Installs PyPI packages into a venv of their own, and returns its folder of programs."""

    def install(folder: Path) -> None:
        run_command([sys.executable, "-m", "venv", folder])
        run_command([folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", *requirements])

    return install_once(f"pypi-{requirements[0]}", install) / "bin"
