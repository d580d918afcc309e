import contextlib
import subprocess
from pathlib import Path

import pytest
from playwright.async_api import Error

from backseat_backend.harness.local_site import local_site
from support import ROOT

APPS = Path(__file__).parent / "apps"


@pytest.fixture(scope="session")
def app():
    """Gives the script tag of a page in apps/, bundled with the real library that it uses."""
    extension = ROOT / "extension"
    esbuild = [extension / "node_modules/.bin/esbuild", "--bundle", "--minify", "--log-level=error"]

    def bundle(name):
        # Read from stdin, so that its imports are looked for among the extension's packages.
        source = (APPS / f"{name}.js").read_bytes()
        script = subprocess.run(esbuild, input=source, cwd=extension, stdout=subprocess.PIPE, check=True).stdout
        return f"<meta charset=utf-8><script>{script.decode()}</script>"

    return bundle


@pytest.fixture
def other_site():
    """Another port: cross-origin, but the same site."""
    with local_site() as site:
        yield site


@pytest.fixture
def worker(rig):
    return rig.browser.context.service_workers[0]


@pytest.fixture(autouse=True)
async def clean_page(rig):
    """Fails a test whose page threw, and leaves no dialog or busy page to the next test."""
    errors, dialogs = [], []
    listeners = {"pageerror": lambda error: errors.append(error), "dialog": lambda dialog: dialogs.append(dialog)}
    for event, listener in listeners.items():
        rig.page.on(event, listener)
    yield
    if rig.loop:
        rig.loop.stop()
        await rig.loop.finished
    for event, listener in listeners.items():
        rig.page.remove_listener(event, listener)

    async def accept(dialog):
        with contextlib.suppress(Error):  # it has been answered already
            await dialog.accept()

    rig.page.on("dialog", accept)
    for dialog in dialogs:
        await accept(dialog)
    await rig.page.goto("about:blank")
    rig.page.remove_listener("dialog", accept)
    assert errors == []
