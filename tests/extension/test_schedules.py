"""Routines that the user did not start: on a schedule, and as the tools of an MCP server."""

import asyncio
import contextlib
import sys
from datetime import timedelta

import pytest
from filelock import FileLock
from mcp import Client, StdioServerParameters
from playwright.async_api import expect

from accessibility import serious_findings
from backseat_backend.server import scheduler
from backseat_backend.server.access import TOKEN_FILE
from backseat_backend.server.pairing import PORT_FILE, SERVER_LOCK
from backseat_shared.store.schedules import next_due
from backseat_shared.tables import now
from sample_routines import GUEST_FORM, guest_routine, recipe_routine
from support import environment, until


@pytest.fixture
def routine(rig):
    rig.site.put("/new", GUEST_FORM)
    rig.site.put("/saved", "<h1>Saved</h1>")
    return rig.store.routines.create(guest_routine(rig.site.origin))


@pytest.fixture
async def notified(rig):
    """Returns the titles of the notifications that the extension has made so far."""
    (worker,) = rig.browser.context.service_workers
    await worker.evaluate("""() => {
        globalThis.titles = [];
        globalThis.create ??= chrome.notifications.create.bind(chrome.notifications);
        chrome.notifications.create = (id, options) => create(id, options).then(() => titles.push(options.title));
    }""")

    async def titles(count):
        async with asyncio.timeout(60):
            while len(found := await worker.evaluate("titles")) < count:
                await asyncio.sleep(0.1)
        return found

    return titles


async def press(panel, name):
    await panel.get_by_role("button", name=name, exact=True).click()


async def test_a_schedule_runs_at_its_time_and_a_run_missed_in_sleep_is_offered_once(
    rig, panel, routine, notified, monkeypatch
):
    monkeypatch.setattr(scheduler, "TICK_SECONDS", 0.05)
    await rig.open("<textarea>Unsaved work</textarea>")
    await rig.page.bring_to_front()
    await panel.locator("summary", has_text="Add [guest]").click()
    await panel.get_by_label("Full name").fill("Bo Li")
    await panel.get_by_label("Town", exact=True).fill("York")
    await press(panel, "Schedule")
    await panel.get_by_label("Time of day").fill("07:30")
    assert await serious_findings(panel) == []
    await press(panel, "Add the schedule")
    await expect(panel.get_by_text("Weekdays at 07:30")).to_be_visible()
    (schedule,), clock = rig.store.schedules.all(), [now()]

    def move_to(moment, is_asleep):
        clock[0] = moment
        monkeypatch.setattr(scheduler, "ASLEEP", timedelta(minutes=1) if is_asleep else timedelta.max)
        monkeypatch.setattr(scheduler, "now", lambda: clock[0])

    await panel.get_by_label("What should it do").fill("Half a thought")
    move_to(due := next_due(schedule, now()), is_asleep=False)
    assert await notified(1) == ["Backseat needs you"] and rig.site.posted == []
    await expect(panel.get_by_text("Started by your schedule. In another tab")).to_be_visible()
    await expect(panel.get_by_role("button", name="Allow")).not_to_be_focused()
    for step in ("Open http", "Click “Add”"):
        await expect(panel.locator(".reply")).to_contain_text(step)
        await press(panel, "Allow")
    await expect(panel.get_by_role("heading", name="Done")).to_be_visible()
    await expect(panel.get_by_label("What should it do")).to_have_value("Half a thought")
    rig.store.routines.grant(routine)
    await until(lambda: len(rig.browser.context.pages) == 2)
    assert rig.site.posted == [{"guest": "Bo Li", "town": "York"}] and rig.page.url == f"{rig.site.origin}/"
    before = len(titles := await notified(2))
    assert titles[-1] == "Done"

    # It sleeps through two runs, and wakes just after a third.
    for _ in range(3):
        due = next_due(schedule, due)
    move_to(due + timedelta(seconds=30), is_asleep=True)
    await expect(panel.get_by_role("region", name="Missed run")).to_have_count(1)
    assert len(rig.site.posted) == 1 and await serious_findings(panel) == []
    await panel.get_by_role("button", name="Run it now").dblclick()
    assert (await notified(before + 2))[before:] == ["A scheduled run was missed", "Done"]
    await expect(panel.get_by_role("region", name="Missed run")).to_have_count(0)
    assert len(rig.site.posted) == len(rig.store.routines.runs(routine.id)) == 2

    await press(panel, "Settings")
    await press(panel, "Remove: Add Bo Li of York")
    await until(lambda: not rig.store.schedules.all())


async def test_the_official_mcp_client_lists_and_runs_a_routine_under_the_guard(rig, panel, routine):
    store, tool = rig.store, f"add_guest_of_town_{routine.id[:8]}"
    store.routines.create(recipe_routine())
    store.sites.switch("recipes.test", send=False)
    port, token = (await panel.evaluate("chrome.storage.local.get('pairing')"))["pairing"].split("-")
    (store.home / PORT_FILE).write_text(port)
    (store.home / TOKEN_FILE).write_text(token)
    command = {"command": sys.executable, "args": ["-m", "backseat_backend.cli", "mcp"], "env": environment(store.home)}
    async with Client(StdioServerParameters(**command)) as client:

        async def refusal(name, **values):
            result = await client.call_tool(name, values)
            assert result.is_error
            return result.structured_content["reason"]

        (listed,) = (await client.list_tools()).tools
        assert (listed.name, listed.input_schema["required"]) == (tool, ["guest", "town"])
        assert not listed.annotations.read_only_hint
        assert "start Backseat" in await refusal(tool, guest="Bo Li", town="York")
        with FileLock(store.home / SERVER_LOCK):
            assert "town is missing" in await refusal(tool, guest="Bo Li")
            assert "must be a text" in await refusal(tool, guest="Bo Li", town={"name": "York"})
            assert "no tool" in await refusal("add_the_course", course="soup")

            unapproved = asyncio.create_task(client.call_tool(tool, {"guest": "Nobody", "town": "Hull"}))
            await expect(panel.get_by_text("Started by another assistant")).to_be_visible()
            await expect(panel.get_by_role("button", name="Allow")).to_be_enabled()
            unapproved.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await unapproved
            await expect(panel.get_by_role("heading", name="Stopped")).to_be_visible()

            store.routines.grant(routine)
            result = await client.call_tool(tool, {"guest": "Zoë <b>Hall", "town": 10115})
    assert not result.is_error and result.structured_content["status"] == "done"
    assert rig.site.posted == [{"guest": "Zoë <b>Hall", "town": "10115"}]
