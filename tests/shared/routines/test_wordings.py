"""Reading a sentence as a known wording, with no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.routines.dates import date_in
from backseat_shared.routines.match import read_as, wording_of
from backseat_shared.routines.patterns import fits, spelled, templated
from backseat_shared.routines.routine import Parameter, Routine
from backseat_shared.routines.templates import fill, literal, names_in

WORDS = st.lists(st.text("abcdeÄé019{}", min_size=1, max_size=8), min_size=1, max_size=4).map(" ".join)


def routine(sentence, joiner="", **kinds):
    parameters = [
        Parameter(name=name, kind=kinds.get(name, "text"), example="looks good", is_list=bool(joiner))
        for name in names_in(sentence)
    ]
    return Routine(sentence=sentence, start="http://app.test/", parameters=parameters, steps=[], joiner=joiner)


def read(template, sentence, **options):
    return read_as(template, routine(template, **options), sentence)


@given(WORDS, WORDS, st.sampled_from(['""', "“”", "«»"]))
def test_quoted_values_come_back_exactly(title, note, quotes):
    sentence = f"add  {quotes[0]}{title}{quotes[1]} with {quotes[0]}{note} with more{quotes[1]}."
    reading = read('Add "{title}" with "{note}"', sentence)
    assert (reading.values, reading.is_doubtful) == ({"title": title, "note": f"{note} with more"}, False)


@given(st.text(max_size=60))
def test_any_text_survives_as_a_constant_and_is_read_without_an_error(text):
    assert fill(literal(text), {}) == text
    read("{a} {b} to {c}", text)


@given(WORDS, WORDS)
def test_typed_text_is_given_back_exactly_by_its_template(value, around):
    text = f"{around} {value.upper()}, {value}"
    template = spelled(text, {"v": value})
    assert fill(template, {"v": value}) == text
    assert "v" in names_in(template) or len(value) < 3


@pytest.mark.parametrize(
    ("sentence", "is_doubtful"),
    [
        ("Comment thanks a lot", False),
        ("Comment thanks, but only if it is closed", True),
        ("Comment thanks unless closed", True),
        ("Comment thanks as long as Ana has approved of the change", True),
        ('Comment "thanks" on the second one', True),
        ('Comment "thanks, but only if it is closed"', False),
        ("Comment posted?", True),
    ],
)
def test_unquoted_text_that_may_hide_a_condition_is_in_doubt(sentence, is_doubtful):
    assert read("Comment {text}", sentence).is_doubtful == is_doubtful


def test_a_sentence_that_splits_in_two_ways_is_in_doubt():
    assert read("Add {item} to {list}", "Add go to bed to evening").is_doubtful
    assert not read("Add {item} to {list}", 'Add "go to bed" to evening').is_doubtful


@pytest.mark.parametrize("sentence", ["Has order 7 been cancelled?", "Do not cancel order 7", "Cancel order"])
def test_another_wording_is_not_read(sentence):
    assert read("Cancel order {number}", sentence) is None


@pytest.mark.parametrize("items", ["a b, c and d", "a b, c, and d", '"a b", "c" and "d"', "a b; c; d"])
def test_a_list_is_split_at_its_commas_and_its_joiner(items):
    assert read("Drop {rows}", f"Drop {items}", joiner="and", rows="row").values == {"rows": "a b\nc\nd"}


def test_many_slots_in_a_long_sentence_do_not_take_forever():
    assert read(" ".join(f"{{v{n}}}" for n in range(12)) + " end", "word " * 300) is None


def test_a_confirmed_wording_is_kept_only_if_it_gives_the_values():
    shown = routine("Add {item} to {list}")
    values = {"item": "milk", "list": "Shopping"}
    assert wording_of("Shopping also needs milk", shown, values) == "{list} also needs {item}"
    assert wording_of("Shopping also needs some", shown, values) is None
    assert wording_of("Shopping: milk", shown, values) is None


def test_a_value_must_match_exactly_where_other_numbers_may_differ():
    template = templated("Invoice 12 (3 notes)", {"row": "invoice 12"})
    assert fits(template, {"row": "Invoice 7"}, "Invoice 7 (40 notes)")
    assert not any(fits(template, {"row": "Invoice 7"}, f"{name} (3 notes)") for name in ("Invoice 77", "Invoice 7 b"))


def test_a_date_is_found_in_other_words_and_typed_as_before():
    sentence = "Book a room on March 3, 2031 for Ana"
    span, spelling = date_in(sentence, "2031-03-03")
    assert sentence[slice(*span)] == "March 3, 2031"
    assert fill(f"{{day:{spelling}}}", {"day": "9 June 2031"}) == "2031-06-09"
