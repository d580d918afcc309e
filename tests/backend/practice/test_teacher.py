"""The routine's step on a page that its run came to more than once."""

from types import SimpleNamespace

from backseat_backend.practice.routines.goal import Goal
from backseat_backend.practice.routines.teacher import Teacher
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Click, Scroll, Select, Write
from backseat_shared.tables import Turn
from page_states import element, observation

LIST = observation(element("Rates", "link"), element("Star"), element("Save"))
RATES = observation(element("Back", "link"), url="http://shop.test/rates")
OPEN, BACK, STAR, SAVE = (Click(target=each) for each in ("Rates", "Back", "Star", "Save"))


def advice_on_the_list(steps, so_far, feedback="clicked"):
    turns = [Turn(position=at, observation=page, calls=[call]) for at, (page, call) in enumerate(steps)]
    history = [Step([call], [feedback]) for call in so_far]
    return Teacher(SimpleNamespace(goal=Goal([], [], []), turns=turns)).advise(LIST, 0, history).calls


def test_a_click_that_leaves_no_mark_is_taught_as_often_as_the_routine_made_it():
    steps = [(LIST, STAR), (LIST, STAR), (LIST, SAVE)]
    assert [advice_on_the_list(steps, [STAR] * made) for made in range(4)] == [[STAR], [STAR], [SAVE], [SAVE]]


def test_a_click_that_failed_is_still_owed():
    assert advice_on_the_list([(LIST, STAR), (LIST, SAVE)], [STAR], "failed: it is covered") == [STAR]


def test_a_page_that_comes_twice_has_the_step_that_is_due():
    steps = [(LIST, OPEN), (RATES, BACK), (LIST, SAVE)]
    assert advice_on_the_list(steps, []) == [OPEN] and advice_on_the_list(steps, [OPEN, BACK]) == [SAVE]


def test_a_scroll_that_showed_nothing_new_is_not_taught():
    assert advice_on_the_list([(LIST, Scroll()), (LIST, SAVE)], []) == [SAVE]


def test_the_text_of_a_fading_menu_does_not_send_a_try_back_a_step():
    def page(room, note, *texts):
        controls = element("Room", "combobox", value=room), element("Note", "textbox", value=note, states=["editable"])
        return observation(*controls, element("Save"), outline=[(-1, "", each) for each in texts])

    pick, note = Select(target="Room", option="Suite"), Write(target="Note", message="Late")
    steps = [(page("", ""), [pick]), (page("Suite", "", *"ABCDEFGH"), [note, SAVE])]
    turns = [Turn(position=at, observation=own, calls=calls) for at, (own, calls) in enumerate(steps)]
    teacher = Teacher(SimpleNamespace(goal=Goal([], [], []), turns=turns))
    assert teacher.advise(page("Suite", "Late"), 0, []).calls == [SAVE]
