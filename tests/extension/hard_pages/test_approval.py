"""An approval holds for the page and the record that the user saw, and for nothing that has come in their place."""

import pytest

from backseat_shared.sites import site_of
from pages import attended, hits, meanwhile, put, run
from support import until

DELETE = "<button onclick=\"hit('deleted')\">Delete</button>"
RECORD = f"<h1>Record 1</h1><p id=owner>Ann</p><input aria-label=Note>{DELETE}"
ROWS = "".join(
    f"<div style='height:40px'>{who} <button style='position:absolute;left:100px;width:200px;height:36px' "
    f"onclick=\"hit('{who}')\">Archive</button></div>"
    for who in ("Ann", "Bob")
)
CHANGES = {
    "hash": (RECORD, "location.hash = '2'", "another address"),
    "heading": (RECORD, "$('h1').textContent = 'Record 2'", "“Record 2” where it said “Record 1”"),
    "drawn afresh": (
        f"<main><p>Invoice 1</p>{DELETE}</main>",
        "$('main').innerHTML = $('main').innerHTML.replace('Invoice 1', 'Invoice 2')",
        "Invoice 2",
    ),
    "a pane below a toolbar": (
        f"<div>{DELETE}</div><ul><li>Tea<li>Jam</ul><div id=a>Tea</div><div id=b hidden>Jam</div>",
        "a.hidden = true; b.hidden = false",
        "Jam",
    ),
    "dialog": (f"<div role=dialog><p>Delete 1 file?</p>{DELETE}</div>", "$('p').after('And 300 more')", "300 more"),
    "hidden field": (f"<form><input type=hidden name=id value=1>{DELETE}</form>", "$('input').value = 2", "field"),
    "ticked rows": (f"{DELETE}<ul><li><input type=checkbox>Tea</ul>", "$('input').checked = true", "selection"),
    "picture": (
        f"<img src=/a.png width=200 height=200 style=display:block>{DELETE}",
        "$('img').src = '/b.png'",
        "b.png",
    ),
    "id": (f"<div data-id=1>{DELETE}</div>", "$('div').dataset.id = 2", "another address or record"),
    "frame": (f"{DELETE}<iframe src=/one></iframe>", "frames[0].location.hash = '2'", "another address"),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_an_allowed_step_does_not_run_on_another_record_and_the_user_is_told(rig, change):
    body, script, reason = CHANGES[change]
    put(rig.site, "/one", "A mail")
    async with attended(rig, body, 'scroll()\nclick("Delete")'):
        await rig.user.proposal()
        await rig.page.evaluate(f"() => {{ {script} }}")
        await rig.user.press("Allow")
        lines = await rig.user.sees("Finish the task")
    assert await hits(rig) == []
    assert any("not run (Click “Delete”)" in line and reason in line for line in lines)


async def test_clocks_counters_banners_and_the_turns_own_calls_spoil_no_approval(rig):
    body = f"""<nav>Inbox <b id=a>3</b></nav><p id=b>3 unread</p><p id=c>Saved</p><h1>Record 1</h1><i>now</i>
        <p id=d></p><input aria-label=Note oninput="e.textContent = value; history.replaceState(0, '', '?q=' + value)">
        <p id=e>Empty</p><p id=f>Tick 0</p>{DELETE}<script>let ticks = 0;
        setInterval(() => {{ d.textContent = new Date().toLocaleTimeString()
            f.textContent = `Tick ${{++ticks}}` }}, 700)
        </script>"""
    async with attended(rig, body, 'write("Note", "old")\nclick("Delete")'):
        await rig.user.proposal()
        await rig.page.evaluate("$('i').textContent = '1 minute ago'")
        await rig.page.evaluate("a.textContent = 4; b.textContent = '4 unread'; c.remove(); $('h1').after('Sale!')")
        await rig.page.wait_for_function("seen => f.textContent != seen", arg=await rig.page.inner_text("#f"))
        await rig.user.press("Allow")
        await rig.finish()
    assert await hits(rig) == ["deleted"]


async def test_live_figures_hold_up_no_link_and_no_task_for_good(rig):
    body = f"<h1>Server</h1><p id=load>Load 1</p><p>Jobs</p>{DELETE}<a href={put(rig.site, '/log', 'Log')}>Log</a>"
    replies = [
        meanwhile(rig, f"load.textContent = 'Load {number}'", f'click("{name}")')
        for number, name in enumerate(["Delete"] * 3, start=2)
    ]
    turns = await run(rig, body, *replies, meanwhile(rig, "load.textContent = 'Idle'", 'click("Log")'))
    assert [turn.feedback[0][:6] for turn in turns[:4]] == ["failed", "failed", "clicke", "clicke"]


@pytest.mark.parametrize("first", ['write("Note", "x")', 'click("Next")'])
async def test_a_later_call_does_not_delete_the_record_that_an_earlier_one_brought_up(rig, first):
    move = "\"$('h1').textContent = 'Record 2'\""
    async with attended(
        rig, f"<div oninput={move}>{RECORD}</div><button onclick={move}>Next</button>", f'{first}\nclick("Delete")'
    ):
        await rig.user.press("Allow")
        turn, _ = await rig.finish()
    assert await hits(rig) == [] and "Record 2" in turn.feedback[1]


async def test_a_point_does_not_pass_to_the_next_row_later_in_a_turn(rig):
    body = f"<body style=margin:0>{ROWS}<input aria-label=Note oninput=\"$('div').before($('div + div'))\">"
    async with attended(rig, body, 'write("Note", "x")\nclick(point_2d=[150, 20])'):
        await rig.user.press("Allow")
        turn, _ = await rig.finish()
    assert await hits(rig) == [] and "another row" in turn.feedback[1]


async def test_a_step_like_an_allowed_one_is_checked_too_and_then_asked_about(rig):
    swapped = meanwhile(rig, "owner.textContent = 'Bob'", 'click("Delete")')
    async with attended(rig, RECORD, 'click("Delete")', swapped, 'click("Delete")'):
        await rig.user.press("Do all like this")
        await until(lambda: len(rig.policy.contexts) >= 3)
        assert any("“Bob” where it said “Ann”" in line for line in await rig.user.sees("Backseat wants to"))
    assert await hits(rig) == ["deleted"]


async def test_a_site_that_was_blocked_meanwhile_gets_no_call(rig):
    async with attended(rig, RECORD, 'wait(seconds=0.5)\nclick("Delete")'):
        await rig.user.press("Allow")
        await rig.user.sees("Backseat is acting…")
        rig.store.sites.switch(site_of(rig.site.origin), blocked=True)
        await until(lambda: rig.loop._dialogue.status.phase == "paused")
    assert await hits(rig) == []


async def test_a_dialog_that_came_up_after_the_look_is_not_answered(rig):
    async def answer_the_next(_):
        await rig.page.evaluate("() => void setTimeout(() => hit(confirm('Delete everything?')))")
        await opened
        return "dialog(True)"

    opened = rig.page.wait_for_event("dialog")
    await run(rig, RECORD, answer_the_next, "dialog(False)")
    assert await hits(rig) == [False]
