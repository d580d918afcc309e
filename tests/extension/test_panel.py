"""The side panel, opened as a page beside the task's tab."""

import time
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from accessibility import expose_overlay, serious_findings
from backseat_backend.server import browsers
from backseat_backend.server.pairing import new_short_code, redeem
from backseat_backend.signals.extractor import extract

PAGE = "<button onclick='window.count = (window.count ?? 0) + 1'>&lt;i&gt;Count</button>"


async def start(rig, panel, task):
    await panel.get_by_label("What should it do").fill(task)
    await press(panel, "Start")


async def press(panel, name):
    await panel.get_by_role("button", name=name).click()


async def test_the_panel_starts_pauses_resumes_allows_and_stops(rig, panel):
    rig.default_policy.replies = ['click("<i>Count")'] * 3
    await rig.open(PAGE)
    await rig.page.bring_to_front()
    await start(rig, panel, "Count once")
    await expect(panel.get_by_text("Click “<i>Count”")).to_be_visible()

    await press(panel, "Pause")
    await rig.user.sees("Paused")
    await rig.page.get_by_role("button").click()  # not watched, so not recorded
    await press(panel, "Resume")
    await press(panel, "Allow")
    await expect(panel.get_by_text('clicked button "<i>Count"')).to_be_visible()
    await rig.user.proposal()
    await press(panel, "Stop")
    await expect(panel.get_by_role("heading", name="Stopped")).to_be_visible()

    episode = rig.store.episodes()[-1]
    assert (episode.task, episode.status) == ("Count once", "stopped")
    assert [turn.outcome for turn in rig.store.turns(episode.id)] == ["withdrawn", "allowed", "withdrawn"]
    assert await rig.page.evaluate("count") == 2


async def test_the_agent_never_works_on_backseats_own_page(rig, panel):
    await panel.bring_to_front()
    await start(rig, panel, "Press Allow")
    await expect(panel.get_by_text("cannot work on this page")).to_be_visible()
    assert rig.store.episodes()[-1].status == "failed"


async def test_closing_the_tab_ends_its_task(rig, panel):
    rig.default_policy.replies = []
    tab = await rig.browser.context.new_page()
    await tab.goto(rig.site.put("/", PAGE))
    await start(rig, panel, "Count")
    await expect(panel.get_by_text("Finish the task")).to_be_visible()
    await tab.close()
    await expect(panel.get_by_role("heading", name="Stopped")).to_be_visible()


async def test_autopilot_is_granted_in_the_panel_and_a_file_is_attached_there(rig, panel):
    rig.default_policy.replies = ['click("<i>Count")\nupload("Photo", "me.png")']
    await rig.open(f"{PAGE.replace('<button', '<button role=tab')}<input type=file aria-label=Photo>")
    await rig.page.bring_to_front()
    await panel.get_by_text("asks at every step").click()
    await panel.get_by_label("Autopilot").click()
    await panel.get_by_label("Learn from tasks").click()
    await expect(panel.get_by_text("autopilot: on, learn from tasks: off")).to_be_visible()
    picture = {"name": "me.png", "mimeType": "image/png", "buffer": bytes(range(256))}
    await panel.get_by_text("Files and other sites").click()
    await panel.get_by_label("Files that it may upload").set_input_files(picture)
    await start(rig, panel, "Send my photo")
    await expect(panel.get_by_text("it sends a file")).to_be_visible()
    assert await rig.page.evaluate("count") == 1
    await press(panel, "Allow")
    await expect(panel.get_by_role("heading", name="Done")).to_be_visible()
    content = "document.querySelector('input').files[0].bytes().then((bytes) => [...bytes])"
    assert await rig.page.evaluate(content) == [*range(256)]
    assert rig.store.episodes()[-1].files == ["me.png"]


async def test_pairing_takes_the_printed_code_and_no_other(rig, panel):
    code = (await panel.evaluate("chrome.storage.local.get('pairing')"))["pairing"]
    await panel.evaluate("chrome.storage.local.remove('pairing')")

    async def pair(text):
        await panel.get_by_label("Pairing code").fill(text)
        await press(panel, "Pair")

    await pair("hello")
    await expect(panel.get_by_role("alert")).to_contain_text("not a pairing code")
    await pair(f"{code}0")
    await expect(panel.get_by_text("does not know its pairing")).to_be_visible()
    await pair(f"  {code}\n")
    await expect(panel.get_by_text("scripted")).to_be_visible()


async def test_a_short_code_pairs_once_however_it_is_typed(rig, panel):
    lasting = (await panel.evaluate("chrome.storage.local.get('pairing')"))["pairing"]
    code = new_short_code(rig.store.home, int(lasting.split("-")[0]))
    await panel.evaluate("chrome.storage.local.set({pairing: '1-0123456789abcdef'})")
    await expect(panel.get_by_text("Start it in a terminal")).to_be_visible()
    assert await serious_findings(panel) == []
    for typed in (code[:-1] + "0", f" {code.lower().replace('-', ' ')} "):
        await panel.get_by_label("Pairing code").fill(typed)
        await press(panel, "Pair")
        await expect(panel.get_by_text("wrong, used or expired" if typed.endswith("0") else "scripted")).to_be_visible()
    assert (await panel.evaluate("chrome.storage.local.get('pairing')"))["pairing"] == lasting
    assert not redeem(rig.store.home, code[-9:])


@pytest.mark.parametrize("where", ["page", "panel"])
async def test_every_answer_can_be_given_by_keyboard(rig, panel, where):
    await rig.page.bring_to_front()
    await rig.start(PAGE, *['click("<i>Count")', 'hover("<i>Count")'] * 2)
    keyboard = (rig.page if where == "page" else panel).keyboard

    async def answer(shown, *keys):
        await rig.user.sees(shown)
        await expect(panel.locator(".card").first.get_by_text(shown)).to_be_visible()
        for key in keys:
            await keyboard.press(key)

    await answer("Click “<i>Count”", "Alt+Shift+N")
    await answer("Hover over “<i>Count”", "Alt+Shift+R", "n", "o", "Enter")
    await answer("Click “<i>Count”", "Alt+Shift+M")
    for shown, button in (("You are driving", "Hand back"), ("Hover over “<i>Count”", "Allow")):
        await answer(shown)
        await (keyboard.press("Enter") if where == "page" else panel.get_by_role("button", name=button).press("Enter"))
    await rig.user.sees("Finish the task")
    await expect(panel.get_by_role("img", name="The page before this step")).to_have_count(3)
    assert await serious_findings(panel) == []
    turns = await rig.finish()
    assert [each.remark or each.outcome for each in turns] == [
        "rejected",
        "rejected",
        "no",
        "withdrawn",
        "allowed",
        "allowed",
    ]


async def test_a_task_is_followed_up_saved_and_run_again(rig, panel):
    rig.default_policy.replies = []
    await rig.open(PAGE)
    await rig.page.bring_to_front()

    async def finish():
        await press(panel, "Allow")
        await expect(panel.get_by_role("heading", name="Done")).to_be_visible()
        extract(rig.store, episode := rig.store.episodes()[-1])
        return episode.task

    await start(rig, panel, "Count up")
    await finish()
    await press(panel, "Save the last task")
    await panel.get_by_label("What should it do").fill("Once more")
    await press(panel, "Follow up")
    assert await finish() == "Once more (Already done: Count up)"
    await panel.get_by_title("Start it in this tab").click()
    assert await finish() == "Count up"
    assert await serious_findings(panel) == []
    await press(panel, "Remove: Count up")
    await expect(panel.get_by_text("Saved tasks")).to_be_hidden()


async def test_waking_from_sleep_pauses_the_task_and_drops_its_proposal(rig, panel, monkeypatch):
    rig.default_policy.replies = ['click("<i>Count")']
    await rig.open(PAGE)
    await rig.page.bring_to_front()
    await start(rig, panel, "Count")
    await rig.user.proposal()
    monkeypatch.setattr(browsers, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    await rig.page.keyboard.press("Enter")
    await expect(panel.get_by_text("The computer was asleep")).to_be_visible()
    assert await rig.page.evaluate("window.count") is None
    assert [turn.outcome for turn in rig.store.turns(rig.store.episodes()[-1].id)] == ["withdrawn"]
    await press(panel, "Stop")
    await expect(panel.get_by_role("heading", name="Stopped")).to_be_visible()


async def test_the_overlay_has_no_serious_finding(rig):
    await rig.start(PAGE, 'click("<i>Count")')
    await rig.user.proposal()
    await expose_overlay(rig.page)
    assert await serious_findings(rig.page, "overlay") == []
    await rig.page.evaluate("overlay.shadowRoot.querySelector('.primary').textContent = ''")
    assert await serious_findings(rig.page, "overlay")  # so axe does see inside it


async def test_the_input_is_at_the_bottom_and_no_button_moves_while_a_task_runs(rig, panel):
    await panel.set_viewport_size({"width": 360, "height": 640})
    await rig.page.bring_to_front()
    await rig.start(PAGE, 'click("<i>Count")', "\n".join(['hover("<i>Count")'] * 8))

    async def places(heading):
        await expect(panel.get_by_role("heading", name=heading)).to_be_in_viewport()
        names = (".primary", ".reject", ".take", ".pause", ".stop", "textarea")
        return [await panel.locator(f"footer {each}").bounding_box() for each in names]

    first = await places("Backseat wants to")
    assert 560 < first[-1]["y"] + first[-1]["height"] <= 640
    await expect(panel.get_by_text("In this tab")).to_be_visible()
    await press(panel, "Allow")
    await expect(panel.get_by_text("Hover over")).to_have_count(8)
    assert await places("Backseat wants to") == first
    for button, heading in (("Take over", "You are driving"), ("Pause", "Paused")):
        await press(panel, button)
        assert await places(heading) == first
    await panel.bring_to_front()
    await panel.get_by_title("Go to that tab").click()
    await expect(panel.get_by_text("In this tab")).to_be_visible()


async def test_an_edit_that_fails_leaves_the_proposal_and_a_secret_cannot_be_edited(rig, panel):
    await rig.page.bring_to_front()
    form = "<input aria-label=Town><input aria-label=PIN autocomplete=one-time-code>"
    await rig.start(form, 'write("Town", "Bath")\nwrite("PIN", "4921")')
    await press(panel, "Change the value for Town")
    await expect(panel.get_by_role("button", name="the value for")).to_have_count(1)
    await panel.get_by_label("New value for Town").fill("York")
    await rig.page.evaluate("document.querySelector('input').remove()")
    await press(panel, "Use this value")
    await expect(panel.get_by_role("alert")).to_contain_text("The value was not set")
    await expect(panel.get_by_role("button", name="Reject")).to_be_enabled()
    assert [turn.outcome for turn in rig.store.turns(rig.episode.id)] == ["open"]


@pytest.mark.parametrize(
    "places",
    [
        [(300, 540)],
        [(300, 20), (300, 540)],
        [(20, 20), (640, 20), (20, 540), (640, 540)],
        [(x, y) for x in (20, 640) for y in (20, 230, 540)],
    ],
)
async def test_the_overlay_covers_no_mark_in_a_small_window(rig, places):
    style = "position:fixed;width:120px;height:30px;left:{}px;top:{}px"
    buttons = "".join(f"<button style={style.format(*at)}>B{n}</button>" for n, at in enumerate(places))
    size = rig.page.viewport_size
    await rig.page.set_viewport_size({"width": 800, "height": 600})
    try:
        await rig.start(buttons, "\n".join(f'hover("B{n}")' for n in range(len(places))))
        await rig.user.proposal()
        await expose_overlay(rig.page)
        boxes = (
            "[...overlay.shadowRoot.querySelectorAll('.bar, .primary, .mark')].map((e) => e.getBoundingClientRect())"
        )
        *marks, bar, allow = await rig.page.evaluate(boxes)
    finally:
        await rig.page.set_viewport_size(size)
    assert len(marks) == len(places) and 0 <= bar["top"] <= allow["top"] < allow["bottom"] <= bar["bottom"] <= 600
    for mark in marks:
        is_beside = mark["right"] < bar["left"] or mark["left"] > bar["right"]
        assert is_beside or mark["bottom"] < bar["top"] or mark["top"] > bar["bottom"]
