"""Installs whatever is missing, and then runs Backseat or its tests. It is quick when nothing is missing.

`scripts/start`, `scripts/test` and `scripts/setup` all come here, on every system. It uses only the standard library,
begins on Python 3.8, and prints only to stderr, because `scripts/start` may print JSON to stdout.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
VENV, EXTENSION = ROOT / ".venv", ROOT / "extension"
IS_WINDOWS = sys.platform == "win32"
PYTHON = VENV / ("Scripts/python.exe" if IS_WINDOWS else "bin/python")
BACKSEAT = PYTHON.with_name("backseat.exe" if IS_WINDOWS else "backseat")
CONSTRAINTS = ROOT / "scripts/constraints.txt"

VERSIONS = ("3.11", "3.12", "3.13", "3.14")
"""Those for which every package in `constraints.txt` has wheels."""
NEED_TORCH = ("torch", "transformers", "peft")
READ_PICTURES = ("onnxruntime", "rapidocr")
ONLY_FILES = ("miniwob",)
"""We read its pages, and never run the Selenium that it would bring."""
NEVER_RUNS = (
    "torch/test",
    "torch/bin/test_*",
    "torch/bin/protoc*",
    "torch/include",
    "sympy/**/tests",
    "networkx/**/tests",
)
"""220 MB that come with torch: its own tests and those of its packages, and what compiling C++ against it takes."""
TORCH_INDEX = "https://download.pytorch.org/whl/"
CUDA_BUILD = "cu130"
NO_WHEEL = "No matching distribution found"


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def fail(text: str) -> NoReturn:
    sys.exit(f"Error: {text}")


def output_of(*command: str | Path) -> str:
    """Returns what a program prints, or nothing if it fails or is not there."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def succeeds(*command: str | Path, folder: Path = ROOT) -> bool:
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def stamp_of(name: str) -> str:
    stamp = VENV / f"{name}.stamp"
    return stamp.read_text(encoding="utf-8") if stamp.exists() else ""


def write_stamp(name: str, inputs: str) -> None:
    if stamp_of(name) != inputs:
        (VENV / f"{name}.stamp").write_text(inputs, encoding="utf-8")


def step(name: str, inputs: str, work: Callable[[], object], is_there: bool = True) -> None:
    """Does the work, unless it has succeeded before with the same inputs and its result is still there."""
    if stamp_of(name) != inputs or not is_there:
        (VENV / f"{name}.stamp").unlink(missing_ok=True)
        if work() is not False:
            write_stamp(name, inputs)


def hash_of(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(os.fsencode(each) + each.read_bytes() for each in sorted(files))).hexdigest()


def has_wheels(python: Sequence[str | Path], *modules: str) -> bool:
    """Tells whether this Python runs, has these modules, and is one that our packages are built for."""
    probe = (
        "import importlib.util as u, sys, sysconfig; "
        f"assert all(map(u.find_spec, {modules})) and sys.maxsize > 2**32; "
        "assert not sysconfig.get_config_var('Py_GIL_DISABLED'); print('%d.%d' % sys.version_info[:2])"
    )
    return output_of(*python, "-I", "-c", probe) in VERSIONS


def find_python() -> list[str]:
    own = [getattr(sys, "_base_executable", sys.executable)]
    named = (["py", f"-{each}"] if IS_WINDOWS else [f"python{each}"] for each in reversed(VERSIONS))
    fitting = [each for each in (own, *named) if has_wheels(each)]
    if not fitting:
        fail(
            f"Backseat needs a 64-bit Python from {VERSIONS[0]} to {VERSIONS[-1]}, since its packages are built for no "
            f"other, and none is on PATH. This one is {sys.version.split()[0]}. Install such a one beside it."
        )
    return next((each for each in fitting if has_wheels(each, "ensurepip")), fitting[0])


def ensure_venv() -> None:
    # The programs in a venv that has been moved still name the old folder.
    if not has_wheels([PYTHON], "pip") or stamp_of("folder") not in ("", str(ROOT)):
        python = find_python()
        say("Replacing .venv, which is broken or has the wrong Python." if VENV.exists() else "Creating .venv.")
        if VENV.is_symlink() or VENV.is_file():
            VENV.unlink()
        if not succeeds(*python, "-m", "venv", "--clear", VENV):
            fail("Cannot create .venv. On Debian or Ubuntu, install python3-venv.")
    write_stamp("folder", str(ROOT))


def pip(*arguments: str | Path, is_optional: bool = False) -> bool:
    """Installs packages. Returns False if optional ones are not built for this computer."""
    # Most modules are never imported, so compiling is left to Python, unless that may not keep the result.
    compiling = "--compile" if os.environ.get("PYTHONDONTWRITEBYTECODE") else "--no-compile"
    options = [compiling, "--prefer-binary", "--disable-pip-version-check", "--no-warn-conflicts"]
    command = [PYTHON, "-m", "pip", "install", *options, "--constraint", CONSTRAINTS, *arguments]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr, stderr=subprocess.PIPE)
    complaint = done.stderr.decode(errors="replace")
    is_offline = "Retrying (" in complaint and "--extra-index-url" not in arguments  # PyPI stands in for that
    has_no_wheel = (NO_WHEEL in complaint or "ResolutionImpossible" in complaint) and not is_offline
    if done.returncode and not (is_optional and has_no_wheel):
        fail(f"pip could not install the packages. Check the network and the disk, and run this again.\n{complaint}")
    return done.returncode == 0


def requirements(names: Sequence[str] | None = None) -> list[str]:
    """Returns those that have these names, or with no names all that Backseat cannot start without."""
    import tomllib

    listed: list[str] = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    named = [(re.split(r"[^\w-]", each)[0], each.partition(";")[0]) for each in listed]
    apart = (*NEED_TORCH, *READ_PICTURES, *ONLY_FILES)
    return [each for name, each in named if (name in names if names else name not in apart)]


def install_what_runs() -> None:
    say("Installing Python packages. The first time, this takes a minute or two.")
    pip(*requirements())
    pip("--no-deps", *requirements(ONLY_FILES), "--editable", ROOT)
    if not pip(*requirements(READ_PICTURES), is_optional=True):
        say("ONNX Runtime is not built for this computer, so Backseat will not read the text in pictures.")


def torch_build(wanted: str, system: str = sys.platform) -> str:
    """Returns the build to take from PyTorch's own index, where PyPI has the other kind: CUDA on Linux, else none."""
    return {("cpu", "linux"): "cpu", ("gpu", "win32"): CUDA_BUILD}.get((wanted, system), "")


def take_torchs_build(wanted: str) -> list[str]:
    """Installs the wanted build if PyPI has another. Otherwise it returns what to ask of PyPI, if anything."""
    (version,) = re.findall(r"^torch==(\S+)", CONSTRAINTS.read_text(encoding="utf-8"), re.MULTILINE)
    if not (build := torch_build(wanted)):
        return [f"torch==={version}"] if wanted == "gpu" else []  # `===` does not take the CPU's build for it
    index = ("--extra-index-url", TORCH_INDEX + build, "--retries", "1")
    if not pip("--no-deps", *index, f"torch=={version}+{build}", is_optional=True):
        say(f"{TORCH_INDEX}{build} gave no torch, so it comes from PyPI. On Linux that takes several gigabytes.")
    return []


def install_torch(wanted: str) -> None:
    if wanted == "none":
        say("Leaving torch out. Backseat will run routines and endpoints, and will not train.")
        return
    say(f"Installing torch for the {wanted.upper()}.")
    if not pip(*take_torchs_build(wanted), *requirements(NEED_TORCH), is_optional=True):
        say("torch is not built for this computer. Backseat will run routines and endpoints, and will not train.")
    elif wanted == "cpu" and shutil.which("nvidia-smi"):
        say("This computer has an NVIDIA GPU. To use it, run: scripts/setup --run --torch gpu")
    if wanted == "cpu":  # on a GPU, torch compiles kernels
        drop_what_never_runs()


def drop_what_never_runs() -> None:
    for each in [path for pattern in NEVER_RUNS for path in VENV.glob(f"lib/*/site-packages/{pattern}")]:
        if each.is_dir():
            shutil.rmtree(each)
        else:
            each.unlink(missing_ok=True)


def install_what_tests_need(torch: str) -> None:
    say("Installing Python packages, with those of the tests. The first time, this takes a few minutes.")
    pip(*take_torchs_build(torch), "--editable", f"{ROOT}[dev]")


def npm(*arguments: str) -> None:
    program, version = shutil.which("npm"), re.match(r"v(\d+)", output_of("node", "--version"))
    if program is None or version is None or int(version[1]) < 20:
        fail("Building the extension needs Node.js 20 or newer, with npm.")
    if not succeeds(program, *arguments, folder=EXTENSION):
        fail(f"`npm {arguments[0]}` failed in {EXTENSION}. Its message is above.")


def install_extension(is_for_tests: bool) -> None:
    def install() -> None:
        say("Installing the extension's packages.")
        npm("ci", "--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error", f"--{kind}=dev")

    lock, kind = hash_of([EXTENSION / "package-lock.json"]), "include" if is_for_tests else "omit"
    kind = "include" if stamp_of("node_packages").endswith("include") else kind
    step("node_packages", f"{lock} {kind}", install, (EXTENSION / "node_modules/esbuild").is_dir())
    parts = [each for each in EXTENSION.iterdir() if each.name != "node_modules"]
    sources = [each for part in parts for each in (part, *part.rglob("*")) if each.is_file()]
    manifest = ROOT / "backend/backseat_backend/extension_bundle/manifest.json"
    step("bundle", hash_of(sources), lambda: npm("run", "--silent", "build"), manifest.exists())


def install_chromium() -> bool:
    look = "from backseat_backend.harness.chromium import find_chromium; print(find_chromium(None, ''))"
    if os.environ.get("BACKSEAT_CHROMIUM") or output_of(PYTHON, "-c", look):
        return True
    say("Installing Chromium.")
    if output_of("sh", "-c", ". /etc/os-release && echo $ID $(id -un)") == "debian root":
        apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes")
        is_installed = succeeds(*apt, "update") and succeeds(*apt, "install", "chromium")
    else:
        is_installed = succeeds(PYTHON, "-m", "playwright", "install", "chromium", "--no-shell")
    if not is_installed:
        say("Could not install Chromium. Install it and set BACKSEAT_CHROMIUM, or pair your own Chrome.")
    return is_installed


def choose_torch(named: str | None) -> str:
    """Returns the wanted build, and remembers it. A CUDA build that an earlier release installed stays."""
    has_cuda = any(VENV.glob("lib/*/site-packages/torch/lib/libtorch_cuda.so"))
    by_variable = "gpu" if os.environ.get("BACKSEAT_DEVICE") == "cuda" else ""
    wanted = named or by_variable or stamp_of("wanted_torch") or ("gpu" if has_cuda else "cpu")
    write_stamp("wanted_torch", wanted)
    return wanted


def set_up(is_for_tests: bool, torch: str | None = None) -> None:
    ensure_venv()
    if sys.version_info < (3, 11):  # noqa: UP036 - the rest needs tomllib
        become(PYTHON, __file__, *sys.argv[1:])
    pins, wanted = hash_of([ROOT / "pyproject.toml", CONSTRAINTS]), choose_torch(torch)
    wanted = "cpu" if is_for_tests and wanted == "none" else wanted
    install_extension(is_for_tests)  # first, since a missing Node.js should not be found after minutes
    if is_for_tests and (stamp_of("test_packages") != pins or not BACKSEAT.exists()):
        install_what_tests_need(wanted)  # which holds the next two
        for name, inputs in (("packages", pins), ("torch", f"{wanted} {pins}"), ("test_packages", pins)):
            write_stamp(name, inputs)
    step("packages", pins, install_what_runs, BACKSEAT.exists())
    step("torch", f"{wanted} {pins}", lambda: install_torch(wanted))
    step("chromium", os.environ.get("BACKSEAT_CHROMIUM", "found"), install_chromium)


def become(*command: str | Path) -> NoReturn:
    if not IS_WINDOWS:
        os.execv(command[0], [*map(str, command)])
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the child too, which ends in its own time
    sys.exit(subprocess.run(command).returncode)


def main(verb: str, *arguments: str) -> None:
    if verb == "start":
        set_up(is_for_tests=False)
        become(BACKSEAT, *(arguments or ["up"]))
    if verb == "test":
        set_up(is_for_tests=True)
        os.chdir(ROOT)
        # Torch's threads spin while they wait for one another, which is ruinous beside a busy browser.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        # Browser tests wait for a third of their time, so three files run at once. `-n 0` turns that off.
        become(PYTHON, "-m", "pytest", "-n", "3", "--dist", "loadfile", "--no-loadscope-reorder", *arguments)
    parser = argparse.ArgumentParser("scripts/setup", description="Installs whatever is missing.")
    parser.add_argument("--run", action="store_true", help="only what running needs, and not the tests' packages")
    parser.add_argument("--torch", choices=("cpu", "gpu", "none"), help="its build; the choice is remembered")
    options = parser.parse_args(arguments)
    set_up(not options.run, options.torch)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Stopped. Run it again to go on.")
