import pytest
from playwright.async_api import expect

from accessibility import serious_findings
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply
from backseat_shared.settings import read_choices
from backseat_shared.store import adapters
from sample_routines import recipe_routine
from support import files_holding, publish_knowing, store_session, until

MARKUP = "<img src=x onerror=\"document.title='owned'\">"
PAGE = """<script>document.title = "<i>Tea room</i>"</script><p>Quince marmalade</p>
<label><input type=radio name=size>Small</label> <label><input type=radio name=size>Large</label>
<input aria-label=Note> <button>Order</button>"""


@pytest.fixture
async def dashboard(rig, panel):
    """After a task in which the user turned one proposal down and allowed the next."""
    forget(rig.store, Scope(everything=True))
    await rig.page.bring_to_front()
    await rig.start(PAGE, 'click("Order")', 'click("Small")')
    await rig.user.proposal()
    await rig.user.remark(MARKUP)
    await rig.user.sees("Click “Small”")
    await rig.user.press("Allow")
    turns = await rig.finish()
    rig.store.save(turns[2].sqlmodel_update({"messages": [{"content": "Task: <b>Test</b>"}], "reply": MARKUP}))
    await panel.get_by_role("button", name="Yes").click()
    await until(lambda: any(each.payload["type"] == "rated" for each in rig.store.events(rig.episode.id)))
    extract(rig.store, rig.store.episode(rig.episode.id))
    async with panel.context.expect_page() as opened:
        await panel.get_by_role("link", name="Dashboard").click()
    page = await opened.value
    page.on("dialog", lambda dialog: dialog.accept())
    return page


async def go(page, *links):
    for name in links:
        await page.get_by_role("link", name=name, exact=True).click()


async def test_progress_and_a_replay_show_what_happened_and_markup_stays_text(rig, dashboard):
    await expect(dashboard.get_by_role("row", name="scripted 1 1.0 1 of 1")).to_be_visible()
    await expect(dashboard.get_by_role("img", name="Tasks that succeeded: from 100")).to_be_visible()
    assert await serious_findings(dashboard) == []

    await go(dashboard, "Tasks", "Test")
    rejected, allowed = dashboard.get_by_label("Turn 1"), dashboard.get_by_label("Turn 3")
    await expect(rejected.get_by_label("Signals")).to_contain_text("Against (user) The user turned it down.")
    await expect(dashboard.get_by_label("Turn 2")).to_contain_text(MARKUP)
    await allowed.get_by_text("The exact prompt").click()
    await allowed.get_by_text("The model's reply").click()
    for text in ("<i>Tea room</i>", "Task: <b>Test</b>", MARKUP):
        await expect(allowed.get_by_text(text)).to_be_visible()
    assert await dashboard.title() == "Backseat dashboard" and await dashboard.locator("i").count() == 0

    picture, mark = await rejected.get_by_role("img").bounding_box(), await rejected.locator(".mark").bounding_box()
    button, width = await rig.page.get_by_text("Order").bounding_box(), await rig.page.evaluate("innerWidth")
    assert (mark["x"] - picture["x"]) / picture["width"] == pytest.approx(button["x"] / width, abs=0.01)
    assert await serious_findings(dashboard) == []


async def test_a_past_turn_is_corrected_and_its_lesson_edited_and_deleted(rig, dashboard):
    await go(dashboard, "Tasks", "Test")
    turn = dashboard.get_by_label("Turn 3")
    await turn.get_by_role("button", name="Correct this turn").click()
    await turn.get_by_role("button", name="Teach it this").click()
    await expect(turn.get_by_role("alert")).to_contain_text("Change a step first")
    await turn.get_by_label("Step 1", exact=True).select_option(label="Type into “Note”")
    await turn.get_by_label("Text of step 1").fill("no sugar")
    assert await serious_findings(dashboard) == []
    await turn.get_by_role("button", name="Teach it this").click()
    await expect(turn).to_contain_text("Corrected afterwards: Type “no sugar” into “Note”")
    taught, context = rig.store.turn_in_context(*rig.store.shown_turn_ids())
    assert format_reply(taught.calls) == 'write("Note", "no sugar")' and context.screenshot
    assert context.history == rig.store.turn_in_context(rig.loop.transcript.turns[2].id)[1].history
    extract(rig.store, rig.store.episode(rig.episode.id))
    assert rig.store.signals.weighed()[0][rig.loop.transcript.turns[2].id].reward == -1

    await go(dashboard, "Lessons")
    await dashboard.locator("section", has_text="no sugar").get_by_role("link", name="Edit").click()
    await dashboard.get_by_label("Text of step 1").fill("two sugars")
    await dashboard.get_by_role("button", name="Teach it this").click()
    await expect(dashboard.get_by_role("status")).to_contain_text("It is a lesson")
    await go(dashboard, "Lessons")
    await expect(dashboard.locator("section", has_text="no sugar")).to_contain_text("Deleted")
    lesson = dashboard.locator("section", has_text="two sugars")
    await expect(lesson).to_contain_text("In use")
    await lesson.get_by_role("button", name="Delete").click()
    await expect(lesson).to_contain_text("Deleted")
    assert [each.keep for each in rig.store.lessons.all()] == ["always", "discard", "discard"]
    assert await serious_findings(dashboard) == []


@pytest.mark.slow
async def test_an_outage_a_double_click_and_going_back_lose_nothing(rig, dashboard):
    await go(dashboard, "Tasks")
    await dashboard.get_by_label("Site").select_option(rig.episode.sites[0])
    await go(dashboard, "Test")
    turn = dashboard.get_by_label("Turn 3")
    await turn.get_by_role("button", name="Correct this turn").click()
    await turn.get_by_label("Or say it in words").fill("Always pick Large")
    await dashboard.route("**/api/**", lambda route: route.abort())
    await expect(dashboard.get_by_role("alert")).to_contain_text("not running")
    await expect(turn.get_by_label("Or say it in words")).to_have_value("Always pick Large")
    await dashboard.unroute("**/api/**")
    await turn.get_by_role("button", name="Teach it this").dblclick()
    await expect(turn.get_by_label("Lessons")).to_contain_text("(in use) “Always pick Large”")
    await dashboard.go_back()
    await expect(dashboard.get_by_label("Site")).to_have_value(rig.episode.sites[0])

    await dashboard.route("**/api/**", lambda route: route.abort())
    await go(dashboard, "Your data")
    await expect(dashboard.get_by_role("alert")).to_contain_text("not running")
    await dashboard.unroute("**/api/**")
    await expect(dashboard.get_by_role("button", name="Forget everything")).to_be_visible()

    await go(dashboard, "Lessons")
    lesson = dashboard.locator("section", has_text="Always pick Large")
    for button, state in (("Delete", "Deleted"), ("Use it again", "In use")):
        await lesson.get_by_role("button", name=button).click()
        await expect(lesson).to_contain_text(state)
        await dashboard.mouse.down(click_count=2)  # the second half, on whatever now stands there
        await dashboard.mouse.up(click_count=2)
    await lesson.get_by_role("link", name="Test").click()
    await expect(dashboard.get_by_label("Turn 3").get_by_label("Lessons")).to_contain_text("in use")
    await dashboard.get_by_role("button", name="Forget this task").click()
    await expect(dashboard.get_by_text("Forgot 1 task.")).to_be_visible()
    assert not rig.store.episodes() and not rig.store.lessons.all()


async def test_the_panel_says_when_it_has_learned_and_the_dashboard_rolls_that_back(rig, panel, dashboard):
    publish_knowing(rig.store, verdict="Right replies: first.", losses=[2, 1])
    publish_knowing(rig.store, rig.loop.transcript.turns[0].id, parent="v1", losses=[3, 0.5])
    first, second = map(adapters.version_of, adapters.history(rig.store))
    await expect(panel.get_by_role("status")).to_contain_text(f"now in the model's weights ({second})")
    await go(dashboard, "Training")
    await expect(dashboard.get_by_role("img", name=f"Loss at each step of {second}: from 3 to 0.5")).to_be_visible()
    assert await serious_findings(dashboard) == []
    await dashboard.get_by_role("row", name="Right replies: first.").get_by_text("Roll back to this").click()
    await expect(dashboard.get_by_role("row", name=f"{second} rolled back")).to_be_visible()
    assert adapters.serving_adapter(rig.store, "r").version == first


async def test_another_agents_sessions_are_shown_apart_remarked_on_and_rolled_back(rig, dashboard):
    episode, turns = store_session(rig.store, "exit code: 2", None, reply=MARKUP)
    extract(rig.store, episode)
    version = publish_knowing(rig.store, turns[0].id, agent="shell").version
    await dashboard.reload()
    await go(dashboard, "Training")
    await expect(dashboard.get_by_role("row", name="starter serving")).to_be_visible()
    await dashboard.get_by_label("Agent").select_option("shell")
    await dashboard.get_by_role("row", name="The model as it came.").get_by_text("Roll back to this").click()
    await expect(dashboard.get_by_role("row", name=f"{version} rolled back")).to_be_visible()

    await go(dashboard, "Tasks", "Tidy up")
    turn = dashboard.get_by_label("Turn 1")
    for text in (MARKUP, "tool: exit code: 2", "Against (rule) It exited with 2."):
        await expect(turn).to_contain_text(text)
    await turn.get_by_role("button", name="Correct this turn").click()
    await turn.get_by_label("Your remark").fill("Use ls -a")
    assert await serious_findings(dashboard) == []
    await turn.get_by_role("button", name="Teach it this").click()
    await expect(turn.get_by_label("Signals")).to_contain_text("Use ls -a")
    await go(dashboard, "Progress")
    await expect(dashboard.get_by_role("row", name="test 1 1.0 Not rated")).to_be_visible()
    await expect(dashboard.get_by_role("row", name="scripted")).to_be_hidden()


async def test_limits_are_kept_and_a_forgotten_site_leaves_the_store_and_the_extension(rig, panel, dashboard):
    await go(dashboard, "Your data")
    await dashboard.get_by_label("Keep tasks for").fill("30")
    await dashboard.get_by_role("button", name="Save").click()
    await expect(dashboard.get_by_role("status")).to_contain_text("Removed 0 old tasks")
    assert read_choices(rig.store.home) == {"retention_days": 30}
    assert await serious_findings(dashboard) == []

    await rig.page.bring_to_front()
    await rig.start(PAGE, 'write("Note", "marmalade")')
    await rig.user.proposal()
    held = "Promise.all([chrome.storage.local.get(), chrome.storage.session.get()]).then(JSON.stringify)"
    assert "marmalade" in await panel.evaluate(held) and files_holding(rig.store.home, "marmalade")
    await dashboard.get_by_label("Site, with").fill(rig.site.origin)
    await dashboard.get_by_role("button", name="Forget this site").click()
    await expect(dashboard.get_by_text("Forgot 2 tasks.")).to_be_visible()
    await rig.loop.finished
    await expect(panel.get_by_text("Test", exact=True)).to_have_count(0)
    assert "marmalade" not in await panel.evaluate(held) and files_holding(rig.store.home, "marmalade") == []


async def test_a_web_page_cannot_read_a_screenshot_or_forget_anything(rig, panel, dashboard):
    port = (await panel.evaluate("chrome.storage.local.get('pairing')"))["pairing"].split("-")[0]
    backend, name = f"http://127.0.0.1:{port}", rig.loop.transcript.turns[0].screenshot
    attempts = """async ([backend, picture, dashboard]) => {
        const tried = (work) => work.then(() => "got through", () => "refused");
        await tried(fetch(`${backend}/api/forget`, {method: "POST", mode: "no-cors", body: '{"everything": true}'}));
        const socket = new WebSocket(`${backend.replace("http", "ws")}/ws`);
        return Promise.all([
            new Promise((resolve, reject) => Object.assign(socket, {onopen: resolve, onerror: reject})),
            fetch(picture), fetch(dashboard), Object.assign(new Image(), {src: picture}).decode(),
        ].map(tried));
    }"""
    addresses = [backend, f"{backend}/api/screenshots/{name}", dashboard.url]
    assert await rig.page.evaluate(attempts, addresses) == ["refused"] * 4
    assert rig.store.screenshots.get(name)


async def test_every_page_fits_420_pixels_and_the_tasks_are_exported(rig, dashboard, tmp_path, monkeypatch):
    monkeypatch.setattr("backseat_backend.server.export_routes.user_downloads_path", lambda: tmp_path)
    routine = rig.store.routines.create(recipe_routine())
    publish_knowing(rig.store)
    await dashboard.set_viewport_size({"width": 420, "height": 800})
    pages = {"progress": "scripted", "tasks": "Test", f"tasks/{rig.episode.id}": "Small", "routines": "recipes.test"}
    pages |= {f"routines/{routine.id}": "Latest runs", "lessons": "onerror", "training": "starter", "data": "Export"}
    for place, text in pages.items():
        await dashboard.evaluate("(place) => location.hash = place", place)
        await expect(dashboard.locator("main")).to_contain_text(text)
        assert await dashboard.evaluate("document.documentElement.scrollWidth") <= 420, place
        if place in ("tasks", "data"):
            assert await serious_findings(dashboard) == []

    await dashboard.get_by_label("Into this new folder").fill("not/whole")
    await dashboard.get_by_role("button", name="Export").click()
    await expect(dashboard.get_by_role("alert")).to_contain_text("whole path")
    await dashboard.get_by_label("Into this new folder").fill("")
    await dashboard.get_by_role("button", name="Export").click()
    await expect(dashboard.get_by_role("status")).to_contain_text(f"Wrote 4 turns to {tmp_path}")
    assert files_holding(tmp_path, "marmalade")
    forget(rig.store, Scope(everything=True))
    assert files_holding(tmp_path, "marmalade") == []

    await dashboard.route("**/api/storage", lambda route: route.fulfill(status=502, body="<html><h1>Bad gateway"))
    await dashboard.reload()
    await expect(dashboard.get_by_role("alert")).to_have_text(
        "Backseat could not answer (HTTP 502). Its terminal may say why."
    )
