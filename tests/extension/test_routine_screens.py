"""Routines in the side panel, the overlay and the dashboard."""

import pytest
from playwright.async_api import expect

from accessibility import serious_findings
from backseat_backend.server.access import extension_origin
from sample_routines import recipe_routine


@pytest.fixture(autouse=True)
def without_routines_afterwards(rig):
    yield
    rig.store.routines.delete(*(each.id for each in rig.store.routines.all()))


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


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
