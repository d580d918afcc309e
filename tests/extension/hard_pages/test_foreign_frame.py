"""Another extension's frame in the page keeps Chrome's debugger out. The task goes on without it."""

import json

import pytest

from backseat_backend.harness import chromium
from backseat_backend.server.app import serving
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from pages import GREEN, hits, painted, put, run
from support import ScriptedPolicy

MANIFEST = {
    "manifest_version": 3,
    "name": "A password manager",
    "version": "1",
    "content_scripts": [{"matches": ["http://127.0.0.1/*"], "js": ["content.js"]}],
    "web_accessible_resources": [{"resources": ["menu.html"], "matches": ["http://127.0.0.1/*"]}],
}
CONTENT = """const add = () => document.body.append(Object.assign(document.createElement('iframe'),
  {src: chrome.runtime.getURL('menu.html'), style: 'position:fixed;right:0;top:0'}));
if (document.querySelector('#at-load')) add();
document.querySelector('#on-focus')?.addEventListener('focusin', add, {once: true});"""
FORM = """<form id={0} method=post action=/sent style="background:#0f0"><input name=name aria-label=Name value=old>
<select name=size aria-label=Size><option>S<option>M</select><label><input type=checkbox name=gift> Gift</label>
<textarea name=note aria-label=Note></textarea><button name=by value=button>Send</button></form>"""


@pytest.fixture(scope="module")
async def launched(tmp_path_factory):
    other = tmp_path_factory.mktemp("extension")
    for name, text in {"manifest.json": json.dumps(MANIFEST), "content.js": CONTENT, "menu.html": "Logins"}.items():
        (other / name).write_text(text)
    flags, ours = chromium._flags, str(chromium.EXTENSION_FOLDER)
    store, policy = Store(tmp_path_factory.mktemp("home")), ScriptedPolicy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chromium, "_flags", lambda *a: [flag.replace(ours, f"{ours},{other}") for flag in flags(*a)])
        async with (
            serving(store, policy) as server,
            chromium.paired_browser(server, headless=True, chromium=Settings().chromium) as browser,
        ):
            yield browser, store, policy


@pytest.mark.parametrize(("when", "send"), [("at-load", 'click("Send")'), ("on-focus", 'press_keys("Enter")')])
async def test_18_a_plain_form_is_finished_with_dom_events_and_that_is_said(rig, when, send):
    put(rig.site, "/sent", "<button onclick='hit(event.isTrusted)'>Again</button>")
    fill = 'write("Note", "é\\n日本")\nselect("Size", "M")\nclick("Gift")\nwrite("Name", "Ann")'
    filled, sent, *_ = await run(rig, FORM.format(when), fill, send, 'click("Again")')
    assert rig.site.posted == [{"name": "Ann", "size": "M", "gift": "on", "note": "é\r\n日本", "by": "button"}]
    assert "DOM events" in filled.feedback[-1] and "another extension" in sent.observation.notice
    assert painted(rig.policy.contexts[1].screenshot, GREEN).any()
    assert await hits(rig) == [True], "the debugger is back once the frame is gone"


async def test_18_no_picture_is_taken_while_the_users_own_tab_is_in_front(rig):
    async def switch_away(_):
        await (await rig.browser.context.new_page()).goto(put(rig.site, "/mine", "Private"))
        return 'write("Name", "Ann")'

    await run(rig, FORM.format("at-load"), switch_away)
    assert [seen.screenshot is None for seen in rig.policy.contexts] == [False, True]
    assert await rig.page.get_by_label("Name").input_value() == "Ann"


async def test_18_a_script_still_cannot_lead_to_another_site(rig, other_site):
    away = put(other_site, "/", "Elsewhere")
    body = f"<form id=at-load method=post action={away}><button name=a value=b>Send</button></form>"
    turn, *_ = await run(rig, body, 'click("Send")')
    assert other_site.posted == [] and turn.feedback[0].startswith("refused")
