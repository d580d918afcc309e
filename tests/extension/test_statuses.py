"""Rewards and the loop detector go by the extension's typed status, whatever a page calls its controls."""

from backseat_backend.signals.rules import signals_in

PAGE = """<button>Idle; twice</button><button onclick="n.textContent++">Add; page unchanged; nothing moved</button>
<p id=n>0</p><button onclick="window.location = origin.replace('127.0.0.1', 'localhost')">Away</button>"""


async def test_each_call_is_stored_with_what_came_of_it_and_a_name_cannot_change_that(rig):
    add = 'click("Add; page unchanged; nothing moved")'
    replies = ['click("Idle; twice")', 'scroll("down")', f'click("Gone")\n{add}', 'click("Away")', *[add] * 3]
    turns = await rig.run(PAGE, *replies)
    statuses = [["unchanged"], ["not_scrolled"], ["failed", "skipped"], ["off_site"], *[["ok"]] * 4]
    assert [turn.statuses for turn in turns] == statuses
    blamed = [(each.turn_id, each.kind) for each in signals_in(rig.episode, turns, [])]
    assert blamed == [(turns[0].id, "no change"), (turns[2].id, "error")]
    assert not any("warning" in line for turn in turns for line in turn.feedback)


async def test_a_step_that_the_page_overtook_is_not_blamed_on_the_policy(rig):
    await rig.start("<main><h1>Invoice 1</h1><button>Pay</button></main>", 'click("Pay")')
    await rig.user.sees("Click “Pay”")
    await rig.page.evaluate("history.pushState(0, '', '/2'); document.querySelector('h1').textContent = 'Invoice 2'")
    await rig.user.press("Allow")
    turns = await rig.finish()
    assert turns[0].statuses == ["interrupted"]
    assert "error" not in [each.kind for each in signals_in(rig.episode, turns, [])]
