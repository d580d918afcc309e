"""A site's name as people type it blocks what they meant, or is refused."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.errors import BackseatError
from backseat_shared.sites import covers, parse_site, site_of
from backseat_shared.store.store import Store

MEANT = {
    "https://login.bank.example/": [
        *(".bank.example", "bank.example,", "'bank.example'", "“bank.example”.", "<https://bank.example>"),
        *("bank.example:80", "bank.example:443", "*://*.bank.example/*", "ann:pw@bank.example", "bank\u200b.example"),
        *("bank\u3002example", "\uff42ank.example", "https:/bank.example", "b%61nk.example"),
    ],
    "https://xn--strae-oqa.example/": ["straße.example", "STRAßE.example"],
    "http://[::1]:8000/": ["::1", "[0:0:0:0:0:0:0:1]:8000"],
}
UNCLEAR = [
    "a,b",
    "a.test;b.test",
    "bank..example",
    "bank.*",
    "*bank.example",
    "10.0.0.0/8",
    "10.1",
    "a.test:99999",
    ".",
]


@pytest.mark.parametrize(("page", "typed"), [(page, each) for page, spellings in MEANT.items() for each in spellings])
def test_an_odd_spelling_covers_the_page_that_was_meant(page, typed):
    assert covers(parse_site(typed), site_of(page))


@pytest.mark.parametrize("typed", UNCLEAR)
def test_what_cannot_be_told_is_refused(typed):
    with pytest.raises(BackseatError, match="not a site"):
        parse_site(typed)


@given(st.lists(st.sampled_from([*".,:/*@[]'%ß- \ud800", "a", "test", "80", "http://"]), max_size=8).map("".join))
def test_whatever_is_accepted_covers_a_page_at_that_name(typed):
    with contextlib.suppress(BackseatError):
        site = parse_site(typed)
        assert covers(site, site_of(f"http://{site}/")) and parse_site(site) == site


def test_a_rule_that_an_earlier_release_stored_in_an_odd_spelling_begins_to_hold(store):
    store.sites.switch(".bank.example", blocked=True)
    store.sites.switch("bank.example", send=False)
    store.sites.switch("a.test,b.test:80", blocked=True)
    rules = Store(store.home).sites.rules()
    assert rules.against("see") == ["a.test", "b.test", "bank.example"] and not rules.rows[-1].send
