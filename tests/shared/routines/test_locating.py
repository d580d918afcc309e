"""Finding a control, a record and a next state again, on pages given as outlines."""

import pytest

from backseat_shared.protocol.calls import Click
from backseat_shared.routines.compile import compile_routine
from backseat_shared.routines.expectations import record_of, wrong_record
from backseat_shared.routines.locate import Found, locate
from backseat_shared.routines.moves import Move
from backseat_shared.routines.page import Page
from support import element, observation


def listing(*rows, url="http://app.test/", title="List"):
    """Each row is its text and the label of its button."""
    outline, elements = [(-1, "body", ""), (0, "ul", "")], []
    for text, label in rows:
        row = len(outline)
        outline += [(1, "li", ""), (row, "b", ""), (row + 1, "", text), (row, "button.act", "")]
        elements.append(element(f"{label} ({text})", label=label, node=row + 3))
    return Page(observation(*elements).model_copy(update={"outline": outline, "url": url, "title": title}))


def found(shown, after, page, value):
    move = Move(Click(target=shown.elements[0].name), shown, after)
    routine = compile_routine("Mark Invoice 4", [move], after)
    result = locate(routine.steps[0].element, dict.fromkeys(routine.examples, value), page)
    return result.element.name if isinstance(result, Found) else None


def test_a_label_that_is_the_records_own_date_does_not_tie_the_step_to_that_record():
    shown = listing(("Invoice 4", "May 3, 10:02"), ("Rent", "May 3, 10:01"))
    later = listing(("Invoice 112", "June 9, 08:00"), ("Invoice 12", "June 8, 17:30"))
    assert found(shown, shown, later, "Invoice 12") == "June 8, 17:30 (Invoice 12)"
    assert found(shown, shown, later, "Invoice 1") is None


def cards(*invoices, mark="item"):
    """Each is its item and its note, in groups of their own. An item that ends in "!" has a badge beside it."""
    outline, elements = [(-1, "body", ""), (0, "div.cards", "")], []
    for item, note in invoices:
        at = len(outline)
        outline += [(1, "div.card", ""), (at, "div.left", ""), (at + 1, f"div.{mark}", ""), (at + 2, "div", "")]
        outline += [(at + 3, "", item.rstrip("!")), *[(at + 2, "", " new")] * item.endswith("!"), (at + 1, "", "Due")]
        right = len(outline)
        outline += [(at, "div.right", ""), (right, "div.note", ""), (right + 1, "", note), (right, "", "Today")]
        elements.append(element(f"Mark ({item})", label="Mark", node=len(outline)))
        outline.append((at, "button.act", ""))
    return Page(observation(*elements).model_copy(update={"outline": outline}))


def test_a_card_is_not_taken_for_a_record_whose_name_stands_in_another_of_its_groups():
    shown = cards(("Invoice 4", "Paid"), ("Rent", "Late"), ("Tax", "Open"))
    assert found(shown, shown, cards(("Rent", "Gas")), "Gas") is None
    assert found(shown, shown, cards(("Rent", "Gas"), ("Gas", "Late")), "Gas") == "Mark (Gas)"
    assert found(shown, shown, cards(("Rent", "Late"), ("Gas!", "Late")), "Gas") == "Mark (Gas!)"
    assert found(shown, shown, cards(("Rent", "Late"), ("Gas", "Late"), mark="renamed"), "Gas") == "Mark (Gas)"


def test_what_a_toggle_turned_into_is_not_taken_for_a_renamed_control():
    shown, after = (listing(("Invoice 4", label), ("Rent", "Close")) for label in ("Close", "Reopen"))
    sent = Page(after.observation.model_copy(update={"sent_at": 1.0}))
    assert found(shown, sent, listing(("Gas", "Shut"), ("Tax", "Shut")), "Tax") == "Shut (Tax)"
    assert found(shown, sent, listing(("Gas", "Reopen"), ("Tax", "Reopen")), "Tax") is None


@pytest.mark.parametrize(("query", "is_right"), [("q=tea", True), ("q=tea&p=2", True), ("q=tea+cup", False)])
def test_a_record_is_known_by_a_whole_part_of_the_address(query, is_right):
    record = record_of(listing(("Rent", "Open"), url="http://app.test/?q=milk"), {"v": "milk"})
    page = listing(("Rent", "Open"), url=f"http://app.test/?{query}")
    assert (wrong_record(record, {"v": "tea"}, page) is None) == is_right
