"""Fifty like items are work; the same step on the same page is a loop."""

import pytest

from backseat_shared.prompt.compact import quote
from pages import attended, hits, start, unattended

ROWS = [
    f"""<tr><td><input type=checkbox aria-label=Read><td>Mail {number}
    <td><button onclick="hit([{number}, this.closest('tr').querySelector(':checked') != null]);
      this.closest('tr').remove()">Delete</button><button onclick="hit('forever')">Delete forever</button>"""
    for number in range(1, 51)
]
CLOCK = "<p id=t></p><script>setInterval(() => t.textContent = Date.now(), 50)</script>"


def next_item(seen):
    box, button = seen.observation.elements[:2]
    return f"click({quote(box.name)})\nclick({quote(button.name)})"


@pytest.mark.parametrize(("items", "limit"), [(9, 7), pytest.param(50, 30, marks=pytest.mark.slow)])
async def test_27_many_items_are_allowed_at_once_and_go_on_past_the_turn_limit(rig, items, limit):
    page = f"<table>{''.join(ROWS[:items])}</table><button onclick=\"hit('all')\">Delete all</button>"
    await start(rig, page, *[next_item] * items, 'click("Delete all")', max_turns=limit, may_go_on=True)
    await rig.user.press("Do all like this")
    assert any(f"{limit} turns" in line for line in await rig.user.sees("Paused"))
    assert len(await hits(rig)) == limit
    await rig.user.press("Resume")
    await rig.user.sees("Click “Delete all”")
    assert await hits(rig) == [[number, True] for number in range(1, items + 1)]
    assert not any("warning" in line for turn in rig.loop.transcript.turns for line in turn.feedback)


async def test_27_another_button_of_the_same_row_is_not_alike(rig):
    async with attended(rig, f"<table>{''.join(ROWS)}</table>", next_item, 'click("Delete forever (Mail 2)")'):
        await rig.user.press("Do all like this")
        await rig.user.sees("Click “Delete forever (Mail 2)”")
    assert await hits(rig) == [[1, True]]


async def test_27_one_button_that_brings_up_item_after_item_is_no_loop(rig):
    body = "<p>Item 0</p><button onclick=\"hit(1); $('p').textContent = `Item ${hits.length}`\">Next</button>"
    await start(rig, body, *['click("Next")'] * 8, guard=unattended(rig))
    turns = await rig.turns()
    assert len(await hits(rig)) == 8 and not any("warning" in turn.feedback[0] for turn in turns)


@pytest.mark.parametrize(
    ("body", "replies"),
    [
        (f"<button>Stuck</button>{CLOCK}", ['click("Stuck")'] * 12),
        ("<label><input type=checkbox> Stuck</label>", ['click("Stuck")'] * 14),
    ],
    ids=["no effect beside a clock", "to and fro"],
)
async def test_a_loop_is_warned_of_and_then_stopped(rig, body, replies):
    await start(rig, body, *replies, guard=unattended(rig))
    turns = await rig.turns()
    warned = ["warning" in turn.feedback[0] for turn in turns]
    assert warned[:2] == [False, False] and warned[-3:] == [True] * 3 and len(turns) < len(replies)
    assert (rig.episode.status, rig.loop.transcript.cause) == ("failed", "loop")
