"""What becomes of a turn that the local model is not sure of."""

import pytest

from backseat_backend.agent.loop import Job
from pages import grant_autopilot, put, unattended
from support import Calibrated

PAGE = """<a href=/edit>Edit</a> <a href="/remove?action=delete&id=4">Tidy</a>
<form method=post><input name=guest aria-label=Guest><button>Go on</button></form>"""
SEND = 'write("Guest", "Ann")\nclick("Go on")'


async def start(rig, *replies, **job):
    put(rig.site, "/edit", PAGE)
    await rig.browser.open(put(rig.site, "/", PAGE))
    rig.policy = Calibrated(*replies)
    rig.loop = rig.browser.connection.start(Job("Add Ann", 6, **{"heeds_confidence": True, **job}), rig.policy)


async def test_it_asks_to_be_shown_and_then_offers_its_guess_for_approval_even_on_autopilot(rig):
    grant_autopilot(rig)
    await start(rig, *[('write("Guest", "Ann")', False)] * 2, ("done()", True), may_go_on=True)
    await rig.user.sees(
        "I don't know this one. Show me? Do the next step and hand back, or hand back now for my guess."
    )
    assert not rig.loop.transcript.turns
    await rig.user.press("Hand back")
    await rig.user.sees("The local model is not sure of this, so read it first.")
    assert await rig.page.input_value("input") == ""
    await rig.user.press("Allow")
    assert (await rig.turns())[0].outcome == "allowed"
    assert await rig.page.input_value("input") == "Ann"


@pytest.mark.parametrize("guess", [SEND, 'click("Tidy")', "done()"])
async def test_unattended_a_guess_may_open_a_form_but_neither_writes_nor_says_done(rig, guess):
    await start(rig, ('click("Edit")', False), (guess, False), guard=unattended(rig))
    await rig.turns()
    assert (rig.episode.status, rig.episode.cause, rig.site.posted) == ("failed", "gave up", [])
    assert "is not sure" in rig.episode.error and rig.page.url.endswith("/edit")


@pytest.mark.parametrize(("is_sure", "heeds"), [(True, True), (None, True), (False, False)])
async def test_a_sure_turn_runs_as_does_any_in_practice(rig, is_sure, heeds):
    await start(rig, (SEND, is_sure), ("done()", is_sure), guard=unattended(rig), heeds_confidence=heeds)
    await rig.turns()
    assert (rig.episode.status, rig.site.posted) == ("done", [{"guest": "Ann"}])
