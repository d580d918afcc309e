"""Routines in the side panel, the overlay and the dashboard."""

import pytest
from playwright.async_api import expect

from accessibility import expose_overlay, serious_findings
from backseat_backend.routines.requests import blank_of
from backseat_backend.server.access import extension_origin
from backseat_shared.protocol.messages import Offer
from backseat_shared.store import consent
from backseat_shared.store.groups import routine_subject
from backseat_shared.store.store import Store
from backseat_shared.tables import Group
from sample_routines import recipe_routine
from support import until

FORM = """<h1>New recipe</h1><form method=post action=/saved><label>Title <input name=title></label>
<label>Course <select name=course><option>starter<option>soup<option>cake</select></label>
<button>Save</button></form>"""


@pytest.fixture(autouse=True)
def without_routines_afterwards(rig):
    yield
    rig.store.routines.delete(*(each.id for each in rig.store.routines.all()))


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def test_the_question_needs_every_value_and_is_answered_in_the_page_or_the_panel(rig, panel):
    await rig.page.bring_to_front()
    await rig.start(FORM, None)
    await until(lambda: rig.policy.contexts)
    course, title, _ = recipe_routine().parameters
    parts = ["Add the ", blank_of(course, "<i>cake"), " ", blank_of(title)]

    async def ask(offer_id):
        await rig.loop.show_again(phase="paused", offer=Offer(id=offer_id, sentence="Add the <i>cake …", parts=parts))
        await rig.user.sees("Add the <i>cake …")
        await expect(panel.get_by_text("Add the <i>cake …")).to_be_visible()

    await ask("first")
    await expect(panel.locator("footer button:enabled")).to_have_text(["No", "Stop"])
    await expect(panel.get_by_role("button", name="Yes")).to_be_disabled()
    await expose_overlay(rig.page)
    assert await serious_findings(panel) == await serious_findings(rig.page, "overlay") == []
    await rig.page.keyboard.press("Alt+Enter")  # the title is missing, so this answers nothing
    await rig.user._click("textbox", "Title")
    await rig.page.keyboard.type("Pie")
    await rig.user.sees("Add the <i>cake Pie")
    await rig.page.keyboard.press("Enter")
    await until(lambda: rig.store.events(rig.episode.id))
    await ask("second")
    await panel.get_by_label("Title").fill("Tart")
    await press(panel, "Yes")
    await rig.user.press("No")
    await until(lambda: len(rig.store.events(rig.episode.id)) == 3)
    assert [
        [each.payload[key] for key in ("offer_id", "yes", "values")] for each in rig.store.events(rig.episode.id)
    ] == [
        ["first", True, {"title": "Pie"}],
        ["second", True, {"title": "Tart"}],
        ["second", False, {}],
    ]


async def test_a_routine_is_read_edited_undone_and_deleted_in_the_dashboard(rig, panel):
    routine = rig.store.routines.create(recipe_routine())
    rig.store.routines.add_wording(routine, "New {course}: <i>{title}</i> ({tags})")
    await panel.goto(f"{extension_origin()}/dashboard.html#routines")
    await panel.get_by_role("link", name="Add the [course] [title], tagged [tags]").click()
    steps = panel.get_by_role("region", name="Steps").get_by_role("listitem")
    await expect(steps).to_contain_text(
        ["Type “[title]” into “Title”", "Tick “Use” in the row of “[tags]”, for each item of [tags]", "sends a change"]
    )

    await press(panel, "Remove: step 1")
    await press(panel, "Remove the step")
    await expect(panel.get_by_role("alert")).to_contain_text("Only this step uses [title]")
    await press(panel, "Make a parameter: step 3")
    await panel.get_by_label("Name of the parameter").fill("note")
    assert await serious_findings(panel) == []
    await press(panel, "Save")
    await expect(steps.nth(2)).to_contain_text("Type “[note]” into “Note”")
    await expect(panel.get_by_text("<i>[title]</i>")).to_contain_text("not in use")
    await press(panel, "Undo")
    await press(panel, "Change: step 3")
    await panel.get_by_label("Always use").fill("Serve hot")
    await press(panel, "Save")
    await expect(steps.nth(2)).to_contain_text("Type “Serve hot” into “Note”")
    await press(panel, "Rename: the routine")
    await panel.get_by_label("Name (leave").fill("Recipe")
    await press(panel, "Save")
    await expect(panel.get_by_role("heading", name="Recipe")).to_be_visible()
    await panel.get_by_role("button", name="Remove: New").click()
    await expect(panel.get_by_text("<i>[title]</i>")).to_be_hidden()
    assert [each.undone for each in rig.store.routines.versions(routine.id)] == [False, True, False]

    panel.once("dialog", lambda dialog: dialog.dismiss())
    await press(panel, "Delete this routine")
    assert rig.store.routines.all()
    panel.once("dialog", lambda dialog: dialog.accept())
    await press(panel, "Delete this routine")
    await expect(panel.get_by_text("There are no routines yet")).to_be_visible()


async def test_a_task_that_was_given_up_is_shown_and_then_run_from_its_form(rig, panel):
    rig.default_policy.replies = ['give_up("I see no way")']
    rig.site.put("/saved", "<h1>Saved</h1><a href=/>Another</a>")
    await rig.open(FORM)
    await rig.page.bring_to_front()
    await panel.get_by_label("What should it do").fill('Add "Leek broth" as a soup')
    await press(panel, "Start")
    await expect(panel.get_by_text("I see no way").first).to_be_visible()
    await press(panel, "Show me")
    await rig.user.sees("You are teaching")
    await rig.page.get_by_label("Title").click()
    await rig.page.keyboard.type("Leek broth")
    for key in ("Tab", "ArrowDown"):
        await rig.page.keyboard.press(key)
    await rig.page.get_by_role("button", name="Save").click()
    await expect(rig.page.get_by_text("Saved")).to_be_visible()
    await rig.user.press("Finish")

    form = panel.get_by_role("region", name="Routines")
    await form.locator("summary").click()
    await form.get_by_label("Title", exact=True).fill("Plum tart")
    await form.get_by_label("Course", exact=True).fill("cake")
    await form.get_by_label("Run without asking").click()
    await until(lambda: rig.store.routines.all()[0].is_granted)
    assert await serious_findings(panel) == []
    await press(form, "Run")
    await expect(panel.get_by_text("Checked: the page")).to_be_visible()
    assert rig.site.posted == [{"title": "Leek broth", "course": "soup"}, {"title": "Plum tart", "course": "cake"}]

    await panel.goto(f"{extension_origin()}/dashboard.html#routines/{rig.store.routines.all()[0].id}")
    run = panel.get_by_role("row", name="Done, and checked")
    await run.get_by_role("link", name='Add "Plum tart" as a cake').click()
    await expect(panel.get_by_label("Turn 1")).to_contain_text('From the routine Add "[title]" as a [course]')
    await expect(panel.get_by_text("Checked: the page")).to_be_visible()


async def test_a_thumb_up_says_what_routine_it_made(rig, panel):
    await rig.page.bring_to_front()
    rig.site.put("/saved", "<h1>Saved</h1><a href=/>Another</a>")
    await rig.run(FORM, 'write("Title", "Pie")\nclick("Save")')
    await expect(panel.get_by_text("Not checked: the model says so")).to_be_visible()
    assert rig.store.routines.all() == []
    await press(panel, "Yes")
    await expect(panel.get_by_text("It is now a routine: Test")).to_be_visible()
    await expect(panel.get_by_role("region", name="Routines").get_by_text("Test")).to_be_visible()


async def test_practise_this_asks_in_the_dashboard_before_anything_is_sent_and_shows_the_curve(rig, panel):
    routine, own = rig.store.routines.create(recipe_routine(rig.site.origin)), Store(rig.store.home / "practice")
    columns = {"run": "", "number": 0, "base_revision": "", "subject": routine_subject(routine.row.site, routine.id)}
    for reward in (0, -1, 0, 1, 0, 1, 1):
        own.save(Group(rewards={"episode": reward}, is_check=True, state="trained", **columns))
    await panel.goto(f"{extension_origin()}/dashboard.html#routines")
    await expect(panel.get_by_text("3 of 5 right")).to_be_visible()
    await panel.get_by_role("link", name=routine.name).click()
    await expect(panel.get_by_role("img", name="from 0 to 60")).to_be_visible()

    await press(panel, "Practise this")
    await expect(panel.get_by_text("The fence cannot stop")).to_be_visible()
    assert await serious_findings(panel) == [] and not consent.opted_in(rig.store)
    await press(panel, "Yes, it needs no sign-in")
    await expect(panel.get_by_text(f"GET {rig.site.origin}/new")).to_be_visible()
    await press(panel, "Stop practising")
    await expect(panel.get_by_role("button", name="Practise this")).to_be_enabled()
    await press(panel, f"Withdraw practice on {routine.row.site}")
    await until(lambda: not consent.opted_in(rig.store))
