"""The user's hands and the agent's, on one keyboard."""

import asyncio

import pytest

from pages import attended, hits
from support import until

FORM = """<form onsubmit="hit('sent'); return false"><input aria-label=Note><button>Send</button></form>
<button aria-expanded=false onclick="hit('one')">One</button>
<button onclick="hit('two')">Two</button><input aria-label=Mine>"""
SLOW_TURN = 'click("One")\nwait(seconds=30)\nclick("Send")'


async def first_call_done(rig):
    await until(lambda: rig.loop.transcript.turns and rig.loop.transcript.turns[0].feedback)


async def test_25_a_held_enter_allows_one_proposal_and_sends_nothing(rig):
    async with attended(rig, FORM, 'write("Note", "hello")\nwait(seconds=0.5)', 'click("Send")'):
        await rig.user.proposal()
        while len(rig.policy.contexts) < 2:
            await rig.page.keyboard.down("Enter")
        await rig.user.sees("Click “Send”")
        for _ in range(3):
            await rig.page.keyboard.down("Enter")
        await rig.page.keyboard.up("Enter")
        await asyncio.sleep(0.3)
    assert await hits(rig) == [] and await rig.page.get_by_label("Note").input_value() == "hello"
    assert [turn.outcome for turn in rig.loop.transcript.turns] == ["allowed", "open"]


async def test_25_a_second_tap_of_enter_does_not_press_the_button_again(rig):
    async with attended(rig, FORM, 'click("Send")\nwait(seconds=2)'):
        await rig.user.proposal()
        await rig.page.keyboard.press("Enter")
        await first_call_done(rig)
        await rig.page.keyboard.press("Enter")
        await rig.finish()
    assert await hits(rig) == ["sent"]


async def test_25_enter_in_a_pages_field_is_the_pages_and_allows_nothing(rig):
    async with attended(rig, FORM, 'click("Send")'):
        await rig.user.proposal()
        await rig.page.get_by_label("Note").press("Enter")
        await rig.user.press("Hand back")
        proposal, *_ = await rig.finish()
    assert await hits(rig) == ["sent"] and (proposal.outcome, proposal.feedback) == ("corrected", [])


@pytest.mark.parametrize("how", ["click", "key"])
async def test_25_the_users_input_between_calls_cancels_the_rest(rig, how):
    async with attended(rig, FORM, SLOW_TURN):
        await rig.user.press("Allow")
        await first_call_done(rig)
        await (rig.page.get_by_text("Two").click() if how == "click" else rig.page.keyboard.press("x"))
        await rig.user.sees("You are driving")
        await rig.page.get_by_label("Mine").press_sequentially("mine")
        await rig.user.press("Hand back")
        turn, correction, _ = await rig.finish()
    assert await hits(rig) == (["one", "two"] if how == "click" else ["one"])
    assert turn.feedback[2] == "not done: the user stepped in" and correction.calls[-1].message == "mine"


async def test_25_the_users_click_stops_the_agent_in_the_middle_of_typing(rig):
    slow = "<script>onkeyup = () => { for (const end = Date.now() + 40; Date.now() < end; ); }</script>"
    async with attended(rig, FORM + slow, f'write("Note", "{"a" * 80}")\nclick("Send")'):
        await rig.user.press("Allow")
        await rig.page.wait_for_function("$('input').value.length > 1")
        await rig.page.mouse.click(900, 300)
        await rig.user.press("Hand back")
        await rig.finish()
    assert await hits(rig) == [] and len(await rig.page.get_by_label("Note").input_value()) < 80


@pytest.mark.parametrize("key", ["Alt+Shift+KeyS", "Escape"])
@pytest.mark.parametrize("doing", ["thinking", "acting"])
async def test_the_stop_key_works_at_once(rig, key, doing):
    reply = SLOW_TURN if doing == "acting" else lambda _: asyncio.Event().wait()
    async with attended(rig, FORM, reply, autopilot=True):
        await (first_call_done(rig) if doing == "acting" else until(lambda: rig.policy.contexts))
        await rig.page.keyboard.press(key)
        await rig.turns()
    assert rig.episode.status == "stopped" and "sent" not in await hits(rig)


async def test_the_agents_own_escape_stops_nothing(rig):
    async with attended(rig, FORM, 'press_keys("Escape")\nclick("One")', autopilot=True):
        await rig.turns()
    assert rig.episode.status == "done" and await hits(rig) == ["one"]
