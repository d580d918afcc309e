"""A remark or a correction makes a lesson, or the user is told why not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backseat_backend.agent.unlearned import note_on_unlearned
from backseat_backend.episode.transcript import Transcript
from backseat_backend.server.app import serving
from backseat_shared.lessons.capture import lessons_in
from backseat_shared.lessons.secrets import holds_secret
from socket_client import Client
from support import ScriptedPolicy, element, observation, store_episode

BOXES = [element(each, "checkbox") for each in ("Pin to top", "Show password", "Require a password change")]
PAGE = observation(*BOXES, element("Post"))
POST, PIN, SCROLL = 'click("Post")', 'click("Pin to top")', 'scroll("down")'


@pytest.mark.parametrize(
    "remark",
    [
        "Always tick Pin to top",
        "pin it to the sidebar",
        "Drop the pin on the depot",
        "Leave Show password alone",
        "Tick Require a password change for new staff",
        "The OTP column is the one to sort by",
        "Use order number 1234567890123",
        "Enter the promo code SPRING",
    ],
)
def test_a_remark_that_only_has_such_a_word_holds_no_secret(remark):
    assert not holds_secret(remark, PAGE)


@pytest.mark.parametrize(
    "remark",
    [
        "My PIN is 4921",
        "pin 4921",
        "use 4921 as the pin",
        "type 492 for the CVV",
        "the password is otter",
        "otter is my password",
        "Tick Show password and type hunter2",
        "Das Passwort ist Otter",
        "pay with 4111 1111 1111 1111 12/30",
        "token: a8f3k2m9x1",
    ],
)
def test_a_remark_that_gives_a_secret_holds_one(remark):
    assert holds_secret(remark, PAGE)


@settings(max_examples=40)
@given(st.text(max_size=80), st.text("pasword ()[*\\", min_size=1, max_size=20).filter(str.strip))
def test_a_password_is_found_in_any_text_on_any_page(around, label):
    page = observation(element(label), element(f"{label} 2", states=["secret"]))
    assert holds_secret(f"{around} {label} my password is otter7 {around}", page)


@pytest.mark.parametrize(
    ("story", "lessons", "reason"),
    [
        ([("rejected", POST), ("remark", "Always tick Pin to top")], 1, ""),
        ([("rejected", POST), ("remark", "My PIN is 4921"), ("open", POST)], 0, "seems to hold a password"),
        ([("rejected", POST), ("remark", "My PIN is 4921"), ("allowed", POST)], 0, ""),
        ([("corrected", POST), ("shown", SCROLL)], 0, "only a step on a named control"),
        ([("corrected", POST), ("shown", PIN), ("shown", SCROLL)], 1, ""),
        ([("corrected", POST), ("shown", f"{PIN}\n{PIN}")], 0, "undid one another"),
        ([("unattended", 'ask_user("Which?")'), ("remark", "The blue one")], 0, "an answer to a question"),
    ],
)
def test_the_note_says_why_the_users_last_word_made_no_lesson(store, story, lessons, reason):
    episode, turns = store_episode(store, "Post the notice", PAGE, *story)
    note = note_on_unlearned(Transcript(store, episode, turns))
    assert len(lessons_in(episode, turns)) == lessons and reason in note and bool(note) == bool(reason)


def test_the_note_tells_of_a_switch_and_of_a_task_that_is_not_stored(store):
    transcript = Transcript(store, *store_episode(store, "Post the notice", PAGE, ("shown", PIN)))
    transcript.is_private = True
    assert "not being stored" in note_on_unlearned(transcript)
    store.sites.switch("shop.test", train=False)
    assert "switched off for this site" in note_on_unlearned(transcript)


async def test_the_panel_is_told_until_the_next_proposal_is_allowed(store):
    async with serving(store, ScriptedPolicy(POST, PIN, POST)) as server, Client(server) as client:
        await client.hello()
        await client.start()
        await client.tell("remarked", await client.answer_until("proposing", PAGE), text="My PIN is 4921")
        status = await client.answer_until("proposing", PAGE)
        assert status["note"].startswith("No lesson was made, because the remark seems to hold")
        await client.tell("allowed", status, proposal_id=status["proposal"]["id"])
        assert (await client.answer_until("proposing", PAGE))["note"] == ""
