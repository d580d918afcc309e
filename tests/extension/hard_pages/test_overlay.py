"""The overlay shows and works on hostile pages, and the model never sees it."""

import numpy as np
import pytest

from pages import attended, hits, names, painted, pixels

BUTTON = "<button id=count>Count</button><script nonce=ours>count.addEventListener('click', () => hit(1))</script>"
POLICY = "default-src 'none'; script-src 'nonce-ours'; require-trusted-types-for 'script'; trusted-types 'none'"
BADGE = (0x4F, 0x46, 0xE5)
LIGHT = "<style>::backdrop { background: #fff }</style>"
PAGES = {
    "trusted types": f'<meta http-equiv=Content-Security-Policy content="{POLICY}">{BUTTON}',
    "all unset": f"""<style>*, ::before, ::backdrop {{ all: unset !important }}
        head, script {{ display: none !important }}</style>{BUTTON}""",
    "strangers hidden": f"""<style>html {{ transform: translateX(0); height: 50px }}
        :not(:defined), html > :not(body), [popover] {{ display: none !important }}</style>{BUTTON}""",
    "modal dialog": f"{LIGHT}<dialog>{BUTTON}</dialog><script>$('dialog').showModal()</script>",
}


def differing(one, other):
    """How many pixels differ by more than JPEG explains."""
    return (np.abs(pixels(one) - pixels(other)).max(axis=2) > 100).sum()


@pytest.mark.parametrize("page", [*PAGES, "dialog opened later"])
async def test_20_the_overlay_shows_and_works_and_is_never_observed(rig, page):
    opener = f"{LIGHT}<button onclick=\"$('dialog').showModal()\">Open</button><dialog>{BUTTON}</dialog>"
    opening = [] if page in PAGES else ['click("Open")']
    async with attended(rig, PAGES.get(page, opener), *opening, 'click("Count")', 'click("Wrong")'):
        if opening:
            await rig.user.press("Allow")
        await rig.user.sees("Click “Count”")
        shown = await rig.page.screenshot(caret="initial")
        await rig.user.press("Allow")
        await rig.user.sees("Click “Wrong”")
        await rig.user.remark("Once is enough")
        turns = await rig.finish()
        await rig.page.wait_for_selector("backseat-overlay", state="detached")
    bare = await rig.page.screenshot(caret="initial")

    assert await hits(rig) == [1]
    assert [turn.remark or turn.outcome for turn in turns[len(opening) : -1]] == [
        "allowed",
        "rejected",
        "Once is enough",
    ]
    assert differing(shown, bare) > 8000  # the bar's outline, its words and its Allow button
    for seen in rig.policy.contexts[len(opening) :]:
        assert names(seen.observation) == ["Count"] and "Backseat" not in seen.observation.text
        assert differing(seen.screenshot, bare) < 400  # a focus ring


async def test_20_allowing_a_step_does_not_dismiss_the_pages_popover(rig):
    body = f"<button popovertarget=more>More</button><div id=more popover>{BUTTON}</div>"
    async with attended(rig, body, 'click("More")', 'click("Count")\nread()'):
        for name in ("More", "Count"):
            await rig.user.sees(f"Click “{name}”")
            await rig.user.press("Allow")
        _, turn, _ = await rig.finish()
    assert await hits(rig) == [1]
    assert "Count" in turn.feedback[1] and "Backseat" not in turn.feedback[1]


@pytest.mark.parametrize("corner", [0, 200])
async def test_20_a_steps_number_is_whole_even_in_the_windows_corner(rig, corner):
    body = f"<button style='position: fixed; left: {corner}px; top: {corner}px; width: 90px; height: 60px'>It</button>"
    async with attended(rig, body, 'click("It")'):
        await rig.user.sees("Click “It”")
        shown = await rig.page.screenshot()
        await rig.user.press("Allow")
        await rig.finish()
    assert painted(shown, BADGE, tolerance=8)[:300, :300].sum() > 230  # of about 280
