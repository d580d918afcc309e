"""Computers unlike the developer's: with no torch, with a snap or AppArmor, with a GPU."""

import json
import os
import subprocess
from dataclasses import replace

import httpx2
import pytest

from backseat_backend.harness import chromium, confinement
from backseat_backend.server.access import read_token
from backseat_backend.server.pairing import running_port
from backseat_shared.errors import BackseatError
from scripted_endpoint import scripted_endpoint
from support import BACKSEAT, environment, until

on_posix = pytest.mark.skipif(os.name != "posix", reason="It runs a shell script.")


@pytest.fixture
def without_torch(store, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['torch', 'transformers', 'peft', 'onnxruntime', 'rapidocr']))"
    )
    return environment(store.home, PYTHONPATH=str(tmp_path))


def test_without_torch_the_demo_shows_runs_and_corrects_a_task_and_says_that_it_will_not_train(without_torch):
    done = subprocess.run([*BACKSEAT, "demo", "--json"], env=without_torch, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "will not train" in done.stderr, done.stderr
    deliveries = [each["order"]["delivery"] for each in json.loads(done.stdout)["story"] if each["is_right"]]
    assert deliveries == ["Standard post", "Standard post", "Cargo bike", "Cargo bike"]


async def test_without_torch_up_serves_an_endpoint_and_train_gives_one_sentence(store, without_torch):
    with scripted_endpoint() as endpoint:
        command = [*BACKSEAT, "up", "--no-browser", "--port", "0", "--endpoint", endpoint.url, "--model", "big"]
        with subprocess.Popen(command, env=without_torch, stderr=subprocess.PIPE, text=True) as up:
            try:
                await until(lambda: running_port(store.home) and read_token(store.home))
                address, token = f"http://127.0.0.1:{running_port(store.home)}/api/model", read_token(store.home)
                with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as client:
                    await until(lambda: client.get(address).json()["usable"])
                    assert not client.get(address).json()["has_torch"]
            finally:
                up.terminate()
            said = up.stderr.read()
    assert "will not train" in said and "Traceback" not in said
    done = subprocess.run([*BACKSEAT, "train"], env=without_torch, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and done.stderr.startswith("Error: torch is not installed")


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@on_posix
def test_a_snap_is_passed_over_for_the_downloaded_chromium(tmp_path, monkeypatch):
    program(tmp_path / "chromium-browser", 'exec /snap/bin/chromium "$@"')
    (tmp_path / "chromium").symlink_to(program(tmp_path / "snap", ""))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(chromium, "CHROMIUM_NAMES", ("chromium", "chromium-browser"))
    assert chromium.find_chromium(None, own := str(program(tmp_path / "chrome", ""))) == own
    with pytest.raises(BackseatError, match="a snap will not do"):
        chromium.find_chromium(None, "")


@on_posix
def test_doctor_fails_on_a_browser_that_tells_its_version_and_has_no_sandbox(store, tmp_path, monkeypatch):
    from backseat_backend.cli.doctor import CHECKS
    from backseat_shared.settings import Settings

    script = '[ "$1" = --version ] && echo Chromium 999.0 && exit; echo "FATAL: No usable sandbox!" >&2; exit 1'
    (restriction := tmp_path / "restriction").write_text("1\n")
    monkeypatch.setattr(confinement, "_RESTRICTION", restriction)
    with pytest.raises(BackseatError, match=r"AppArmor(.|\n)*my chrome\" flags.*apparmor_parser"):
        CHECKS["browser"](Settings(home=store.home, chromium=program(tmp_path / "my chrome", script)))


def test_the_gpus_self_check_passes_rounding_and_fails_wrong_products(model):
    """No GPU takes part. Its faults are played by the CPU."""
    import torch

    from backseat_backend.policy.gpu_check import fault_of, read_trial_page

    model.use(model.read_adapter(None))
    reference = read_trial_page(model)
    assert fault_of(reference, replace(reference, logprobs_CV=reference.logprobs_CV.bfloat16().float())) == ""
    assert "differ" in fault_of(reference, replace(reference, logprobs_CV=reference.logprobs_CV * torch.nan))
    assert "gradients" in fault_of(reference, replace(reference, can_train=False))
    hook = model.language.layers[-2].mlp.register_forward_hook(lambda _layer, _inputs, output: output.flip(-1))
    try:
        assert "differ" in fault_of(reference, read_trial_page(model))
    finally:
        hook.remove()
