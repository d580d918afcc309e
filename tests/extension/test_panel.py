"""The side panel, opened as a page beside the task's tab."""

from playwright.async_api import expect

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
    await rig.open(f"{PAGE}<input type=file aria-label=Photo>")
    await rig.page.bring_to_front()
    await panel.get_by_text("asks at every step").click()
    await panel.get_by_label("Autopilot").click()
    await panel.get_by_label("Learn from tasks").click()
    await expect(panel.get_by_text("autopilot: on, learn from tasks: off")).to_be_visible()
    picture = {"name": "me.png", "mimeType": "image/png", "buffer": bytes(range(256))}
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
    await expect(panel.get_by_text("not answering")).to_be_visible()
    await pair(f"  {code}\n")
    await expect(panel.get_by_text("scripted")).to_be_visible()
