"""When the trainer works, and on what. None of it needs a model."""

import os
import threading
from datetime import timedelta

import pytest

from backseat_backend.agent.late_correction import revisit
from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.store import adapters
from backseat_shared.tables import Event, Keep, Lineage, now
from backseat_trainer.data import index
from backseat_trainer.data.examples import example_of
from backseat_trainer.service.schedule import ENOUGH, Schedule
from support import backseat, choice_page, element, observation, store_episode

PAGE, STARTER = choice_page("Small", "Large"), adapters.starter().lineage
CORRECTION = [("corrected", 'click("Small")'), ("shown", 'click("Large")')]


def agenda(store):
    return Schedule(store, STARTER.base_model, STARTER.base_revision)


def happened(store, story, seconds_ago=0, page=PAGE):
    episode, turns = store_episode(store, "Order a coffee", page, *story)
    store.save(*(turn.sqlmodel_update({"created_at": turn.created_at - timedelta(0, seconds_ago)}) for turn in turns))
    extract(store, episode)
    return turns[-1]


def published(store, parent, *turns, starter=STARTER.starter):
    fields = {**STARTER.model_dump(), "parent": parent, "trained_on": [each.id for each in turns], "starter": starter}
    return adapters.publish(store, {}, Lineage(**fields), "Fine.")


@pytest.mark.parametrize(("seconds_ago", "due"), [(-60, False), (60, True)])
def test_a_lone_correction_is_due_after_a_short_wait(store, seconds_ago, due):
    turn = happened(store, CORRECTION, seconds_ago)
    assert ([each.id for each in agenda(store).new], agenda(store).is_due()) == ([turn.id], due)


def test_allowed_turns_wait_until_there_are_enough_and_some_are_held_out(store):
    while len(agenda(store).new) < ENOUGH:
        assert not agenda(store).is_due()
        happened(store, [("allowed", 'click("Large")')], -600)
    assert agenda(store).is_due()
    assert len(store.episodes()) == ENOUGH + 5


def test_silence_teaches_nothing_and_a_thumb_reaches_each_turn(store):
    turn = happened(store, [("unattended", 'click("Large")'), ("unattended", "done()")])
    assert agenda(store).new == []
    store.add_event(
        Event(id="e", episode_id=turn.episode_id, payload={"type": "rated", "good": False}, created_at=now())
    )
    store.save(*(each.sqlmodel_update({"adapter": "starter"}) for each in store.turns(turn.episode_id)))
    extract(store, store.episodes()[0].sqlmodel_update({"model": STARTER.base_model}))
    assert len(agenda(store).new) == 2


def test_of_a_correction_with_two_lessons_the_one_that_is_kept_is_trained(store):
    page = observation(element("Lid", "checkbox"), element("Straw", "checkbox"), element("Go"))
    turn = happened(store, [("shown", 'click("Lid")\nclick("Straw")')], page=page)
    published(store, "starter", turn)
    store.lessons.keep(store.lessons.all()[0].id, Keep.ONCE)
    assert (agenda(store).ancestry.base.version, [each.id for each in agenda(store).new]) == ("starter", [turn.id])
    assert [call.target for call in example_of(agenda(store).experience, turn.id).target.calls] == ["Straw"]
    published(store, "starter", turn)
    assert not agenda(store).has_work


def test_a_masked_value_is_never_a_target(store):
    page = observation(element("Note", "textbox", states=["editable"]))
    turn = happened(store, [("allowed", 'write("Note", "code •••")')], page=page)
    assert example_of(agenda(store).experience, turn.id).target is None


def test_an_adapter_from_an_older_starter_serves_while_its_turns_are_learned_again(store):
    turn = happened(store, CORRECTION)
    published(store, "starter", turn, starter=None)
    assert adapters.serving_adapter(store, STARTER.base_revision).version == "v1"
    assert (agenda(store).ancestry.base.version, [each.id for each in agenda(store).new]) == ("starter", [turn.id])
    published(store, None, turn, starter=None)  # the user's own warm start owes nothing to ours
    assert not agenda(store).has_work


def test_adapters_are_listed_pinned_and_rolled_back_from_the_command_line(store):
    first, second = happened(store, CORRECTION), happened(store, CORRECTION)
    published(store, "starter", first)
    published(store, "v1", first, second)

    def after(*arguments):
        result = backseat(store.home, "adapters", *arguments)
        assert result.returncode == 0, result.stderr
        return adapters.serving_adapter(store, STARTER.base_revision).version

    assert (after("pin", "Starter"), after("unpin"), after("rollback")) == ("starter", "v2", "v1")
    assert not agenda(store).has_work  # or the trainer would undo the rollback
    lines = [line.split()[:3] for line in backseat(store.home, "adapters").stdout.splitlines()]
    assert lines[-2:] == [["v1", "serving", "starter"], ["v2", "rolled", "back"]]
    refused = backseat(store.home, "adapters", "pin", "2")
    assert (refused.returncode, "v2 was rolled back" in refused.stderr) == (1, True)

    short_id = backseat(store.home, "lessons", "shop.test").stdout.splitlines()[1].split()[0]
    assert '"state": "discard"' in backseat(store.home, "lessons", "--discard", short_id, "--json").stdout
    assert agenda(store).ancestry.base.version == "starter"


def test_the_trainer_gives_way_while_the_agent_works_but_not_to_a_dead_backend(store):
    store.activity.mark("episode", working=True)
    waiting = threading.Thread(target=store.activity.give_way, daemon=True)
    waiting.start()
    waiting.join(0.3)
    assert waiting.is_alive()
    os.utime(store.home / "working/episode", (0, 0))
    waiting.join(30)
    assert not waiting.is_alive()


def test_after_a_refusal_each_correction_gets_one_more_try_by_itself(store):
    first, second = happened(store, CORRECTION), happened(store, CORRECTION)
    for tried, next_up in (([first, second], [first]), ([first], [second]), ([second], [])):
        fields = {"parent": "starter", "trained_on": [each.id for each in tried]}
        adapters.refuse(store, Lineage(**STARTER.model_dump() | fields), "It forgot too much.")
        assert [each.id for each in agenda(store).new] == [each.id for each in next_up]


@pytest.mark.parametrize("surplus", ['click("Straw")', 'click("Go")'])
def test_a_lone_tick_is_finished_by_the_proposal_without_what_that_said_after_sending(store, surplus):
    page = observation(element("Lid", "checkbox"), element("Straw", "checkbox"), element("Go"))
    turn = happened(store, [("corrected", f'click("Go")\n{surplus}'), ("shown", 'click("Lid")')], page=page)
    assert [call.target for call in example_of(agenda(store).experience, turn.id).target.calls] == ["Lid", "Go"]


def test_a_correction_that_made_no_lesson_is_trained_out_once_it_is_edited(store):
    turn = happened(store, [("corrected", 'click("Large")'), ("shown", 'scroll("down")')])
    published(store, "starter", turn)
    edit = revisit(store, turn.id, parse_reply("done()"))
    assert agenda(store).ancestry.base.version == "starter"
    assert [each.id for each in agenda(store).new] == [store.turns(edit.id)[-1].id]


def test_after_bare_rejections_the_allowed_reply_is_the_target_of_the_first_prompt(store):
    story = [("rejected", 'click("Small")'), ("rejected", 'click("Continue")'), ("allowed", 'click("Large")')]
    happened(store, story)
    first = agenda(store).new[0]
    example = example_of(agenda(store).experience, first.id)
    assert first.is_example and not example.context.history and example.target.calls == parse_reply(story[-1][1])


TWO_BOXES = observation(
    element("Lid", "checkbox"), element("Straw", "checkbox"), element("Go"), element("Home", "link")
)
LID, STRAW, GO = ("allowed", 'click("Lid")'), ("allowed", 'click("Straw")'), ("allowed", 'click("Go")')


@pytest.mark.parametrize(
    ("rest", "target", "open_ended"),
    [
        ([LID, ("rejected", 'click("Go")'), STRAW, GO, ("allowed", "done()")], ["Lid", "Straw", "Go"], False),
        ([("remark", "with a lid"), LID, STRAW, GO], ["Lid", "Straw", "Go"], False),
        ([LID, ("corrected", 'click("Go")'), ("shown", 'click("Straw")')], ["Lid"], True),
        ([LID, ("allowed", "done()")], ["Lid"], False),
        ([LID, ("allowed", 'click("Home")')], ["Lid"], False),
        ([LID, STRAW, ("rejected", 'click("Go")')], ["Lid", "Straw"], True),
    ],
)
def test_steps_that_were_allowed_one_at_a_time_are_one_target(store, rest, target, open_ended):
    last = happened(store, [("rejected", 'click("Go")'), *rest], page=TWO_BOXES)
    found = example_of(agenda(store).experience, store.turns(last.episode_id)[0].id).target
    assert ([call.target for call in found.calls], found.open_ended) == (target, open_ended)


def test_a_bare_rejection_of_the_models_own_reply_is_trained_against(store):
    turn = happened(store, [("rejected", 'click("Small")')])
    assert agenda(store).new == []
    store.save(turn.sqlmodel_update({"adapter": "starter"}))
    store.save(store.episodes()[0].sqlmodel_update({"model": STARTER.base_model}))
    assert [(each.id, each.is_example) for each in agenda(store).new] == [(turn.id, False)]
    assert agenda(store).experience.advantage(turn.id, turn.episode_id) == -1


def test_a_routines_first_runs_teach_if_they_went_as_it_expected(store, monkeypatch):
    def ran(checked=True, thumb=None):
        episode, (turn,) = store_episode(store, "Order a coffee", PAGE, ("unattended", 'click("Large")'))
        store.save(
            turn.sqlmodel_update({"routine": "r"}), episode.sqlmodel_update({"routine": "r", "checked": checked})
        )
        if thumb is not None:
            payload = {"type": "rated", "good": thumb}
            store.add_event(Event(id=turn.id, episode_id=episode.id, payload=payload, created_at=now()))
        extract(store, episode)
        return turn.id

    monkeypatch.setattr(index, "RUNS_LEARNED", 3)
    first, _stuck, _disliked, third, _fourth = ran(), ran(checked=False), ran(thumb=False), ran(), ran()
    assert [each.id for each in agenda(store).new if each.is_example] == [first, third]
    assert example_of(agenda(store).experience, first).target.calls == parse_reply('click("Large")')
