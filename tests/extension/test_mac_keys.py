"""The editing shortcuts, in a browser that says that it is a Mac's. Command does nothing there unless it is named."""

from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.server.app import serving
from backseat_shared.protocol.calls import Click, PressKeys
from backseat_shared.settings import Settings
from support import ScriptedPolicy

FIELDS = "<input aria-label=From value=tea><input aria-label=To>"


async def test_select_all_copy_cut_paste_and_undo_work_with_control_and_with_command(store):
    flags = ["--user-agent=Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)"]
    with local_site() as site:
        async with (
            serving(store, ScriptedPolicy()) as server,
            paired_browser(server, headless=True, chromium=Settings().chromium, flags=flags) as paired,
        ):
            await paired.open(site.put("/", FIELDS))
            await paired.page.evaluate("held = new Set(); onkeydown = (event) => held.add(event.key); 0")
            browser = paired.connection._seat.browser
            await browser.attach(None, None)

            async def values_after(field, *shortcuts):
                await browser.observe()
                await browser.perform(Click(target=field))
                for each in shortcuts:
                    await browser.perform(PressKeys(keys=each.split("+"), is_hotkey=True))
                return await paired.page.evaluate("[...document.querySelectorAll('input')].map((each) => each.value)")

            await values_after("From", "Control+a", "Control+c")
            assert await values_after("To", "Meta+v", "Control+v") == ["tea", "teatea"]
            assert await values_after("From", "Control+a", "Meta+x") == ["", "teatea"]
            assert await values_after("From", "Control+z") == ["tea", "teatea"]
            assert await paired.page.evaluate("held.has('Meta') && !held.has('Control')")
