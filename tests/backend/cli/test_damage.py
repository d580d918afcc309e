"""Commands on a data folder that is damaged, full or read-only; its repair; and Ctrl-C."""

import asyncio
import contextlib
import json
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
from filelock import FileLock

from backseat_backend import chores
from backseat_backend.server.pairing import SERVER_LOCK
from backseat_shared.errors import DiskFull
from backseat_shared.store.store import Store
from commands import SERVE, call
from support import ROOT, files_holding, observation, store_episode

FORGET = "forget --everything --yes"
COMMANDS = [SERVE, FORGET, "history", "lessons", "routines", "adapters", "agents", "sites a.test --block", "extension"]
OWN_NAMESPACE = ["unshare", "--map-root-user", "--mount"]
TIDIES_SLOWLY = """
import asyncio, sys
from backseat_backend.cli import interrupts, parts
interrupts._PATIENCE_SECONDS = float(sys.argv[1])
async def work():
    try:
        print("working", flush=True)
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        print("tidying", flush=True)
        await asyncio.to_thread(sys.stdin.readline)
parts.run_until_signalled(work())
"""


def assert_one_line(result, *causes):
    code, printed = result
    assert code == 1 and printed.startswith("Error: ") and printed.count("\n") == 1, printed
    assert any(cause in printed for cause in causes), printed


def advice_in(result):
    return " ".join(row["detail"] for row in json.loads(result[1]) if not row["ok"])


def zero_pages(store, holding):
    """Zeroes each page of the database but the first that holds these bytes."""
    store.engine.dispose()
    whole = (path := store.home / "backseat.db").read_bytes()
    pages = [whole[start : start + 4096] for start in range(4096, len(whole), 4096)]
    path.write_bytes(whole[:4096] + b"".join(bytes(4096) if holding in page else page for page in pages))


@pytest.fixture
def used(store):
    store.sites.switch("bank.test", blocked=True)
    for number in range(30):
        store_episode(store, f"Task {number:02} {'word ' * 100}", observation(), ("shown", 'click("Tea")'))
    return store


def test_every_command_names_a_zeroed_database_in_one_line(used, tmp_path):
    zero_pages(used, b"")
    for command in [*COMMANDS, f"export {tmp_path / 'out'}", "run Go --url a.test --headless --yes"]:
        assert_one_line(call(used.home, command), "backseat.db is damaged")
    assert "doctor --repair" in advice_in(call(used.home, "doctor --json"))
    assert "Check `backseat sites`" in call(used.home, "doctor --repair")[1] and call(used.home, "history")[0] == 0


def test_a_repair_keeps_the_rows_on_other_pages_and_its_copy_goes_with_forgetting(used, tmp_path):
    zero_pages(used, b"Task 15")
    for command in ("history", FORGET, f"export {tmp_path / 'out'}"):
        assert_one_line(call(used.home, command), "backseat.db is damaged")
    with FileLock(used.home / SERVER_LOCK):
        assert_one_line(call(used.home, "doctor --repair"), "Stop it")
    assert "Rows may be lost from: episode" in call(used.home, "doctor --repair")[1]
    repaired = Store(used.home)
    tasks = {episode.task[:7]: len(repaired.turns(episode.id)) for episode in repaired.episodes()}
    assert tasks["Task 00"] == tasks["Task 29"] == 1 and "Task 15" not in tasks and len(tasks) >= 16
    assert repaired.sites.rules().against("see") == ["bank.test"]
    repaired.engine.dispose()
    assert call(used.home, FORGET)[0] == 0 and files_holding(used.home, "Task 00") == []


def test_a_value_that_cannot_be_read_is_found_and_costs_only_its_row(used):
    with contextlib.closing(sqlite3.connect(used.home / "backseat.db")) as database, database:
        database.execute("UPDATE turn SET calls = '[{' WHERE rowid = 1")
    used.engine.dispose()
    assert "a value of" in advice_in(call(used.home, "doctor --json"))
    assert "Rows may be lost from: turn." in call(used.home, "doctor --repair")[1]
    assert len(Store(used.home).shown_turn_ids()) == 29


@pytest.mark.parametrize(
    ("name", "command"),
    [("token", SERVE), ("token", "agents token"), ("keys.json", "agents keys"), ("choices.json", SERVE)],
)
def test_a_file_of_rubbish_is_named_with_its_cure(store, name, command):
    (store.home / name).write_bytes(b"\xff\x00\x9c")
    assert_one_line(call(store.home, command), name)
    advice = advice_in(call(store.home, "doctor --json"))
    assert name in advice and "delete it" in advice.lower()


def test_every_command_names_a_read_only_or_full_disk_and_nothing_is_lost(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*OWN_NAMESPACE, "true"]).returncode:
        pytest.skip("This system does not let a user mount a small disk.")
    script = [sys.executable, ROOT / "tests/commands.py", tmp_path, *COMMANDS, "doctor --json"]
    ended = subprocess.run([*OWN_NAMESPACE, *script], capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stderr
    results = json.loads(ended.stdout)
    assert "BACKSEAT_HOME" in advice_in(results["read-only"].pop("doctor --json"))
    assert "The disk is full" in advice_in(results["full"].pop("doctor --json"))
    for result in results["read-only"].values():
        assert_one_line(result, "Read-only", "read-only")
    for result in [*results["full"].values(), *results["nearly full"].values()]:
        assert_one_line(result, "is full")
    assert results["freed"] == ["Order tea"]


async def test_a_chore_outlives_a_fault_of_the_folder_and_says_it_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(chores, "RETRY_SECONDS", 0)
    faults = [DiskFull(tmp_path)] * 3

    async def chore():
        if faults:
            raise faults.pop()

    await asyncio.wait_for(chores.keep_doing(chore, "Nothing is swept."), 60)
    assert not faults and caplog.text.count("is full") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to one process there")
@pytest.mark.parametrize(("patience", "code"), [(600, 0), (0, 130)])
def test_a_second_ctrl_c_lets_the_tidying_end_or_cuts_it_short_without_a_traceback(patience, code):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", TIDIES_SLOWLY, str(patience)], text=True, **pipes) as process:
        for said in ("working\n", "tidying\n"):
            assert process.stdout.readline() == said
            process.send_signal(signal.SIGINT)
        if code == 0:
            process.stdin.close()
        assert process.wait(60) == code and "Traceback" not in process.stderr.read()
