import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.safety.risk import risk_of
from backseat_shared.prompt.compact import parse_call
from backseat_shared.protocol.observation import Dialog, Form, Hit
from support import observation

BLANK = {"hints": "", "context": "", "language": "", "href": None, "field": None, "form": None, "likeness": ""}


def hit(name, role="button", **fields):
    return Hit(**{**BLANK, "name": name, "role": role, "url": "http://shop.test/", **fields})


def form(submit, method="post", action="http://shop.test/", takes_card=False):
    return Form(method=method, action=action, submit=f"{submit} | ", takes_card=takes_card)


def asks(call, *hits, **page):
    return risk_of(parse_call(call), hits, observation(**page)) is not None


@pytest.mark.parametrize(
    "label",
    [
        *("Pay €20", "PLACE ORDER", "Buy it now", "Send", "Delete (3)", "Cancel my subscription", "Confirm", "Post"),
        *("Jetzt kaufen", "Überweisung ausführen", "Konto löschen", "Absenden", "Kostenpflichtig buchen"),
        *("Abschließen", "Supprimer", "Enviar", "Elimina", "Verwijderen", "Оплатить", "立即购买", "削除する"),
        *("🗑", "\uff30\uff21\uff39"),
        *("Del\u200bete", "삭제", "button", "\u00d7"),
    ],
)
def test_a_button_that_may_pay_send_or_delete_or_says_nothing_is_asked_about(label):
    assert asks('click("x")', hit(label))


@pytest.mark.parametrize(
    "label", ["Next", "Details", "Sign in", "Add to cart", "Order by price", "Payment methods", "Weiter", "2", "Sender"]
)
def test_an_ordinary_button_is_not(label):
    assert not asks('click("x")', hit(label))


@pytest.mark.parametrize(
    ("reached", "expected"),
    [
        (hit("Poista", language="fi"), True),
        (hit("Uutiset", "link", language="fi", href="http://shop.test/news"), False),
        (hit("Here", "link", href="http://shop.test/items?action=delete&id=4"), True),
        (hit("button", hints="btn icon-search"), False),
        (hit("Item 4", hints="deleteButton"), True),
        (hit("OK", context="Remove Ann from the team?"), True),
        (hit("Cancel", context="Remove Ann from the team?"), False),
        (hit("Finish", form=form("Finish")), True),
        (hit("Save", form=form("Save")), False),
        (hit("Save", form=form("Save", method="delete")), True),
        (hit("Continue", form=form("Continue", takes_card=True)), True),
        (hit("Continue", form=form("Continue", action="http://shop.test/pay")), True),
        (hit("Pay by card", "radio", form=form("Pay")), False),
    ],
)
def test_a_click_is_judged_by_all_around_it(reached, expected):
    assert asks('click("x")', reached) == expected


@pytest.mark.parametrize(
    ("keys", "focus", "expected"),
    [
        ('"Enter"', hit("Search", "textbox", field="search", form=form("Go", "get")), False),
        ('"Enter"', hit("Search", "textbox", field="search", form=form("Delete selected")), True),
        ('"Enter"', hit("Gift", "checkbox", form=form("Place order")), True),
        ('"Enter"', hit("Send", "combobox"), True),
        ('"Enter"', hit("", "body"), True),
        ('"Return"', hit("Message", "textbox", field="line"), True),
        ('"Space"', hit("Delete"), True),
        ('"Space"', hit("Note", "textbox", field="text"), False),
        ('["ctrl", "Enter"], is_hotkey=True', hit("Note", "textbox", field="text"), True),
        ('"Control+v"', hit("Note", "textbox", field="text"), True),
        ('"Delete"', hit("Mail 4", "link"), True),
        ('"#"', hit("", "body"), True),
        ('"Backspace", presses=9', hit("Note", "textbox", field="line"), False),
        ('["Tab", "Space"]', hit("Note", "textbox", field="line"), True),
        ('["ArrowDown", "Escape"]', hit("", "body"), False),
    ],
)
def test_keys_are_judged_by_where_the_focus_is(keys, focus, expected):
    assert asks(f"press_keys({keys})", focus) == expected


def test_the_other_calls_that_can_commit():
    confirm, alert = (Dialog(kind=kind, message="Sure?") for kind in ("confirm", "alert"))
    assert asks("dialog(True)", dialog=confirm)
    assert not asks("dialog(False)", dialog=confirm) and not asks("dialog(True)", dialog=alert)
    assert asks('select("Action", "Delete selected")', hit("Action", "select"))
    assert asks('select("Pay", "x")', hit("Pay")) and not asks('select("Size", "M")', hit("Size", "select"))
    drag = 'drag(start_target="a", end_target="b")'
    assert asks(drag, hit("Report", "draggable"), hit("Trash", "dropzone"))
    assert not asks(drag, hit("Report", "draggable"), hit("Doing", "dropzone"))
    assert asks('goto_url("http://shop.test/orders/4/cancel")') and not asks('goto_url("http://shop.test/orders")')


@given(st.text(), st.text(), st.text(), st.sampled_from(["Delete", "Pay", "Senden"]))
def test_nothing_that_a_page_adds_makes_such_a_button_harmless(words, hints, context, label):
    assert asks('click("x")', hit(f"{label} {words}", hints=hints, context=context, href=words))
