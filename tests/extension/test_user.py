"""What the user can do about a proposal, with real input in the page."""

import asyncio

from sqlmodel import select

from backseat_shared.prompt.compact import format_reply
from backseat_shared.tables import Event
from support import until

FORM = """<form method=post action=/next><p>Some text to select</p>
<label><input type=radio name=way value=a> Slow</label><label><input type=radio name=way value=b> Fast</label>
<input name=note aria-label=Note><select name=size aria-label=Size><option>S<option>M</select>
<button>Continue</button></form><button type=button onclick="window.count = (window.count ?? 0) + 1">Count</button>
<div style="height:3000px"></div>"""


def story(turns):
    return [(turn.actor, turn.outcome, turn.remark or format_reply(turn.calls)) for turn in turns[:-1]]


async def count(rig):
    return await rig.page.evaluate("window.count ?? 0")


async def test_nothing_happens_until_the_user_allows_it(rig):
    await rig.start(FORM, 'click("Count")')
    assert await rig.user.proposal() == ["Click “Count”"]
    await asyncio.sleep(0.5)
    assert await count(rig) == 0
    await rig.page.keyboard.press("Enter")
    assert story(await rig.finish()) == [("policy", "allowed", 'click("Count")')]
    assert await count(rig) == 1
    await rig.page.wait_for_selector("backseat-overlay", state="detached")


async def test_a_held_enter_allows_one_proposal(rig):
    await rig.start(FORM, 'click("Count")', 'click("Count")\nclick("Slow")')
    await rig.user.proposal()
    await rig.page.keyboard.down("Enter")
    await rig.user.sees("Click “Slow”")
    await rig.page.keyboard.down("Enter")
    await rig.page.keyboard.up("Enter")
    await asyncio.sleep(0.5)
    assert await count(rig) == 1


async def test_the_agents_own_input_neither_approves_nor_is_recorded(rig):
    await rig.start(FORM, 'click("Count")\npress_keys("Enter")\nwrite("Note", "x")', 'click("Fast")')
    await rig.user.press("Allow")
    await rig.user.sees("Click “Fast”")
    await asyncio.sleep(0.5)
    assert [(turn.actor, turn.outcome) for turn in rig.loop.transcript.turns] == [
        ("policy", "allowed"),
        ("policy", "open"),
    ]
    assert await count(rig) == 2


async def test_events_faked_by_the_page_approve_nothing_and_teach_nothing(rig):
    await rig.start(FORM, 'click("Count")')
    await rig.user.proposal()
    await rig.page.evaluate("""() => {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", altKey: true, bubbles: true }));
        const radio = document.querySelector("[value=b]"), { x, y } = radio.getBoundingClientRect();
        for (const type of ["pointerdown", "pointerup", "click"]) {
            radio.dispatchEvent(new PointerEvent(type, { bubbles: true, clientX: x + 4, clientY: y + 4 }));
        }
    }""")
    await asyncio.sleep(0.5)
    assert [turn.outcome for turn in rig.loop.transcript.turns] == ["open"]


async def test_doing_something_else_is_a_correction_on_the_proposals_own_page(rig):
    await rig.start(FORM, 'click("Slow")\nclick("Continue")')
    await rig.user.proposal()
    await rig.page.get_by_text("Fast").click()
    await rig.user.sees("You are driving")
    assert not {turn.id for turn in rig.loop.transcript.turns} & set(rig.store.shown_turn_ids())
    await rig.user.press("Hand back")
    proposal, correction, _ = turns = await rig.finish()

    assert story(turns) == [
        ("policy", "corrected", 'click("Slow")\nclick("Continue")'),
        ("user", "shown", 'click("Fast")'),
    ]
    assert rig.site.posted == []
    assert (correction.corrects, correction.screenshot) == (proposal.id, proposal.screenshot)
    assert correction.observation.elements == proposal.observation.elements
    assert "checked" in correction.next_observation.elements[1].states
    assert correction.id in rig.store.shown_turn_ids()
    assert [step.calls for step in rig.policy.contexts[1].history] == [correction.calls]
    with rig.store.session() as session:
        events = session.exec(select(Event).where(Event.episode_id == rig.episode.id)).all()
    assert sorted(event.payload["type"] for event in events) == ["acted", "allowed", "control"]


async def test_a_correction_is_split_where_the_page_changes(rig):
    rig.site.put("/next", "<button>Confirm</button>")
    await rig.start(FORM, 'click("Slow")')
    await rig.user.proposal()
    await rig.page.get_by_label("Size").focus()
    await rig.page.keyboard.press("ArrowDown")
    await rig.page.get_by_label("Note").click()
    await rig.page.keyboard.type("ring twicx")
    await rig.page.keyboard.press("Backspace")
    await rig.page.keyboard.type("e\n")
    await rig.page.wait_for_url("**/next")
    await rig.user.sees("You are driving")
    await rig.page.get_by_text("Confirm").click()
    await rig.page.keyboard.press("Enter")
    turns = await rig.finish()
    assert story(turns)[1:] == [
        ("user", "shown", 'select("Size", "M")\nwrite("Note", "ring twice")\npress_keys("Enter")'),
        ("user", "shown", 'click("Confirm")'),
    ]
    assert turns[2].observation.url.endswith("/next")
    assert rig.site.posted == [{"note": "ring twice", "size": "M"}]


async def test_doing_what_was_proposed_is_approval(rig):
    await rig.start(FORM, 'click("Count")')
    await rig.user.proposal()
    await rig.page.get_by_text("Count", exact=True).click()
    await rig.user.press("Hand back")
    assert [outcome for _, outcome, _ in story(await rig.finish())] == ["allowed", "noted"]
    assert await count(rig) == 1


async def test_scrolling_and_selecting_text_teach_nothing(rig):
    await rig.start(FORM, 'click("Count")')
    await rig.user.proposal()
    await rig.page.get_by_text("Some text").dblclick(position={"x": 10, "y": 8})
    await rig.page.mouse.wheel(0, 300)
    await asyncio.sleep(0.6)
    await rig.user.press("Allow")
    assert story(await rig.finish()) == [("policy", "allowed", 'click("Count")')]


async def test_a_password_that_the_user_types_is_never_stored_even_once_revealed(rig):
    await rig.start("<input id=p type=password aria-label=Key><button onclick=\"p.type = 'text'\">Show</button>")
    await rig.user.proposal()
    await rig.page.get_by_label("Key").click()
    await rig.page.keyboard.type("hunter2")
    await rig.page.get_by_text("Show").click()
    await rig.user.press("Hand back")
    assert story(await rig.finish())[1] == ("user", "noted", 'write("Key", "")\nclick("Show")')
    assert not any(b"hunter2" in path.read_bytes() for path in rig.store.home.glob("backseat.db*"))


async def test_a_remark_rejects_the_proposal_and_reaches_the_next_prompt(rig):
    await rig.start(FORM, 'click("Count")')
    await rig.user.proposal()
    await rig.user.remark("<b>Not</b> that one")
    turns = await rig.finish()
    assert story(turns) == [("policy", "rejected", 'click("Count")'), ("user", "noted", "<b>Not</b> that one")]
    assert rig.policy.contexts[1].history[-1].remark == "<b>Not</b> that one"
    assert await count(rig) == 0


async def test_stop_works_while_the_model_is_thinking(rig):
    await rig.start(FORM, None)
    await until(lambda: rig.policy.contexts)
    await rig.user.press("Stop")
    assert (await rig.turns(), rig.episode.status) == ([], "stopped")


async def test_typing_just_before_a_stop_is_kept(rig):
    await rig.start(FORM, 'click("Slow")')
    await rig.user.proposal()
    await rig.page.get_by_label("Note").click()
    await rig.page.keyboard.type("mine")
    await rig.user.press("Stop")
    turns = await rig.turns()
    assert (turns[-1].outcome, format_reply(turns[-1].calls)) == ("shown", 'write("Note", "mine")')
    assert rig.episode.status == "stopped"
