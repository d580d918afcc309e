"""Which fields a remark dictates, and what it says of their values."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.lessons.applicability import call_of
from backseat_shared.lessons.dictation import dictated, dictated_in
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import OBJECTED, Step
from backseat_shared.tables import Lesson
from page_states import element, observation

PAGE = observation(
    element("Title history", "link"),
    *(element(name, "textbox", states=["editable"], form=0) for name in ("Title:", "A few words of summary", "件名")),
    element("Owner", "textbox", states=["editable"], value="morgan", form=0),
    element("Password", "textbox", states=["editable", "secret"], form=0),
    element("Priority", "select", options=["Low", "High", "Very high"], value="Low", form=0),
    element("Save", form=0),
    element("Tags", "combobox"),
)
TASK, TITLE, SUMMARY = "File the broken lamp", "Title:", "A few words of summary"


def told(remark, proposed='click("Save")'):
    return dictated(remark, parse_reply(proposed), TASK, PAGE).fields


@pytest.mark.parametrize(
    ("remark", "values"),
    [
        ('put "Save the Owner, please" in the title', {TITLE: ["Save the Owner, please"]}),
        ("wrong summary, it's 'A lamp'", {SUMMARY: ["A lamp"]}),
        ('"Title" = "Lamp"; priority: very high, then click "Save"', {TITLE: ["Lamp"], "Priority": ["Very high"]}),
        ("„Lampe“ in Title und Owner auf „kim“", {TITLE: ["Lampe"], "Owner": ["kim"]}),
        ("件名は「ランプ」", {"件名": ["ランプ"]}),
    ],
)
def test_quotations_and_options_go_to_the_fields_that_they_are_said_of(remark, values):
    assert {name: each.values for name, each in told(remark).items()} == values


def test_an_unquoted_value_lies_between_the_names_on_either_side():
    found = told("Title: Lamp, desk and 件名 is ランプ and Priority High")
    assert "Lamp, desk" in found[TITLE].words and "ランプ" not in found[TITLE].words and TASK not in found[TITLE].words
    assert "Desk" not in told('Lamp goes in Title and put "Desk" in 件名')[TITLE].words
    assert TASK in told("fill in the title too")[TITLE].words


@pytest.mark.parametrize(
    "remark",
    [
        "open the title history",
        'click "Title history"',
        "don't fill in the title",
        "the owner is fine",
        "think about the priority",
        'the password is "hunter2"',
        "just save it",
    ],
)
def test_a_remark_that_gives_no_empty_field_a_value_dictates_nothing(remark):
    assert told(remark) == {}


def test_a_proposed_value_is_required_only_in_a_list_of_instructions():
    proposed = 'write("Title:", "Lamp")'
    assert told('enlève "Lamp" du Title', proposed) == {}
    assert told('Title "Lamp", Priority High', proposed)[TITLE].values == ["Lamp"]
    assert told('the Title is "Desk" and not "Lamp"', proposed)[TITLE].values == ["Desk"]


@pytest.mark.parametrize(
    ("remark", "proposed", "pressed"),
    [
        ("just save it", "done()", ["Save"]),
        ('klick auf "Title history"', 'click("Save")', ["Title history"]),
        ("not Save, Title history", 'click("Save")', ["Title history"]),
        ("Title history instead of Save", 'click("Save")', ["Title history"]),
        ("not that one, go to 'Save'", "done()", ["Save"]),
        ('Title "Lamp" and Save', 'click("Save")', ["Save"]),
        ("Title: Lamp, then open Title history", 'click("Save")', ["Title history"]),
        ("summary: how to save", "done()", []),
        ('Title "Lamp", and do not save', "done()", []),
        ("open Tags", "done()", ["Tags"]),
        ("nicht Save", 'click("Save")', []),
        ("don't save", "done()", []),
        ("Save or Title history", "done()", []),
        ("save the owner", "done()", []),
        ("look it all over once more, and only after that save", "done()", []),
    ],
)
def test_a_short_remark_dictates_the_one_other_thing_that_it_names(remark, proposed, pressed):
    assert [each.target for each in dictated(remark, parse_reply(proposed), TASK, PAGE).then] == pressed
    assert not dictated(remark, [], TASK, PAGE).then


def test_a_rows_control_is_named_in_full_and_a_bare_label_leaves_the_row_to_the_model():
    page = observation(*(element(f"Edit ({row})", "link", label="Edit") for row in ("Lamp", "Desk")))

    def pressed(remark, proposed):
        return [each.target for each in dictated(remark, parse_reply(proposed), TASK, page).then]

    assert pressed('use "Edit (Desk)"', 'click("Edit (Lamp)")') == ["Edit (Desk)"]
    assert pressed("use Edit", "done()") == ["Edit (Lamp)", "Edit (Desk)"]


@pytest.mark.parametrize(
    "remark", ["go with Save", "hit save", 'please hit "save"', "my title: Lamp", "high priority now"]
)
def test_a_remark_is_plain_if_a_name_or_a_value_stands_out(remark):
    assert (found := dictated(remark, parse_reply("done()"), TASK, PAGE)) and found.is_plain


@pytest.mark.parametrize("remark", ["Save me the trouble", "you could save some time", "what title did you mean?"])
def test_a_name_that_may_be_just_a_word_is_doubtful(remark):
    assert (found := dictated(remark, parse_reply("done()"), TASK, PAGE)) and not found.is_plain


def test_an_address_is_opened_unless_it_is_a_value_or_forbidden():
    def then(remark):
        return [*dictated(remark, parse_reply("done()"), TASK, PAGE).then]

    assert then("try http://shop.test/title?id=3.") == parse_reply('goto_url("http://shop.test/title?id=3")')
    assert then("Title: http://shop.test/a") == then("never open http://shop.test/a") == []


def test_one_field_opens_its_form_unless_a_link_fits_as_well():
    assert dictated("件名 ランプ", parse_reply("done()"), TASK, PAGE).opens_form
    assert dictated('make the Owner "title history 2"', parse_reply("done()"), TASK, PAGE).opens_form
    assert not dictated("history of the title please", parse_reply("done()"), TASK, PAGE).opens_form


def test_a_lesson_gives_no_field_the_quotation_of_another():
    page = observation(*(element(name, "textbox", label=name, states=["editable"]) for name in ("Title", "Body")))
    proposed = parse_reply('write("Body", "Broken")')
    assert call_of(Lesson(remark='Title is Lamp, Body is "Broken"', page=page, proposed=proposed)) is None


def test_a_remark_binds_only_the_next_reply():
    remark, save = Step(remark='Title "Lamp"'), Step(parse_reply('click("Save")'), [OBJECTED])
    assert [*dictated_in(Context(TASK, [save, remark], PAGE, None)).fields] == [TITLE]
    assert not dictated_in(Context(TASK, [remark, save], PAGE, None))


@given(st.lists(st.sampled_from(["Title", "summary", "Priority", "High", "Save", '"', ",", ":", "\n"]) | st.text()))
def test_whatever_is_said_a_value_is_the_users_own_or_an_option(pieces):
    remark = " ".join(pieces)
    for each in told(remark).values():
        assert each.values or each.words.strip()
        assert all(value.strip() and (value in remark or value in ("High", "Very high")) for value in each.values)
