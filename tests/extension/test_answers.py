"""What the user has typed goes with their answer, and a double click is one answer: in the page and in the panel."""

import asyncio

import pytest
from playwright.async_api import expect

from pages import attended, hits
from support import until

PAGE = "<button onclick=hit(1)>Count</button>"
CLICK = 'click("Count")'


async def type_remark(rig, panel, where, text):
    if where == "panel":
        await panel.get_by_label("Remark").fill(text)
    else:
        await rig.user._click("textbox", "Remark")
        await rig.page.keyboard.insert_text(text)


async def press(rig, panel, where, name):
    await (rig.user.press(name) if where == "page" else panel.get_by_role("button", name=name, exact=True).click())


def remarks(rig):
    return [turn.remark for turn in rig.loop.transcript.turns if turn.remark]


@pytest.mark.parametrize("where", ["page", "panel"])
async def test_a_typed_remark_goes_with_any_answer_and_into_no_later_task(rig, panel, where):
    await rig.page.bring_to_front()
    buttons = ["Allow", "Reject", "Send"] if where == "page" else ["Allow"]
    async with attended(rig, PAGE, *[CLICK] * 5):
        for count, button in enumerate(buttons, start=1):
            await until(lambda count=count: len(rig.policy.contexts) == count and rig.loop._dialogue.status.proposal)
            await expect(panel.get_by_role("button", name="Reject")).to_be_enabled()
            await rig.user.proposal()
            await type_remark(rig, panel, where, f"not by {button}")
            await press(rig, panel, where, button)
            await until(lambda count=count: len(remarks(rig)) == count, 10)
        await rig.user.proposal()
        await type_remark(rig, panel, where, "too late")
        rig.loop.stop()
        await rig.loop.finished
        await (rig.user.sees("too late") if where == "page" else expect(panel.get_by_text("too late")).to_be_visible())
    assert remarks(rig) == [f"not by {button}" for button in buttons] and await hits(rig) == []
    async with attended(rig, None, CLICK):
        await press(rig, panel, where, "Allow")
        await rig.finish()
    assert remarks(rig) == [] and await hits(rig) == [1]


async def test_a_remark_in_the_page_holds_back_a_step_that_is_allowed_in_the_panel(rig, panel):
    await rig.page.bring_to_front()
    async with attended(rig, PAGE, CLICK):
        await rig.user.proposal()
        await type_remark(rig, panel, "page", "no, not that one")
        await press(rig, panel, "panel", "Allow")
        await expect(panel.get_by_text("You are writing a remark")).to_be_visible()
        await rig.user.press("Send")
        await rig.finish()
    assert remarks(rig) == ["no, not that one"] and await hits(rig) == []


async def double_click(page, x, y, between):
    await page.mouse.click(x, y)
    await between()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)


async def centre(locator):
    box = await locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def test_a_double_click_in_the_panel_does_one_thing(rig, panel):
    rig.default_policy.replies = ["wait(seconds=1)"]
    await rig.open(PAGE)
    await rig.page.bring_to_front()
    await panel.get_by_label("What should it do").fill("Wait")
    await panel.get_by_role("button", name="Start").dblclick()
    allow = panel.get_by_role("button", name="Allow")
    await expect(allow).to_be_enabled()
    await expect(panel.get_by_role("alert")).to_have_count(0, timeout=1)
    await double_click(panel, *await centre(allow), expect(allow).to_be_disabled)
    await expect(panel.get_by_text("Finish the task")).to_be_visible(timeout=10_000)
    await panel.get_by_role("button", name="Stop").dblclick()
    await expect(panel.get_by_role("heading", name="Stopped")).to_be_visible()


async def test_the_second_click_on_the_bar_does_not_reach_the_page(rig):
    body = f"{PAGE}<script>addEventListener('click', () => hit('page'))</script>"
    async with attended(rig, body, CLICK):
        await rig.user.press("Stop")
        await rig.page.wait_for_function("!$('backseat-overlay')", polling=5)
        await rig.page.mouse.down(click_count=2)
        await rig.page.mouse.up(click_count=2)
        await asyncio.shield(rig.loop.finished)
    assert await hits(rig) == []
