"""The variations that hold in any language."""

from dataclasses import replace
from random import Random

import pytest

from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Write
from backseat_shared.routines.routine import Parameter, Routine, Step
from backseat_trainer.augment.generic import as_other_tasks, once_done, state_a_rival, vary
from backseat_trainer.augment.redesign import redesigned
from backseat_trainer.data.examples import Example
from backseat_trainer.data.samples import Sample
from page_states import element, observation

SEEDS = range(60)
FORM = observation(
    element("Größe", "select", options=["Klein", "Mittel", "Groß"], value="Klein", form=0),
    element("Notiz", "textbox", states=["editable"], form=0),
    element("Beleg", "checkbox", form=0),
    element("Senden", form=0),
    element("Merken", form=0),
    element("Jana Weber", "link"),
)


def example(task, reply, proposed='click("Senden")', **fields):
    context = Context(task, [], FORM, None)
    return Example("", context, Sample(context, parse_reply(reply)), wrong=[parse_reply(proposed)], **fields)


def test_noise_changes_the_words_but_never_a_value_or_a_name_of_the_page():
    own = example("Bestelle doch bitte einen Kaffee in Mittel mit Beleg", 'select("Größe", "Mittel")\nclick("Beleg")')
    varied = [vary(own, ["Choose Groß now", "Merken", "Open the door"], Random(seed)) for seed in SEEDS]
    tasks = {each.context.task for each in varied}
    assert len(tasks) > 10 and any(each.startswith("Open") for each in tasks)
    assert all("Mittel" in each and "Beleg" in each and "Groß" not in each and "Merken" not in each for each in tasks)
    assert all("mit Beleg" in each for each in tasks) and all(each.calls == own.target.calls for each in varied)


def test_a_shown_routines_step_comes_with_other_values_and_wordings_that_agree_with_its_page():
    parameters = [
        Parameter(name="who", kind="row", example="Jana Weber"),
        Parameter(name="size", kind="option", example="Groß", choices=["Klein", "Mittel", "Groß"]),
    ]
    routine = Routine(sentence="Gib {who} {size}", start="http://shop.test/", parameters=parameters, steps=[])
    reply, wordings = 'select("Größe", "Groß")\nclick("Jana Weber")', [routine.sentence, "{size} für {who}"]
    own = example("Gib Jana Weber Groß", reply, routine=routine, wordings=wordings)
    varied = [sample for seed in SEEDS for sample in as_other_tasks(own, 2, Random(seed))]
    assert all(
        one.context.observation == other.context.observation for one, other in zip(*[iter(varied)] * 2, strict=True)
    )
    noted = next(each for each in varied if each.calls[0].name == "write")
    assert once_done(noted, own, Random(1))[0].calls[0] == noted.calls[0]
    varied = [each for each in varied if len(each.calls) == 2]
    for each in varied:
        (choice, row), page, task = each.calls, each.context.observation, each.context.task.replace('"', "")
        assert task in (f"Gib {row.target} {choice.option}", f"{choice.option} für {row.target}")
        assert page.elements[-1].name == row.target and sorted(page.elements[0].options) == ["Groß", "Klein", "Mittel"]
    assert len({each.calls[1].target for each in varied}) > 50 and len({e.calls[0].option for e in varied}) == 3
    assert len({each.context.task.startswith("Gib") for each in varied}) == 2


def test_a_redesign_renames_the_controls_in_page_and_step_alike_but_no_row_and_no_word_of_a_button():
    page = observation(element("Neue Bestellung", "link"), element("Jana Weber", "link"), element("Jetzt senden"))
    calls = parse_reply('click("Neue Bestellung")\nclick("Jana Weber")\nclick("Jetzt senden")')
    samples = [Sample(Context(task, [], page, None), calls) for task in ("Bestellung für Jana Weber", "Jana Weber")]
    names = set()
    for seed in SEEDS:
        one, other = redesigned(samples, Random(seed))
        link, row, button = (each.name for each in one.context.observation.elements)
        assert [each.target for each in one.calls] == [link, row, button] and other.calls == one.calls
        assert "Bestellung" in link and row == "Jana Weber" and "Jetzt senden" in button
        names |= {link, button}
    assert len(names) > 10 and any("Neue" not in each and "Jetzt" not in each for each in names)


def test_a_redesign_keeps_the_only_word_beside_a_count():
    sample = Sample(
        Context("Zeige", [], observation(element("Fehler 15", "link")), None), parse_reply('click("Fehler 15")')
    )
    names = {redesigned([sample], Random(seed))[0].calls[0].target for seed in SEEDS}
    assert len(names) > 5 and all("Fehler" in each for each in names)


def test_a_value_that_the_routine_types_in_another_spelling_is_not_swapped():
    step = Step(call=Write(target="Notiz", message="{note:upper}"))
    parameters = [Parameter(name="note", kind="text", example="eilig")]
    routine = Routine(sentence="Notiere {note}", start="http://shop.test/", parameters=parameters, steps=[step])
    own = example("Notiere eilig", 'write("Notiz", "EILIG")', routine=routine, wordings=[routine.sentence])
    assert all("eilig" in vary(own, [], Random(seed)).context.task for seed in range(10))


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ('select("Größe", "Groß")\nclick("Senden")', lambda calls: calls[0].option),
        ('write("Notiz", "ohne Zucker")\nclick("Senden")', lambda calls: calls[0].message),
        ('click("Merken")', lambda calls: calls[0].target),
    ],
)
def test_a_task_that_states_a_rival_outranks_the_habit(reply, said):
    own = example("Bestelle einen Kaffee", reply)
    for seed in SEEDS:
        (stated,) = state_a_rival(own.target, own, Random(seed))
        assert said(stated.calls) != said(own.target.calls) and stated.calls[1:] == own.target.calls[1:]
        assert said(stated.calls).lower() in stated.context.task.lower()


def test_what_the_task_asked_for_is_no_habit():
    own = example("Bestelle einen Kaffee, Groß", 'select("Größe", "Groß")\nclick("Senden")')
    assert state_a_rival(own.target, own, Random(0)) == []


def test_once_the_user_has_ticked_the_box_only_the_rest_is_left():
    own = example("Bestelle einen Kaffee", 'click("Beleg")\nclick("Senden")')
    after = [each for seed in SEEDS for each in once_done(own.target, own, Random(seed))]
    assert after and all(each.calls == own.target.calls[1:] for each in after)
    assert all(each.context.observation.elements[2].states == ["checked"] for each in after)
    alone = replace(own, target=Sample(own.context, own.target.calls[:1]))
    assert not any(once_done(alone.target, alone, Random(seed)) for seed in SEEDS)
