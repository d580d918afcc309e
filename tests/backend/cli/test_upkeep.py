"""`doctor`, `extension`, `autostart`, the stored choices, and the trainer on battery."""

import json
import plistlib
import socket
import sys
import zipfile
from types import SimpleNamespace

import pytest
from filelock import FileLock

from backseat_backend.cli import train
from backseat_backend.cli.autostart import autostart, entry
from backseat_backend.cli.doctor import doctor
from backseat_backend.cli.extension import extension
from backseat_backend.server.pairing import PORT_FILE, SERVER_LOCK, redeem
from backseat_shared.errors import BackseatError
from backseat_shared.settings import CHOICES_FILE, Settings, with_choices
from backseat_shared.store.adapters import roll_back
from support import backseat, publish_knowing


def test_doctor_names_each_fault_and_passes_once_they_are_mended(store, capsys):
    def failing(**settings):
        code = doctor(Settings(home=store.home, **settings), as_json=True)
        found = {row["check"]: row["detail"] for row in json.loads(capsys.readouterr().out) if not row["ok"]}
        assert code == bool(found)
        return found

    publish_knowing(store)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = failing(
            port=taken.getsockname()[1],
            chromium=store.home / "none",
            device="mps" if sys.platform == "linux" else "cuda",
        )
    assert {*found} == {"browser", "adapter", "device", "port"}
    assert "v1 is damaged. Run `backseat adapters rollback starter`" in found["adapter"]
    roll_back(store, "starter")
    assert failing(port=0) == {}


def test_extension_gives_a_folder_a_zip_and_a_code_for_the_running_backend(store, capsys):
    (store.home / PORT_FILE).write_text("9001")
    with FileLock(store.home / SERVER_LOCK):
        extension(Settings(home=store.home), as_json=True)
        assert "already running on" in backseat(store.home, "serve", "--port", "0").stderr
    given = json.loads(capsys.readouterr().out)
    assert {"manifest.json", "dashboard.html"} <= {*zipfile.ZipFile(given["zip"]).namelist()}
    assert (store.home / "extension/manifest.json").exists() and given["folder"] == str(store.home / "extension")
    assert given["code"].startswith("9001-") and redeem(store.home, given["code"][5:])


def test_the_login_entry_keeps_an_odd_folder_whole_on_each_system():
    variables = {"BACKSEAT_HOME": "/a b/100%/$x"}
    assert plistlib.loads(entry("darwin", "py", variables)[1])["EnvironmentVariables"] == variables
    assert b'set "BACKSEAT_HOME=/a b/100%%/$x"\r\n' in entry("win32", "py", variables)[1]
    assert rb'Exec=env "BACKSEAT_HOME=/a b/100%%/\\$x" "py"' in entry("linux", "py", variables)[1]


def test_autostart_is_switched_on_and_off(store, tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    for on, count in ((None, 0), (True, 1), (None, 1), (False, 0), (False, 0)):
        autostart(Settings(home=store.home), on)
        assert len([*tmp_path.glob("user/**/backseat.*")]) == count


def test_choices_are_read_as_editors_save_them_and_a_variable_outranks_them(store):
    (store.home / CHOICES_FILE).write_bytes(b'\xef\xbb\xbf{\r\n"Quota_GB": 2,\r\n\r\n"retention_days": 9}\r\n')
    settings = with_choices(Settings(home=store.home, retention_days=5))
    assert (settings.quota_gb, settings.retention_days) == (2, 5)
    (store.home / CHOICES_FILE).write_text("[]")
    with pytest.raises(BackseatError, match=CHOICES_FILE):
        with_choices(settings)


@pytest.mark.parametrize(("plugged", "waits"), [([False, False, False, True], 2), ([True], 0), ([None], 0)])
def test_the_trainer_waits_while_on_battery(monkeypatch, plugged, waits):
    readings, slept = iter(plugged), []
    monkeypatch.setattr("psutil.sensors_battery", lambda: SimpleNamespace(power_plugged=next(readings)))
    monkeypatch.setattr(train, "time", SimpleNamespace(sleep=slept.append))
    train.wait_for_mains()
    assert len(slept) == waits
