"""Lessons, teach mode and signals, with real input in the page and the panel."""

import pytest
from playwright.async_api import expect

from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply
from support import until

FORM = """<form method=post action=/next><label><input type=radio name=way value=a> Slow</label>
<label><input type=radio name=way value=b> Fast</label><label><input type=radio name=pay value=c> Cash</label>
<input name=note aria-label=Note><button>Continue</button></form>"""
WRONG = 'click("Slow")\nclick("Continue")'


@pytest.fixture(autouse=True)
def next_page(rig):
    rig.site.put("/next", "<title>Next</title><button>Confirm</button>")


def hints(rig, turn=0):
    return [hint.line for hint in rig.policy.contexts[turn].hints]


def kinds(rig):
    extract(rig.store, rig.store.episodes()[-1])
    return [each.kind for each in rig.store.signals.of(rig.store.episodes()[-1].id)]


async def next_task_gets(rig):
    await rig.run(FORM)
    return hints(rig)


async def test_a_correction_is_shown_in_the_panel_and_recalled_until_it_is_discarded(rig, panel):
    await rig.page.bring_to_front()
    await rig.start(FORM, WRONG)
    await rig.user.proposal()
    await rig.page.get_by_text("Fast").click()
    await rig.page.get_by_text("Cash").click()
    await rig.user.press("Hand back")
    fast, cash = (panel.get_by_role("region", name=f"Click “{name}”") for name in ("Fast", "Cash"))
    await expect(fast.get_by_role("button", name="Always")).to_have_attribute("aria-pressed", "true")
    await cash.get_by_role("button", name="Just this once").click()
    await rig.finish()
    await panel.get_by_role("button", name="No", exact=True).click()
    await until(lambda: "thumbs" in kinds(rig))
    assert [each.keep for each in rig.store.lessons.all(rig.episode.id)] == ["always", "once"]
    assert await next_task_gets(rig) == ['Lesson: click("Fast")']
    assert [hint.line for hint in (await rig.turns())[0].hints] == hints(rig)

    await rig.start(FORM, 'click("Fast")\nclick("Continue")')
    await rig.user.proposal()
    await rig.user.remark("<b>Slow</b> from now on")
    card = panel.get_by_role("region", name="<b>Slow</b> from now on")
    await expect(card).to_contain_text("It replaces: Click “Fast”")
    await rig.user.sees("Finish the task")
    assert hints(rig, 1) == ["Lesson: <b>Slow</b> from now on", 'Lesson: click("Slow")']
    await rig.user.press("Stop")
    await rig.turns()
    await card.get_by_role("button", name="Discard").click()
    await until(lambda: rig.store.lessons.all(rig.episode.id)[0].keep == "discard")
    assert await next_task_gets(rig) == ['Lesson: click("Fast")']

    rig.store.sites.switch(rig.site.origin.removeprefix("http://"), train=False)
    assert await next_task_gets(rig) == []


async def test_the_right_steps_outlast_a_correction_which_then_edits_the_next_tasks_proposal(rig):
    await rig.start(FORM, f'write("Note", "Side door")\n{WRONG}', WRONG)
    await rig.user.proposal()
    await rig.page.get_by_text("Fast").click()
    await rig.user.press("Hand back")
    await until(lambda: len(rig.policy.contexts) == 2)
    assert await rig.user.proposal() == ["Type “Side door” into “Note”", "Click “Continue”"]
    await rig.user.press("Allow")
    turns = await rig.finish()
    assert turns[2].hints, "an edited turn needs hints to be trained on as an example"

    await rig.run(FORM, WRONG)
    assert rig.site.posted == [{"way": "b", "note": "Side door"}, {"way": "b"}]


async def teach(rig, panel):
    await rig.open(FORM)
    await rig.page.bring_to_front()
    await panel.get_by_label("What should it do").fill("Test the fast way")
    await panel.get_by_role("button", name="Teach it").click()
    await rig.user.sees("You are teaching")
    await rig.page.get_by_text("Fast").click()
    await rig.page.get_by_text("Continue").click()
    await rig.page.get_by_text("Confirm").wait_for()
    await rig.user.sees("You are teaching")
    await rig.page.get_by_text("Confirm").click()
    episode = rig.store.episodes()[-1]
    await until(lambda: len(rig.store.turns(episode.id)) == 2)
    return episode


async def test_a_recording_becomes_a_demonstration_once_it_is_finished(rig, panel):
    asked = len(rig.default_policy.contexts)
    episode = await teach(rig, panel)
    assert not {turn.id for turn in rig.store.turns(episode.id)} & {*rig.store.shown_turn_ids()}
    await panel.get_by_role("button", name="Pause").click()
    await rig.user.press("Resume")
    await rig.user.press("Finish")
    await expect(panel.get_by_role("heading", name="Recorded")).to_be_visible()

    turns = rig.store.turns(episode.id)
    assert [format_reply(turn.calls) for turn in turns] == [
        'click("Fast")\nclick("Continue")',
        'click("Confirm")',
        "done()",
    ]
    assert [turn.id for turn in turns] == rig.store.shown_turn_ids()[-3:]
    assert all(turn.screenshot for turn in turns) and len(rig.default_policy.contexts) == asked
    assert len(rig.store.lessons.all(episode.id)) == 3


async def test_a_recording_that_is_stopped_teaches_nothing(rig, panel):
    episode = await teach(rig, panel)
    await rig.user.press("Stop")
    await expect(panel.get_by_text("Nothing is learned")).to_be_visible()
    assert not {turn.id for turn in rig.store.turns(episode.id)} & {*rig.store.shown_turn_ids()}
    assert not rig.store.lessons.all(episode.id)


async def test_going_back_straight_after_a_step_speaks_against_it(rig):
    await rig.start(FORM, WRONG, 'click("Confirm")')
    await rig.user.press("Allow")
    await rig.user.sees("Click “Confirm”")
    await rig.page.evaluate("history.back()")
    await rig.user.press("Hand back")
    turns = await rig.finish()
    assert kinds(rig) == ["allowed", "undone", "allowed"]
    assert [turn.outcome for turn in turns] == ["allowed", "withdrawn", "allowed"]


async def test_signing_in_instead_of_answering_teaches_nothing(rig):
    rig.site.put(
        "/login", "<title>Sign in</title><input type=password aria-label=Key value=saved><button>Enter</button>"
    )
    await rig.start(f"<a href=/login>Account</a>{FORM}", WRONG)
    await rig.user.proposal()
    await rig.page.get_by_text("Account").click()
    await rig.page.get_by_label("Key").wait_for()
    await rig.user.sees("You are driving")
    await rig.page.get_by_role("button", name="Enter").click()
    await rig.user.press("Hand back")
    turns = await rig.finish()
    assert [turn.outcome for turn in turns[:-1]] == ["withdrawn", "noted", "noted"]
    assert kinds(rig) == ["allowed"] and not rig.store.lessons.all(rig.episode.id)


async def test_going_back_while_the_model_thinks_counts_too(rig):
    await rig.start(FORM, WRONG, None)
    await rig.user.press("Allow")
    await until(lambda: len(rig.policy.contexts) == 2)
    await rig.page.evaluate("history.back()")
    await rig.user.press("Hand back")
    await rig.finish()
    assert kinds(rig) == ["allowed", "undone", "allowed"]


async def test_the_bar_leaves_the_button_at_the_end_of_a_page_free_to_be_taught(rig):
    end = '<div style="height:2000px"></div><button style="display:block;margin:auto">Save</button>'
    await rig.start(f"<label><input type=checkbox> Gift</label><button>Cancel</button>{end}", 'click("Cancel")')
    await rig.user.proposal()
    await rig.page.get_by_text("Gift").click()
    await rig.user.sees("You are driving")
    await rig.page.get_by_role("button", name="Save").click(timeout=10_000)
    await rig.user.press("Hand back")
    await rig.finish()
    assert format_reply((await rig.turns())[1].calls) == 'click("Gift")\nclick("Save")'


async def test_a_proposal_names_the_lesson_that_edited_it_which_can_be_dropped_there(rig, panel):
    await rig.page.bring_to_front()
    await rig.start(FORM, WRONG)
    await rig.user.proposal()
    await rig.page.get_by_text("Fast").click()
    await rig.user.press("Hand back")
    await rig.finish()
    (lesson,) = rig.store.lessons.all(rig.episode.id)

    await rig.start(FORM, WRONG, WRONG)
    await rig.user.sees("With your lesson: Click “Fast”")
    await panel.get_by_role("button", name="Drop the lesson: Click “Fast”").click()
    await rig.user.sees("Click “Slow”")
    await expect(panel.get_by_text("With your lesson")).to_be_hidden()
    assert rig.store.lessons.all(lesson.episode_id)[0].keep == "discard"
    assert [turn.outcome for turn in rig.store.turns(rig.episode.id)] == ["withdrawn", "open"]
