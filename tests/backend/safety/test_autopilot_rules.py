"""What autopilot knows to be harmless, and how far a permit reaches."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.cli.sites import sites
from backseat_backend.safety.addresses import may_change_data, shape_of
from backseat_backend.safety.autopilot import Autopilot
from backseat_backend.safety.harmless import doubt_of
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.calls import Click
from backseat_shared.protocol.observation import Form, Hit, Observation
from backseat_shared.settings import Settings
from commands import call

SHOP = "http://shop.test"
PAGE, CLICK = Observation.blank(f"{SHOP}/"), Click(target="x")
BLANK = {"hints": "", "context": "", "language": "", "href": None, "field": None, "form": None, "likeness": ""}


def hit(name, role="button", **fields):
    return Hit(**{**BLANK, "name": name, "role": role, "url": PAGE.url, "listeners": "around", **fields})


def link(name, path, **fields):
    return hit(name, "link", href=SHOP + path, **fields)


def form(submit, method="post", **fields):
    return Form(method=method, action=f"{SHOP}/", submit=f"{submit} | ", takes_card=False, **fields)


@pytest.fixture
def autopilot(store):
    store.sites.grant("shop.test", "profile")
    return Autopilot(store.sites, "profile")


def asks(autopilot, reached):
    return autopilot.concern(CLICK, [reached], PAGE) is not None


def test_a_control_that_may_change_something_asks_in_every_shape(autopilot):
    labels = ("Clear list", "Refund", "Email customer", "Disconnect bank", "Leave team", "Move to junk", "Check out")
    shapes = [
        shape
        for label in labels
        for shape in (hit(label), hit(label, "menuitem"), hit(label, form=form(label, "get")), link(label, "/go"))
    ]
    shapes += [
        link("Escalate", "/tickets/7/escalate"),
        link("Escalate", "/?do=escalate"),
        link("Here", "/go?csrf=1f"),
        link("Escalate", "/#"),
        link("Escalate", "/#urgent", in_navigation=True),
        link("Urgent", "/tickets/7", listeners="own"),
        link("Escalate", "/go", form=form("Escalate"), in_navigation=True),
        link("Escalate", "/go", has_twin=True, row=["Ann"]),
        hit("Search and replace"),
        hit("Next", form=form("Next")),
        hit("Cancel", context="Cancel this trip? Keep it Cancel"),
        hit("Public", "checkbox"),
        hit("Public", "switch", waits=True),
    ]
    assert [each for each in shapes if not asks(autopilot, each)] == []


def test_a_control_that_only_shows_or_fills_in_does_not(autopilot):
    shapes = [
        link("Invoice 7", "/invoices/7"),
        link("Edit", "/invoices/7/edit"),
        link("Ann Lee: the minutes of our meeting", "/mail/7", listeners="own"),
        link("Terms", "/#terms", jumps=True),
        hit("Date", likeness="th<tr<thead<table"),
        hit("Options", discloses=True),
        hit("Show more"),
        hit("Cancel", context="Remove Ann? Yes Cancel"),
        hit("Go", form=form("Go", "get", searches=True)),
        hit("Gift", "checkbox", waits=True),
        hit("Note", "textbox", field="text"),
    ]
    assert [each for each in shapes if asks(autopilot, each)] == []


@given(st.from_regex(r"[qxz]{2}[a-z]{0,9}( [a-z]{1,9})?", fullmatch=True))
def test_a_button_with_a_word_that_no_list_has_is_in_doubt(label):
    assert doubt_of(CLICK, [hit(label)], PAGE)


@given(st.text(), st.sampled_from(["", "http://", f"{SHOP}/", f"{SHOP}/?", f"{SHOP}/#/"]))
def test_any_address_can_be_judged(rest, start):
    assert may_change_data(start + rest) in (True, False) and "?" in shape_of(start + rest)


def test_a_permit_covers_the_same_step_on_another_record_and_nothing_else(autopilot, store):
    place = "button:0<td<tr<tbody"
    autopilot.permit(CLICK, [hit("Archive Ann", row=["Ann"], likeness=place)], PAGE, "episode")
    assert not asks(autopilot, hit("Archive Bob", row=["Bob"], likeness=place))
    assert asks(autopilot, hit("Archive all", row=["Bob"], likeness=place))
    assert asks(autopilot, hit("Archive Bob", row=["Bob"], likeness=place, form=form("Archive Bob", "delete")))
    assert asks(autopilot, hit("Archive Bob", row=["Bob"], likeness=place, context="This cannot be undone."))
    store.sites.grant("shop.test", "other")
    assert asks(Autopilot(store.sites, "other"), hit("Archive Bob", row=["Bob"], likeness=place))
    assert [each.label for each in store.sites.permits()] == ["Click “Archive …”"]


def test_permits_end_with_autopilot_and_with_a_block(autopilot, store):
    for end in (lambda: store.sites.revoke("shop.test"), lambda: store.sites.switch("shop.test", blocked=True)):
        store.sites.grant("shop.test", "profile")
        autopilot.permit(CLICK, [hit("Archive")], PAGE, "episode")
        assert store.sites.permits()
        end()
        assert not store.sites.permits()


def test_the_command_lists_permits_and_withdraws_one(autopilot, store, capsys):
    settings = Settings(home=store.home)
    for label in ("Archive", "Delete"):
        autopilot.permit(CLICK, [hit(label)], PAGE, "episode")
    sites(settings, [], {}, as_json=False)
    [shown] = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "Click “Delete”" in line]
    with pytest.raises(BackseatError, match="No permit has the id"):
        sites(settings, [], {}, as_json=False, withdraw=[shown, "nonsense"])
    assert not asks(autopilot, hit("Delete"))
    _, printed = call(store.home, f"sites --json --withdraw {shown}")
    assert [each["label"] for each in json.loads(printed)[0]["permits"]] == ["Click “Archive”"]
    assert asks(autopilot, hit("Delete"))
