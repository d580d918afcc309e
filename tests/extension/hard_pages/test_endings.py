"""When the tab or the debugger is taken away, the task pauses or ends, and says why."""

import asyncio
import contextlib
import io

import pytest
from PIL import Image
from playwright.async_api import Error

from backseat_backend.harness.local_site import local_site
from backseat_shared.protocol.messages import Control
from backseat_shared.tables import new_id
from pages import attended, hits, put, start, unattended
from support import until

BUTTON = "<button onclick='hit(event.isTrusted)'>Count</button>"
# Chrome's bar is outside every page, where no test can click. This is what dismissing it does.
DISMISS = """async () => {
    const [{id: tabId}] = await chrome.tabs.query({active: true});
    await chrome.debugger.detach({tabId});
    chrome.debugger.onDetach.dispatch({tabId}, 'canceled_by_user');
}"""


def never(_):
    return asyncio.Event().wait()


@pytest.fixture
def pdf(tmp_path):
    buffer = io.BytesIO()
    Image.new("RGB", (200, 200), "white").save(buffer, "PDF")
    (tmp_path / "paper.pdf").write_bytes(buffer.getvalue())
    with local_site(tmp_path) as site:
        yield f"{site.origin}/paper.pdf"


async def test_19_dismissing_the_debugging_bar_pauses_until_the_user_resumes(rig, worker):
    async with attended(rig, BUTTON, 'click("Count")', 'click("Count")'):
        await rig.user.proposal()
        await worker.evaluate(DISMISS)
        assert any("debugging bar was dismissed" in line for line in await rig.user.sees("Paused"))
        await rig.user.press("Resume")
        await rig.user.press("Allow")
        await rig.finish()
    assert await hits(rig) == [True]


@pytest.mark.parametrize(("how", "cause"), [("close", "tab was closed"), ("crash", "tab crashed")])
async def test_19_a_closed_or_crashed_tab_ends_the_task_even_while_the_model_thinks(rig, other_site, how, cause):
    tab = await rig.browser.context.new_page()
    await tab.goto(put(other_site, "/", BUTTON).replace("127.0.0.1", "localhost"))
    await start(rig, None, never)
    await until(lambda: rig.policy.contexts)
    with contextlib.suppress(Error):
        await (tab.close() if how == "close" else tab.goto("chrome://crash"))
    await rig.turns()
    assert rig.episode.status == "stopped" and cause in rig.episode.error


async def test_19_a_pdf_ends_an_unattended_task(rig, pdf):
    await start(rig, f"<a href={pdf}>Paper</a>", 'click("Paper")', guard=unattended(rig, pdf))
    await rig.turns()
    assert rig.episode.status == "failed" and "PDF" in rig.episode.error


@pytest.mark.parametrize("cause", ["PDF", "chrome://version"])
async def test_19_a_page_that_cannot_be_read_pauses_and_the_task_goes_on_after_it(rig, pdf, cause):
    async def wander(context):
        await asyncio.shield(rig.page.goto(pdf if cause == "PDF" else cause))
        await never(context)

    async with attended(rig, BUTTON.replace("<button", "<button role=tab"), wander, 'click("Count")', autopilot=True):
        status = lambda: rig.loop._dialogue.status  # noqa: E731
        await until(lambda: status().phase == "user")  # an address from the address bar is the user's step
        rig.loop.deliver(Control(id=new_id(), episode_id=rig.episode.id, action="hand_back"))
        await until(lambda: status().phase == "paused")
        assert cause in status().note
        await rig.page.goto(rig.site.origin)
        await rig.user.press("Resume")
        await rig.turns()
    assert await hits(rig) == [True] and rig.episode.status == "done"
