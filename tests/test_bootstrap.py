"""The installer's decisions. Whole installs take minutes, and are `scripts/bench install`'s."""

import subprocess
import sys

import pytest

from scripts import bootstrap


@pytest.fixture
def venv(tmp_path, monkeypatch):
    python = tmp_path / ".venv" / bootstrap.PYTHON.relative_to(bootstrap.VENV)
    monkeypatch.setattr(bootstrap, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(bootstrap, "PYTHON", python)
    return tmp_path / ".venv"


def test_a_broken_venv_is_replaced_and_a_sound_one_is_kept(venv):
    (venv / "lib").mkdir(parents=True)
    (venv / "packages.stamp").write_text("stale")
    bootstrap.ensure_venv()
    assert bootstrap.has_wheels([bootstrap.PYTHON], "pip") and not (venv / "packages.stamp").exists()
    (venv / "mine").touch()
    bootstrap.ensure_venv()
    assert (venv / "mine").exists()


def test_with_no_python_that_has_wheels_it_says_so_and_deletes_nothing(venv, monkeypatch):
    venv.mkdir()
    (venv / "mine").touch()
    monkeypatch.setattr(bootstrap, "VERSIONS", ("2.98", "2.99"))
    with pytest.raises(SystemExit, match=r"Python from 2\.98 to 2\.99"):
        bootstrap.ensure_venv()
    assert (venv / "mine").exists()


def test_running_needs_none_of_the_tests_packages_nor_torch():
    names = " ".join(bootstrap.requirements())
    assert "fastapi" in names and not any(each in names for each in ("torch", "onnx", "pytest", "ray", "django"))
    assert len(bootstrap.requirements(bootstrap.NEED_TORCH)) == 3
    builds = {
        (wanted, system): bootstrap.torch_build(wanted, system)
        for wanted in ("cpu", "gpu")
        for system in ("linux", "win32")
    }
    assert [*builds.values()] == ["cpu", "", "", bootstrap.CUDA_BUILD]


@pytest.mark.parametrize("is_offline", [False, True])
def test_a_computer_without_torchs_wheels_goes_on_and_any_other_fault_stops(venv, monkeypatch, capsys, is_offline):
    complaint = (
        "No space left on device"
        if not is_offline
        else "WARNING: Retrying (Retry(total=4)) after ProxyError\n" + bootstrap.NO_WHEEL
    )
    venv.mkdir()
    for said in (f"ERROR: {bootstrap.NO_WHEEL} for torch", complaint):
        done = subprocess.CompletedProcess([], 1, stderr=said.encode())
        monkeypatch.setattr(subprocess, "run", lambda *_, done=done, **__: done)
        if said is complaint:
            with pytest.raises(SystemExit, match="run this again"):
                bootstrap.step("torch", "other pins", lambda: bootstrap.install_torch("cpu"))
            assert bootstrap.stamp_of("torch") == ""
        else:
            bootstrap.step("torch", "pins", lambda: bootstrap.install_torch("cpu"))
            assert "will not train" in capsys.readouterr().err and bootstrap.stamp_of("torch") == "pins"


def test_a_thread_that_waits_on_stdin_leaves_nothing_there_for_a_library_to_hang_on():
    code = "from backseat_backend.cli.stdin import take_stdin; import os; own = take_stdin(); "
    code += "print(os.read(0, 9), own.read(9))"
    assert subprocess.check_output([sys.executable, "-c", code], input=b"hello").strip() == b"b'' b'hello'"


def test_the_choice_of_torch_is_remembered_and_an_upgrade_keeps_a_cuda_build(venv, monkeypatch):
    monkeypatch.delenv("BACKSEAT_DEVICE", raising=False)
    (folder := venv / "lib/python3.11/site-packages/torch/lib").mkdir(parents=True)
    (folder / "libtorch_cuda.so").touch()
    assert [bootstrap.choose_torch(each) for each in (None, "none", None)] == ["gpu", "none", "none"]
