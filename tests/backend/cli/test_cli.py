import socket
import subprocess
import sys

import pytest
from filelock import FileLock

from backseat_backend.cli.console import printable
from backseat_backend.cli.run import web_address
from backseat_backend.data.browser_profile import note_forgetting
from backseat_shared.settings import CPU_MODEL
from support import BACKSEAT, backseat, environment

URL = "http://127.0.0.1/"


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["run", " ", "--url", URL, "--headless", "--yes"], {}, "1 to 4000 characters"),
        (["run", "Go", "--url", "file:///tmp/a.html"], {}, "http or https"),
        (["run", "Go", "--url", URL, "--headless"], {}, "Add --yes"),
        (["run", "Go", "--url", URL], {}, "no display"),
        (["run", "Go", "--url", URL, "--max-turns", "0"], {}, "max_turns"),
        (["serve", "--endpoint", URL], {}, "needs --model"),
        (["serve"], {"BACKSEAT_PORT": "many"}, "port"),
        (["serve"], {"BACKSEAT_HOME": __file__}, "BACKSEAT_HOME"),
    ],
)
def test_bad_input_names_its_cause_before_any_model_loads(tmp_path, arguments, variables, cause):
    result = backseat(tmp_path, *arguments, **variables)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ") and cause in result.stderr


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert backseat(tmp_path, "serve", "--port", port).stderr.startswith(f"Error: Cannot listen on port {port}")


def test_a_second_trainer_is_refused(store):
    with FileLock(store.home / "trainer.lock"):
        assert "already running" in backseat(store.home, "train", "--once").stderr


def test_the_command_line_starts_without_torch():
    check = "import sys, backseat_backend.cli.main, backseat_backend.cli.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("www.shop.test/a", "https://www.shop.test/a"),
        (" localhost:3000 ", "http://localhost:3000"),
        ("127.0.0.1:8000/a", "http://127.0.0.1:8000/a"),
        ("HTTP://shop.test", "HTTP://shop.test"),
    ],
)
def test_an_address_needs_no_scheme(typed, url):
    assert web_address(typed) == url


def test_a_page_cannot_drive_the_terminal():
    assert printable("a\x1b[2Jb\x07é\n") == "a [2Jb é\n"


def test_up_without_a_display_says_so_serves_on_and_leaves_no_trainer_behind(store):
    command, history = [*BACKSEAT, "up", "--port", "0", "--model", CPU_MODEL], store.home / "browser/History"
    history.parent.mkdir()
    history.write_text("https://bank.test/")
    note_forgetting(store.home, ["bank.test"], [], everything=False)  # as while the browser was open
    with subprocess.Popen(command, env=environment(store.home), stderr=subprocess.PIPE, text=True) as up:
        try:
            said = ""
            while not ("Trainer:" in said and "side panel:\n " in said):
                line = up.stderr.readline()
                assert line, said
                said += line
            assert "no display" in said and "chrome://extensions" in said and not history.exists()
            port, token = said.split("side panel:\n")[1].split()[0].split("-")
            assert token == (store.home / "token").read_text()
            socket.create_connection(("127.0.0.1", int(port))).close()
        finally:
            up.terminate()
        assert up.wait(60) == 0
    with FileLock(store.home / "trainer.lock", timeout=0):
        pass
