"""`backseat practice` as a user runs it: real browsers, real weights, and the trainer in its own process."""

import json
import os
import signal
import subprocess

import pytest

from backseat_shared.store.adapters import history
from backseat_shared.store.store import Store
from support import BACKSEAT, backseat, descendants, environment, is_alive, until


@pytest.mark.slow
async def test_practice_leaves_no_process_after_ctrl_c_and_then_resumes_and_trains(model, store):
    arguments = ["practice", "miniwob:count-sides", "--temperature=1.2", "--batch=1", "--max-turns=1", "--json"]
    arguments += ["--model", model.name]
    groups = Store(store.home / "practice").groups
    options = {"env": environment(store.home), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([*BACKSEAT, *arguments], **options) as running:
        await until(lambda: groups.batches() or running.poll() is not None, 600)
        started = descendants(running.pid)
        os.killpg(running.pid, signal.SIGINT)  # as a terminal does
        before = json.loads(running.communicate(timeout=120)[0])
    assert running.returncode == 130 and len(started) > 4
    await until(lambda: not any(map(is_alive, started)))

    result = backseat(store.home, *arguments, "--groups", str(before["groups"] + 1))
    assert result.returncode == 0, result.stderr
    after = json.loads(result.stdout)
    assert [each["rewards"] for each in after["curve"][:-1]] == [each["rewards"] for each in before["curve"]]
    assert "batched" not in after["states"] and "Practice." in history(store)[0].verdict
    assert not store.episodes()
