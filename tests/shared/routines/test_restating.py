"""Other tasks for one state of a routine."""

import re
from dataclasses import replace
from random import Random

import pytest

from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.routines.restating import Restater
from backseat_shared.routines.routine import Parameter, Routine
from page_states import element, observation

FORM = observation(
    element("Betreff", "textbox", states=["editable"], form=0),
    element("Größe", "select", options=["Klein", "Mittel", "Groß"], value="Klein", form=0),
    element("Notiz", "textbox", states=["editable"], form=0),
    element("Farbe", "select", options=["Rot", "Blau"], value="Rot", form=0),
    element("PIN", "textbox", states=["editable", "secret"], form=0),
    element("Ort", "textbox", states=["editable"], value="Bonn", form=0),
    element("Senden", form=0),
    element("Suche", "textbox", states=["editable"], form=1),
)
ROUTINE = Routine(
    sentence="Bestelle {subject} in der Größe {size}",
    start="http://shop.test/",
    parameters=[
        Parameter(name="subject", kind="text", example="QX-4471"),
        Parameter(name="size", kind="option", example="Groß", choices=["Klein", "Mittel", "Groß"]),
    ],
    steps=[],
)
FILLING = parse_reply('write("Betreff", "QX-4471")\nselect("Größe", "Groß")\nclick("Senden")')
STATE = Restater(ROUTINE, ["{size} bitte, und zwar {subject}"], ROUTINE.examples, Context("", [], FORM, None), FILLING)


def restated(state, count=80):
    return [state.restate(Random(seed)) for seed in range(count)]


def test_each_task_says_just_what_its_step_fills_in():
    tasks = restated(STATE, 200)
    for task, (*fills, send) in tasks:
        assert send == FILLING[-1] and [each.target for each in fills[-2:]] == ["Betreff", "Größe"]
        assert all((each.message if each.name == "write" else each.option) in task for each in fills)
        assert all(each.target.lower() in task.lower() for each in fills[:-2])
    subjects = {calls[-3].message for _, calls in tasks}
    assert any(re.fullmatch(r"[A-Z]{2}-\d{4}", each) for each in subjects) and any(e.count(" ") > 4 for e in subjects)
    assert {calls[-2].option for _, calls in tasks} == {"Klein", "Mittel", "Groß"}
    assert {calls[0].target for _, calls in tasks} == {"Betreff", "Notiz", "Farbe"}  # never secret, full or elsewhere
    assert {task.split()[0] for task, _ in tasks} >= {"Bestelle", "in", "Klein"}


@pytest.mark.parametrize(
    "changes",
    [
        {"context": Context("", [Step(FILLING[:1], [""])], FORM, None)},
        {"context": Context("", [], observation(*FORM.elements, element("Zeile qx-4471", "link")), None)},
        {"calls": parse_reply('goto_url("http://shop.test/QX-4471")')},
    ],
    ids=["typed", "on the page", "in an address"],
)
def test_a_value_that_the_state_already_holds_stays(changes):
    assert all("QX-4471" in task for task, _ in restated(replace(STATE, **changes)))


def test_a_step_that_fills_nothing_in_gets_no_other_field_and_keeps_its_option():
    assert all(calls == FILLING[-1:] and "Groß" in task for task, calls in restated(replace(STATE, calls=FILLING[-1:])))


@pytest.mark.parametrize(
    "sentence", ["{subject}を{size}で注文", "Gib {subject} {size}", "Nimm {subject} in {size} mit"]
)
def test_values_keep_their_order_unless_each_has_words_before_it_and_none_follow(sentence):
    state = replace(STATE, routine=ROUTINE.model_copy(update={"sentence": sentence}), wordings=[sentence])
    assert all(task.index(calls[-3].message) < task.rindex(calls[-2].option) for task, calls in restated(state))
