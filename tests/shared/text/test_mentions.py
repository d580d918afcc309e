import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.text.mentions import MAX_MENTIONS, mentions, quotations
from support import choice_page, element

PAGE = choice_page("Large ($5)", "Extra large ($7)", "Standard delivery", "Next day delivery", "In the shop")


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("Order it LARGE", ["Large ($5)"]),
        ("Order it extra large", ["Extra large ($7)"]),
        ("Standard, and continue", ["Continue", "Standard delivery"]),
        ("Order it with delivery", []),
        ("Order 5 in the morning", []),
        ("Enlarge it", []),
    ],
)
def test_only_what_a_task_singles_out_is_mentioned(task, names):
    assert [mention.name for mention in mentions(task, PAGE.elements)] == names


def test_an_option_is_mentioned_with_its_list():
    (mention,) = mentions("Pick green", [element("Colour", "select", options=["Red", "Forest green"])])
    assert (mention.element, mention.role, mention.name) == ("Colour", "option", "Forest green")


@pytest.mark.parametrize(
    ("task", "texts"),
    [
        ("Add 'mum's cake' and \"tea\", then “go on”.", ["mum's cake", "tea", "go on"]),
        ("Don't buy the dogs' food", []),
        ("Add 'milk", []),
    ],
)
def test_an_apostrophe_is_no_quotation_mark(task, texts):
    assert quotations(task) == texts


@given(st.text("ab1 '\"", max_size=20), st.lists(st.text("ab1 ", min_size=1, max_size=6), unique=True))
def test_nothing_is_made_up(task, names):
    found = [mention.name for mention in mentions(task, [element(name) for name in names])]
    assert len(set(found)) == len(found) <= MAX_MENTIONS and set(found) <= set(names)
    assert all(text in task for text in quotations(task))
