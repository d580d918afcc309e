"""One edit history for each moment of a task, through the dashboard's routes and a real store."""

from datetime import timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from backseat_backend.dashboard import learning
from backseat_backend.dashboard.corrections import correct
from backseat_backend.dashboard.replay import replay
from backseat_backend.server.lesson_routes import correction_routes, lesson_routes
from backseat_backend.server.reviews import take_review
from backseat_backend.signals.extractor import extract
from backseat_shared.errors import BackseatError
from backseat_shared.lessons.recall import in_force
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.protocol.api import Revision
from backseat_shared.protocol.messages import Kept, Rated
from backseat_shared.store import order
from backseat_shared.store.store import Store
from backseat_shared.tables import Keep, now
from support import element, observation, store_episode, store_session

SIZES = [element(each, "radio", group=1) for each in ("Small", "Medium", "Large")]
PAGE = observation(*SIZES, *(element(each, "checkbox") for each in ("Lid", "Straw", "Napkin")), element("Order"))


def clicks(names):
    return "\n".join(f'click("{name}")' for name in names.split())


def task(store, *story, **columns):
    episode, turns = store_episode(store, "Order a coffee", PAGE, *((each, clicks(names)) for each, names in story))
    store.save(episode.sqlmodel_update(columns))
    extract(store, episode)
    return turns


def edit(store, turn, names):
    return correct(store, turn.id, Revision(calls=parse_reply(clicks(names))))


def in_use(store):
    return sorted(each.remark or each.call.target for each in in_force(store.lessons.on("shop.test", None)))


def lesson_on(store, name):
    return next(each for each in reversed(store.lessons.all()) if each.call and each.call.target == name)


def test_a_lesson_edited_to_the_first_proposal_teaches_that(store):
    _, shown = task(store, ("corrected", "Small Order"), ("shown", "Large"))
    assert "That is what it first proposed. It is a lesson" in edit(store, shown, "Small")
    assert in_use(store) == ["Small"]


def test_taking_back_an_added_step_says_why_no_lesson_is_left(store):
    _, shown = task(store, ("corrected", "Order"), ("shown", "Lid Order"))
    assert "taken back" in edit(store, shown, "Order") and in_use(store) == []
    assert "taken back" in replay(store, store.episode(shown.episode_id)).turns[1].no_lesson


def test_the_last_edit_holds_wherever_it_was_made(store):
    proposal, shown = task(store, ("corrected", "Order"), ("shown", "Lid"))
    edit(store, shown, "Straw")
    assert "No longer used: Click “Straw”" in correct(store, proposal.id, Revision(remark="Ask for a tray"))
    assert in_use(store) == ["Ask for a tray"]
    edit(store, store.turns(store.lessons.all()[-1].episode_id)[-1], "Napkin")
    assert in_use(store) == ["Napkin"]
    assert "Nothing was changed" in edit(store, proposal, "Napkin")
    assert not any(each.hints for each in store.signals.weighed()[0].values())
    with pytest.raises(BackseatError, match="A later edit has replaced"):
        store.lessons.keep(lesson_on(store, "Lid").id, Keep.ALWAYS)


def test_a_correction_that_was_split_into_turns_is_one_moment_with_its_proposal(store):
    episode, (proposal, agreed, shown) = store_episode(
        store,
        "Order a coffee",
        PAGE,
        ("corrected", clicks("Lid Order")),
        *(("shown", clicks(e)) for e in ("Lid", "Straw")),
    )
    store.save(agreed.sqlmodel_update({"outcome": "noted"}), shown.sqlmodel_update({"corrects": proposal.id}))
    extract(store, episode)
    edit(store, proposal, "Lid Napkin Order")
    assert in_use(store) == ["Napkin"]


def test_a_deleted_lesson_stays_deleted_through_edits_until_it_is_used_again(store):
    _, shown = task(store, ("corrected", "Order"), ("shown", "Lid Large"))
    store.lessons.keep(lesson_on(store, "Lid").id, Keep.DISCARD)
    edit(store, shown, "Medium")
    assert "Still not used, as you chose: Click “Lid”" in edit(store, shown, "Lid Small")
    assert in_use(store) == ["Small"]
    assert [each.text for each in learning.lessons(store)].count("Click “Lid”") == 1
    store.lessons.keep(lesson_on(store, "Lid").id, Keep.ALWAYS)
    edit(store, shown, "Lid Large")
    assert in_use(store) == ["Large", "Lid"]


BOXES = st.sampled_from(["Lid", "Straw", "Napkin"])


@settings(max_examples=6)
@given(st.lists(st.sets(BOXES, min_size=1) | BOXES, min_size=3, max_size=6))
def test_any_run_of_edits_and_deletions_leaves_the_last_edit_without_the_deleted(tmp_path_factory, changes):
    store = Store(tmp_path_factory.mktemp("home"))
    turns, taught, deleted = task(store, ("corrected", "Order"), ("shown", "Lid Straw")), {"Lid", "Straw"}, set()
    for number, change in enumerate(changes):
        if isinstance(change, set):
            edit(store, turns[number % 2], " ".join(sorted(change)))
            if taught | change <= deleted:  # it does nothing but teach them again
                deleted -= change
            taught = change
        elif change in taught:
            store.lessons.keep(lesson_on(store, change).id, Keep.DISCARD)
            deleted.add(change)
        assert in_use(store) == sorted(taught - deleted)


def test_a_later_correction_leads_to_its_task_and_its_turn(store):
    [turn] = task(store, ("allowed", "Small"))
    edit(store, turn, "Large")
    [row], copy = learning.lessons(store), store.episode(store.lessons.all()[0].episode_id)
    assert (row.episode_id, row.turn_id) == (turn.episode_id, turn.id)
    shown = replay(store, copy)
    assert (shown.id, shown.turns[0].revisits) == (turn.episode_id, ["Click “Large”"])


@pytest.mark.parametrize(
    ("revision", "switches", "reason"),
    [
        (Revision(remark="My PIN is 4921"), {}, "seems to hold a password"),
        (Revision(calls=parse_reply(clicks("Huge"))), {}, "had no “Huge”"),
        (Revision(remark="No lid"), {"train": False}, "Learning is switched off"),
        (Revision(remark="No lid"), {"store": False}, "storing switched off"),
    ],
)
def test_a_refused_edit_says_why_and_leaves_the_lesson(store, revision, switches, reason):
    _, shown = task(store, ("corrected", "Order"), ("shown", "Lid"))
    store.sites.switch("shop.test", **switches)
    with pytest.raises(BackseatError, match=reason):
        correct(store, shown.id, revision)
    assert in_use(store) == ["Lid"] and len(store.episodes()) == 1


def test_the_routes_refuse_steps_for_a_chat_and_take_a_date_without_a_zone(store):
    app = FastAPI()
    for router in (correction_routes(store), lesson_routes(store)):
        app.include_router(router)
    client, (_, [reply]) = TestClient(app), store_session(store, None)
    task(store, ("shown", "Lid"))
    assert client.post(f"/turns/{reply.id}/correction", json={"calls": [{"name": "done"}]}).status_code == 400
    assert [len(client.get("/lessons", params={"before": day}).json()) for day in ("2001-01-01", "2999-01-01")] == [
        0,
        1,
    ]


def test_the_newer_correction_holds_after_the_clock_is_set_back(store, monkeypatch):
    _, first = task(store, ("corrected", "Small"), ("shown", "Large"))
    yesterday = now() - timedelta(days=1)
    episode, turns = store_episode(
        store, "Order a coffee", PAGE, ("corrected", clicks("Large")), ("shown", clicks("Medium"))
    )
    store.save(*(each.sqlmodel_update({"created_at": yesterday}) for each in turns))
    extract(store, episode.sqlmodel_update({"started_at": yesterday}))
    assert in_use(store) == ["Medium"]
    edit(store, first, "Lid")
    monkeypatch.setattr(order, "now", lambda: yesterday)
    edit(store, first, "Straw")
    assert in_use(store) == ["Medium", "Straw"]


def test_a_review_that_is_sent_again_does_not_undo_a_later_decision(store):
    [turn] = task(store, ("shown", "Lid"), profile="home")
    lesson = lesson_on(store, "Lid")
    kept = Kept(id="a", episode_id=turn.episode_id, lesson_id=lesson.id, keep="always")
    take_review(store, kept, "home")
    store.lessons.keep(lesson.id, Keep.DISCARD)
    take_review(store, kept, "home")
    assert lesson_on(store, "Lid").keep == Keep.DISCARD

    store.save(store.events(turn.episode_id)[0].sqlmodel_update({"created_at": now() + timedelta(days=1)}))
    take_review(store, Rated(id="b", episode_id=turn.episode_id, good=True), "home")
    assert [each.id for each in store.events(turn.episode_id)] == ["a", "b"]
