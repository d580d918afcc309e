import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.protocol.status import CallStatus, infer_status, statuses_of


@pytest.mark.parametrize(
    ("feedback", "status"),
    [
        ('clicked button "Send"; page changed', "ok"),
        ('clicked button "Send"; page unchanged (by DOM events)', "unchanged"),
        ("scrolled down; nothing moved", "not_scrolled"),
        ("done by the user", "ok"),
        ("done by the user; the text is secret", "secret"),
        ("unknown: the connection was lost during this call", "unknown"),
        ('failed: "Send" is covered', "failed"),
        ("failed: the page has changed since this step was proposed: another dialog is open", "interrupted"),
        ("failed: The page is not responding. If it shows a dialog, answer that", "unresponsive"),
        ("refused: that leads to another site, b.test", "off_site"),
        ("refused: that leads to a blocked site, b.test", "refused"),
        ("not done: the user objected", "objected"),
        ("not done: an earlier call failed", "skipped"),
    ],
)
def test_a_line_from_a_release_that_had_no_statuses_is_read_by_its_wording(feedback, status):
    assert infer_status(feedback) == status


@given(st.lists(st.text()), st.lists(st.sampled_from(CallStatus)))
def test_every_line_gets_one_status_and_a_recorded_one_outranks_its_wording(feedback, recorded):
    statuses = statuses_of(feedback, recorded)
    assert len(statuses) == len(feedback) and statuses[: len(recorded)] == recorded[: len(feedback)]
