"""The worker is stopped, the model is slow, the backend is killed: nothing is lost, and nothing happens twice."""

import asyncio
import json
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.server.access import extension_origin
from backseat_backend.server.app import serving
from backseat_shared.prompt.compact import format_reply
from backseat_shared.settings import Settings
from pages import attended, hits, put, run
from support import ROOT, ScriptedPolicy, until

PAGE = "".join(f"<button onclick=\"hit('{name}')\">{name}</button>" for name in ("One", "Two", "Three"))
BACKEND = """
import asyncio, json, pathlib, sys
from backseat_backend.server.app import listen, serving
from backseat_shared.store.store import Store
from support import ScriptedPolicy

async def main(home, port, token, replies):
    async with serving(Store(pathlib.Path(home)), ScriptedPolicy(*replies), 30, listen(port), token):
        await asyncio.Event().wait()

asyncio.run(main(*json.loads(sys.argv[1])))
"""


async def stop_worker(rig):
    """As Chrome does: at once, with all that it held in its variables."""
    session = await rig.browser.context.new_cdp_session(rig.page)
    stopped = asyncio.Event()
    session.on(
        "ServiceWorker.workerVersionUpdated",
        lambda event: any(each["runningStatus"] == "stopped" for each in event["versions"]) and stopped.set(),
    )
    await session.send("ServiceWorker.enable")
    await session.send("ServiceWorker.stopAllWorkers")
    await asyncio.wait_for(stopped.wait(), 30)
    await session.detach()


async def test_23_a_stopped_worker_comes_back_with_the_proposal_and_the_correction(rig):
    async with attended(rig, PAGE, 'click("One")', 'click("One")'):
        await rig.user.proposal()
        await stop_worker(rig)
        await rig.user.press("Allow")
        await until(lambda: len(rig.policy.contexts) == 2)
        await rig.user.proposal()
        await rig.page.get_by_text("Two").click()
        await rig.user.sees("You are driving")
        await stop_worker(rig)
        await rig.page.get_by_text("Three").click()
        await rig.user.press("Hand back")
        turns = await rig.finish()
    assert await hits(rig) == ["One", "Two", "Three"]
    assert [turn.outcome for turn in turns] == ["allowed", "corrected", "shown", "allowed"]
    assert format_reply(turns[2].calls) == 'click("Two")\nclick("Three")'


async def test_23_a_call_whose_answer_was_lost_is_not_sent_again(rig):
    # The page stays busy after the click, so the call is still open when the worker is stopped.
    body = f"""<button onclick="hit('pay'); console.log('paid'); this.ariaBusy = true">Pay</button>{PAGE}"""

    async def stop_once_paid():
        await rig.page.wait_for_event("console", lambda message: message.text == "paid")
        await stop_worker(rig)
        await rig.page.evaluate("$('button').ariaBusy = false")

    stopping = asyncio.create_task(stop_once_paid())
    paid, *_ = await run(rig, body, 'click("Pay")\nclick("One")', 'click("Two")')
    await stopping
    assert await hits(rig) == ["pay", "Two"]
    assert paid.feedback[0].startswith("unknown") and paid.feedback[1].startswith("not done")


@pytest.mark.parametrize("woken_by", ["the tab", "the panel"])
async def test_23_a_worker_stopped_as_it_lets_go_of_a_tab_leaves_nothing_there(rig, panel, woken_by):
    await rig.page.bring_to_front()
    async with attended(rig, PAGE, 'click("One")'):
        await rig.user.proposal()
        # As the worker leaves its storage when the task has ended, and the tab has not been told yet.
        await panel.evaluate("chrome.storage.session.set({task: null, status: null})")
        await panel.goto("about:blank")
        await stop_worker(rig)
        if woken_by == "the panel":
            await panel.goto(f"{extension_origin()}/panel.html")
            while await rig.user.lines():
                await asyncio.sleep(0.1)
        response = await rig.page.reload(timeout=20_000)
    assert response.ok


@pytest.mark.slow
async def test_23_the_model_may_think_for_over_thirty_seconds(rig):
    async def slowly(_):
        await asyncio.sleep(33)
        return 'click("One")'

    await run(rig, PAGE, slowly)
    assert await hits(rig) == ["One"]


@pytest.mark.slow
async def test_23_a_killed_backend_takes_the_task_up_again_with_what_the_user_did_meanwhile(store):
    async with (
        serving(store, ScriptedPolicy()) as first,
        paired_browser(first, headless=True, chromium=Settings().chromium) as browser,
    ):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port, token = free.getsockname()[1], "t" * 32
        processes = []

        def launch(*replies):
            arguments = json.dumps([str(store.home), port, token, replies])
            processes.append(subprocess.Popen([sys.executable, "-c", BACKEND, arguments], cwd=ROOT / "tests"))

        try:
            with local_site() as site:
                launch('click("One")', 'click("One")')
                panel, user = await browser.context.new_page(), SimulatedUser(browser.page)
                await panel.goto(f"{extension_origin()}/panel.html")
                await panel.evaluate("pairing => chrome.storage.local.set({pairing})", f"{port}-{token}")
                await expect(panel.get_by_text("not answering")).to_be_visible(timeout=60_000)
                await browser.open(put(site, "/", PAGE))
                await browser.page.bring_to_front()
                await panel.get_by_label("What should it do").fill("Count", timeout=60_000)
                await panel.get_by_role("button", name="Start").click()
                await user.press("Allow")
                await until(lambda: sum(len(store.turns(each.id)) for each in store.episodes()) == 2)
                await user.proposal()
                await browser.page.get_by_text("Two").click()
                await user.sees("You are driving")

                processes[0].kill()
                await user.sees("The connection is lost. What you do is kept until it is back.")
                await browser.page.get_by_text("Three").click()
                await user.press("Hand back")
                launch()
                await user.sees("Finish the task")
                await user.press("Allow")
                await until(lambda: store.episodes()[0].status == "done")
                assert await hits(SimpleNamespace(page=browser.page)) == ["One", "Two", "Three"]
        finally:
            for process in processes:
                process.kill()
                process.wait()
    (episode,) = store.episodes()
    shown = [format_reply(turn.calls) for turn in store.turns(episode.id) if turn.id in store.shown_turn_ids()]
    assert shown == ['click("Two")', 'click("Three")']
