import json
import re
import secrets

import pytest

from backseat_shared.protocol.calls import Click, Done, Write
from real_apps import carry_out
from scripts.benchmarks.apps import free_port, served
from support import until

CODE = "sum(n * n for n in range(1, 101))"
OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
NO_NEWS = {"fetchNews": "false", "checkForUpdates": False}


@pytest.fixture
def notebooks(tmp_path):
    (tmp_path / "notebooks").mkdir()
    return tmp_path / "notebooks"


@pytest.fixture
def lab(tmp_path, notebooks):
    settings = tmp_path / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text(json.dumps(NO_NEWS))
    port, token = free_port(), secrets.token_hex()
    with served(
        port,
        tmp_path,
        *("jupyterlab", str(notebooks), "--no-browser", "--allow-root", *OFFLINE),
        *("--ip=127.0.0.1", f"--port={port}", "--port-retries=0"),
        JUPYTER_TOKEN=token,
        JUPYTER_CONFIG_DIR=str(tmp_path / "config"),
        JUPYTER_DATA_DIR=str(tmp_path / "data"),
        IPYTHONDIR=str(tmp_path / "ipython"),
    ) as origin:
        yield f"{origin}/lab?token={token}"


def outputs(eyes):
    return re.findall(r"\b\d{5,}\b", eyes.observation.text)


def script(eyes):
    yield from eyes.wait_for("button", "Python 3")
    yield [Click(target=eyes.find("button", "Python 3"))]
    yield from eyes.wait_for("button", "Python 3.*Idle")
    yield [Write(target=eyes.find("textbox", "", index=-1), message=CODE)]  # the cell's editor has no label
    yield [Click(target=eyes.find("button", "Run this cell"))]
    yield from eyes.wait_until(lambda: outputs(eyes))
    [result] = outputs(eyes)
    yield [Click(target=eyes.find("menuitem", "File"))]
    yield [Click(target=eyes.find("menuitem", "Save Notebook(?! As)"))]
    yield from eyes.wait_for("button", "Rename and Save")
    yield [
        Write(target=eyes.find("textbox", "File name"), message="squares.ipynb"),
        Click(target=eyes.find("button", "Rename and Save")),
    ]
    yield from eyes.wait_for("tab", "squares.ipynb")
    yield [Done(response=result)]


@pytest.mark.slow
async def test_a_notebook_is_made_run_and_saved(rig, lab, notebooks):
    task = f"Make a new notebook, run {CODE} in it, save it as squares.ipynb, and tell me the result."
    assert len(await carry_out(rig, lab, task, script)) >= 5
    assert rig.episode.answer == "338350"
    saved = notebooks / "squares.ipynb"
    await until(lambda: saved.exists() and "338350" in saved.read_text())  # it is renamed first, then saved
    cell = json.loads(saved.read_text())["cells"][0]
    assert cell["source"] == [CODE]
    assert cell["outputs"][0]["data"]["text/plain"] == ["338350"]
