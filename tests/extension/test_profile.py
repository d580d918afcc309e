"""The browser that `up` opens, which keeps its profile."""

import asyncio
import json

from backseat_backend.agent.loop import Job
from backseat_backend.harness import chromium
from backseat_backend.harness.local_site import local_site
from backseat_backend.safety.guard import Guard
from backseat_backend.server.app import serving
from backseat_shared.settings import Settings
from support import ScriptedPolicy, until


async def test_a_download_outlasts_the_browser_and_a_restart_pairs_again(store, tmp_path, monkeypatch):
    profile, saved = tmp_path / "profile", tmp_path / "downloads/receipt.txt"
    (profile / "Default").mkdir(parents=True)
    (profile / "Default/Preferences").write_text(json.dumps({"download": {"default_directory": str(saved.parent)}}))
    options = {"headless": True, "chromium": Settings().chromium, "profile": profile}
    pair, connections = chromium._pair, asyncio.Queue()

    async def pair_after_it_has_reconnected_by_itself(context, server):
        await asyncio.wait_for(connections.get(), 60)
        return await pair(context, server)

    with local_site() as site:
        url = site.put("/", '<a download="receipt.txt" href="data:text/plain,paid">Receipt</a>')
        async with serving(store, ScriptedPolicy()) as server:
            async with chromium.paired_browser(server, **options) as browser:
                await browser.open(url)
                await browser.page.click("a")
                await until(saved.exists)
            server.on_paired = connections.put_nowait
            monkeypatch.setattr(chromium, "_pair", pair_after_it_has_reconnected_by_itself)
            async with chromium.paired_browser(server, **options) as browser:
                await browser.open(url)
                transcript = await browser.connection.start(Job("Test", 1, guard=Guard.unattended(url))).finished
    assert (saved.read_text(), transcript.episode.status) == ("paid", "done")
