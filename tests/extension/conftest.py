import json

import pytest
from playwright.async_api import expect
from sqlmodel import delete

from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.server.access import extension_origin
from backseat_backend.server.app import serving
from backseat_backend.server.switches import list_switches
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import Lesson, StoredRoutine
from support import Rig, ScriptedPolicy

# Chromium would load its address bar's pop-ups and a spare renderer, which no test uses.
NO_PRELOADING = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"


@pytest.fixture(scope="module")
async def launched(tmp_path_factory):
    store, policy = Store(tmp_path_factory.mktemp("home")), ScriptedPolicy()
    # With a profile, Chromium keeps its popup blocker, page cache and throttling of hidden tabs, as a user's does.
    profile = tmp_path_factory.mktemp("profile")
    (profile / "Default").mkdir()
    downloads = {"download": {"default_directory": str(profile / "downloads")}}
    (profile / "Default/Preferences").write_text(json.dumps(downloads))
    async with (
        serving(store, policy, keeps_schedules=True) as server,
        paired_browser(
            server, headless=True, chromium=Settings().chromium, profile=profile, flags=[NO_PRELOADING]
        ) as browser,
    ):
        yield browser, store, policy


@pytest.fixture
async def rig(launched):
    browser, store, policy = launched
    with local_site() as site:
        rig = Rig(browser, site, store, policy)
        yield rig
        for loop in filter(None, [rig.loop, browser.connection._seat.running]):  # the panel starts tasks too
            loop.stop()
            await loop.finished
        with store.session() as session:
            session.exec(delete(Lesson))
            session.exec(delete(StoredRoutine))
            session.commit()
        for site_switches in list_switches(store.sites):  # a later test's site may get the same port
            store.sites.revoke(site_switches.site)
            store.sites.switch(site_switches.site, blocked=False, store=True, train=True, send=True)
        for page in browser.context.pages:
            if page is not browser.page:
                await page.close()
        await browser.page.bring_to_front()


@pytest.fixture
async def panel(rig):
    panel = await rig.browser.context.new_page()
    await panel.goto(f"{extension_origin()}/panel.html")
    expect.set_options(timeout=30_000)
    return panel
