"""`backseat doctor`. It downloads nothing, and asks no endpoint."""

import asyncio
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import psutil

from backseat_backend.cli.folder_checks import LEAST_FREE_GB as LEAST_FREE_GB
from backseat_backend.cli.folder_checks import check_databases, check_disk, check_files, repair_databases
from backseat_backend.cli.learned import show_rows
from backseat_backend.harness.chromium import find_chromium, paired_browser
from backseat_backend.policy.credentials import read_credentials
from backseat_backend.policy.footprint import DOWNLOAD_GB, MEMORY_GB, NO_TORCH, has_torch, is_downloaded, require_torch
from backseat_backend.server.access import extension_manifest
from backseat_backend.server.app import listen, serving
from backseat_backend.server.pairing import running_port
from backseat_backend.server.routine_runs import NoModel
from backseat_shared.errors import BackseatError, StoreDamaged, StoreUnusable
from backseat_shared.settings import DEFAULT_MODEL, Settings, with_choices
from backseat_shared.store import adapters
from backseat_shared.store.store import Store
from backseat_shared.tables import Standing


def _version_of_browser(settings: Settings) -> str:
    from playwright.sync_api import sync_playwright

    least = extension_manifest()["minimum_chrome_version"]
    with sync_playwright() as playwright:
        program = find_chromium(settings.chromium, playwright.chromium.executable_path)
    if psutil.WINDOWS:  # where --version opens a window
        return program
    try:
        told = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise BackseatError(f"{program} does not run. Install Chromium again, or set BACKSEAT_CHROMIUM.") from error
    major = next((word.split(".")[0] for word in told.split() if word[0].isdigit()), "")
    if not major.isdigit() or int(major) < int(least):
        raise BackseatError(f"{program} is not Chromium {least} or newer. Update it, or set BACKSEAT_CHROMIUM.")
    return told.strip()


async def _launch(settings: Settings) -> None:
    """Starts the browser as `up` does, with a profile and its sandbox, and has the extension connect."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        async with (
            serving(Store(Path(folder, "home")), NoModel()) as server,
            paired_browser(server, headless=True, chromium=settings.chromium, profile=Path(folder, "profile")),
        ):
            pass


def _check_browser(settings: Settings) -> str:
    version = _version_of_browser(settings)
    asyncio.run(_launch(settings))
    return f"{version} starts, and the extension connects."


def _check_model(settings: Settings) -> str:
    settings = with_choices(settings)
    name = settings.local_model
    size = f"{DOWNLOAD_GB} GB " if name == DEFAULT_MODEL else ""
    local = f"{name} is here." if is_downloaded(name) else f"{name} is a {size}download on first use."
    local = local if has_torch() else NO_TORCH
    if settings.endpoint:
        return f"{settings.model} at {read_credentials(settings.endpoint).host} drives. {local}"
    return local


def _is_sound(adapter: adapters.Published | None) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(adapter.folder / "adapter_model.safetensors", "numpy") if adapter else nullcontext():
            return True
    except (OSError, SafetensorError):
        return False


def _check_adapter(settings: Settings) -> str:
    store = Store(settings.home)
    serving = adapters.adapter_as_typed(store)
    if serving is None or _is_sound(serving):
        return f"{serving.version} serves." if serving else "None fits this model. Run `backseat warmstart`."
    kept = [row for row in adapters.history(store) if row.standing == Standing.ACCEPTED and row.folder]
    older = [*map(adapters.version_of, kept)]
    sound = (each for each in [*reversed(older), adapters.STARTER] if _is_sound(adapters.adapter_as_typed(store, each)))
    if (version := next(sound, None)) is None:
        raise BackseatError(f"{serving.version} is damaged. Install Backseat again.")
    cure = "unpin" if older and version == older[-1] else f"rollback {version}"
    raise BackseatError(f"{serving.version} is damaged. Run `backseat adapters {cure}`. Your lessons stay.")


def _check_device(settings: Settings) -> str:
    settings = with_choices(settings)
    if settings.device not in ("auto", "cpu"):
        require_torch()
        from backseat_shared.model.precision import device_of

        device_of(settings.device)
    memory = psutil.virtual_memory().total / 1e9
    if memory < MEMORY_GB and has_torch():
        raise BackseatError(f"{memory:.1f} GB of memory is too little: the model and the trainer take {MEMORY_GB:g}.")
    device = "CUDA if there is any, or else the CPU" if settings.device == "auto" else settings.device
    return f"{device}, with {psutil.cpu_count()} cores and {memory:.0f} GB of memory."


def _check_port(settings: Settings) -> str:
    if port := running_port(settings.home):
        return f"Backseat is serving on {port}."
    with listen(settings.port):
        return f"{settings.port} is free."


CHECKS: dict[str, Callable[[Settings], str]] = {
    "browser": _check_browser,
    "model": _check_model,
    "adapter": _check_adapter,
    "device": _check_device,
    "port": _check_port,
    "disk": check_disk,
    "database": check_databases,
    "files": check_files,
}


def doctor(settings: Settings, as_json: bool, repair: bool = False) -> int:
    if repair:
        repair_databases(settings)
    found = []
    for name, check in CHECKS.items():
        try:
            found.append((name, True, check(settings)))
        except (StoreDamaged, StoreUnusable) as error:  # their own words send the user here
            found.append((name, False, f"Not checked, because of {error.path}: {error.cause}. See the rows below."))
        except BackseatError as error:
            found.append((name, False, str(error)))
    passed, failed = (True, False) if as_json else ("yes", "NO")
    show_rows([{"check": name, "ok": passed if ok else failed, "detail": text} for name, ok, text in found], as_json)
    return int(not all(ok for _, ok, _ in found))
