"""The targets that a showing gives, where its recording differs from what its routine does."""

from random import Random

import pytest

from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.routines.routine import Place
from backseat_shared.tables import Episode, Keep, Turn, now
from backseat_trainer.augment.generic import as_other_tasks
from backseat_trainer.data.examples import example_of
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner, _apply_newer_lessons
from page_states import element, observation
from sample_routines import recipe_routine

GUEST, NOTE = 'write("Guest", "Ann")', 'write("Note", "Window")'
OPEN, PICK, BOOK, TAB = 'click("Rooms")', 'click("Suite")', 'click("Book")', 'press_keys("Tab")'
ROUTINE = recipe_routine()
ASKING = ROUTINE.model_copy(update={"answer": Place(example="R-4471")})


def form(*more, button="Book", note="", **fields):
    values = {"Guest": "", "Note": note}.items()
    boxes = (element(each, "textbox", label=each, value=value, states=["editable"], form=0) for each, value in values)
    sender = element(button, label=button, key="send", form=0, node=1)
    fields["outline"] = [(-1, "form", ""), (0, "button#send", "")]
    return observation(*boxes, element("Rooms"), *(element(each, "option") for each in more), sender, **fields)


def shown(store, *steps, routine=ROUTINE):
    """Each step is a page and what the user did on it."""
    episode = Episode(task="Book a suite for Ann", model="m", status="done", ended_at=now(), sites=["shop.test"])
    episode.taught, turns = True, []
    for at, (page, reply) in enumerate(steps):
        after, calls = steps[at + 1][0] if at + 1 < len(steps) else observation(), parse_reply(reply)
        columns = {"calls": calls, "feedback": ["ok"] * len(calls), "observation": page, "next_observation": after}
        turns.append(Turn(episode_id=episode.id, position=at, actor="user", outcome="shown", **columns))
    store.save(episode)
    store.save(*turns)
    extract(store, episode)
    if routine:
        store.routines.create(routine, episode.id)
    return turns


def targets(store, turns):
    examples = (_apply_newer_lessons(example_of(TurnIndex(store, "m"), each.id)) for each in turns)
    return [each.target and format_reply(each.target.calls).split("\n") for each in examples]


@pytest.mark.parametrize("routine", [ROUTINE, None])
def test_later_steps_are_not_written_into_earlier_ones(store, routine):
    steps = (form(), OPEN), (form("Suite"), PICK), (form(), f"{NOTE}\n{BOOK}")
    assert targets(store, shown(store, *steps, routine=routine)) == [[OPEN], [PICK], [NOTE, BOOK]]


@pytest.mark.parametrize(
    ("next_page", "next_step", "joined"),
    [
        (form("Anna"), TAB, [TAB]),
        (form("Anna"), f"{NOTE}\n{OPEN}\n{BOOK}", [NOTE, OPEN]),
        (form(button="Book for Ann"), 'click("Book for Ann")', [BOOK]),
        (form("Anna"), 'click("Anna")', []),
        (form("Anna"), 'write("Guest", "Bob")', []),
        (form("Anna"), "done()", []),
        (form(url="http://shop.test/next"), BOOK, []),
    ],
)
def test_fields_go_on_with_the_steps_that_their_page_already_allows(store, next_page, next_step, joined):
    turns = shown(store, (form(), GUEST), (next_page, next_step))
    assert targets(store, turns[:1]) == [[GUEST, *joined]]


def test_a_turn_that_an_earlier_one_has_taken_in_whole_is_not_taught_again(store):
    steps = (form(), GUEST), (form("Anna"), NOTE), (form(), TAB), (form("Suite"), PICK)
    assert targets(store, shown(store, *steps)) == [[GUEST, NOTE, TAB], None, None, [PICK]]
    steps = (form(), GUEST), (form("Anna"), f"{OPEN}\n{BOOK}")
    assert targets(store, shown(store, *steps)) == [[GUEST, OPEN], [OPEN, BOOK]]


def test_a_step_that_the_user_took_back_is_not_joined(store):
    turns = shown(store, (form(), GUEST), (form("Anna"), NOTE))
    store.lessons.keep(f"{turns[1].id}.0", Keep.ONCE)
    assert targets(store, turns[:1]) == [[GUEST]]


def test_a_second_thought_replaces_the_first_answer_or_leaves_it_untaught(store):
    steps = (form(), NOTE), (form("Anna", note="Window"), 'write("Note", "Aisle")')
    assert targets(store, shown(store, *steps, routine=None)) == [['write("Note", "Aisle")']] * 2
    assert targets(store, shown(store, *steps)) == [None, ['write("Note", "Aisle")']]


def test_a_detour_is_not_taught(store):
    start, aside = observation(element("Help", "link"), element("Rooms", "link")), form(url="http://shop.test/help")
    turns = shown(store, (start, 'click("Help")'), (aside, "go_back()"), (start, OPEN), (form(), BOOK))
    assert targets(store, turns) == [None, None, [OPEN], [BOOK]]


def test_a_replaced_passage_is_cut_to_what_the_task_says(store):
    turns = shown(store, (form(), 'write("Note", "Wants Ann.", passage="Wants suite.")'))
    assert targets(store, turns) == [['write("Note", "Ann", passage="suite")']]


def test_an_edit_that_the_user_took_back_is_not_taught_in_other_words(store):
    turns = shown(store, (form(), f'write("Note", "Wants Ann.", passage="Wants suite.")\n{BOOK}'))
    store.lessons.keep(f"{turns[0].id}.0", Keep.DISCARD)
    assert targets(store, turns) == [[BOOK]]


def test_a_question_ends_with_the_selected_answer_which_varies_with_its_page(store):
    turns = shown(store, (observation(text="Room: R-4471"), "done()"), routine=ASKING)
    assert targets(store, turns) == [['done("R-4471")']]
    example = example_of(TurnIndex(store, "m"), turns[0].id)
    varied = [as_other_tasks(example, 1, Random(seed))[0] for seed in range(5)]
    assert len({each.calls[0].response for each in varied}) == 5
    assert all(each.context.observation.text == f"Room: {each.calls[0].response}" for each in varied)


@pytest.mark.parametrize(("text", "is_taught"), [("Room: R-4471", True), ("Room: see above", False)])
def test_an_answer_is_taught_only_if_the_prompt_holds_it(store, model, text, is_taught):
    (turn,) = shown(store, (observation(text=text), "done()"), routine=ASKING)
    example = example_of(TurnIndex(store, "m"), turn.id)
    assert bool(Planner(model, 512, Method(), lambda: None)._current_targets([example])) == is_taught


def test_an_update_lists_a_turn_that_it_learns_within_another(store, model):
    turns = shown(store, (form(), GUEST), (form("Anna"), TAB))
    index, planner = TurnIndex(store, "m"), Planner(model, 512, Method(), lambda: None, "off")
    planner._shipped = []
    plan, _, listed = planner.plan(index, index.entries, [], [], Random(0))
    assert [each.id for each in plan.corrections] == [turns[0].id] and listed == [each.id for each in turns]


@pytest.mark.parametrize("routine", [ROUTINE, None])
def test_only_the_update_of_a_showing_looks_for_interfered_samples(store, pages_model, monkeypatch, routine):
    monkeypatch.setattr("backseat_trainer.online.plan.SHIPPED_IN_EXAM", 0)
    monkeypatch.setattr("backseat_trainer.online.plan.ANCHORS", 1)
    monkeypatch.setattr(Planner, "_interfered", lambda *_: ["harmed"])
    shown(store, (form(), OPEN), routine=routine)
    index, planner = TurnIndex(store, "m"), Planner(pages_model, 512, Method(evaluative=0, directive=0), lambda: None)
    plan, _, _ = planner.plan(index, index.entries, [], [], Random(0))
    assert plan.corrections and [*plan.interfered] == (["harmed"] if routine else [])
