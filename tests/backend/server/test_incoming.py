"""What is made of a socket's frame or a request's body before anything acts on it."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from backseat_backend.server.incoming import clean_message, parse_message
from backseat_shared.errors import BackseatError
from backseat_shared.protocol import limits, messages
from backseat_shared.protocol.calls import GotoUrl, Write
from backseat_shared.protocol.observation import MAX_ELEMENTS, MAX_NODES
from support import element, observation

ADDRESS = "http://ann:heron@shop.test/?id=start&token=heron"
JSON = st.recursive(
    st.none() | st.integers() | st.text('a,:[{"\\é'),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(st.text('a,"\\'), inner, min_size=1),
    max_leaves=20,
)


def count_values(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return len(inner) + sum(map(count_values, inner))


@given(JSON, st.integers(1, 9))
def test_the_meter_counts_values_and_no_text_however_a_body_is_cut(value, size):
    body, meter = json.dumps([value], ensure_ascii=False).encode(), limits.JsonMeter()
    for start in range(0, len(body), size):
        meter.feed(body[start : start + size])
    meter.check(count_values([value]))
    with pytest.raises(BackseatError, match="JSON values"):
        meter.check(count_values([value]) - 1)


@pytest.mark.parametrize(
    ("hits", "cause"),
    [
        pytest.param("[" + "1," * 2**21 + "1]", "250,000 JSON values", id="too many numbers"),
        pytest.param("[" + "{}," * 40_000 + "{}]", "hits.0.role", id="empty objects"),
        pytest.param("{" + '"a":1,' * 60_000 + '"a":1}', "50,000 keys", id="keys"),
        pytest.param('"' * 2**23, "no commas", id="quotes"),
        pytest.param("[" * 1000 + "]" * 1000, "recursion", id="deep"),
        pytest.param('"🙂' + "a" * 2**22 + '"', "4 MiB of text", id="wide"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause_and_in_little_memory(hits, cause):
    frame = f'{{"type": "inspected", "request_id": "1", "hits": {hits}}}'
    tracemalloc.start()
    try:
        with pytest.raises(BackseatError, match=cause):
            parse_message(frame)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_only_the_first_bad_item_of_a_list_is_described():
    with pytest.raises(ValidationError) as raised:
        messages.Hello(protocol=1, profile="p", features=[1] * 50)
    assert raised.value.error_count() == 1


def test_the_largest_page_that_the_extension_reports_is_taken():
    lists = [element(f"List {n}").model_copy(update={"options": ["a, b"] * 300}) for n in range(MAX_ELEMENTS)]
    page = observation().model_copy(update={"elements": lists, "outline": [(-1, "p", "é")] * MAX_NODES})
    sent = messages.Observed(request_id="1", observation=page, screenshot="A" * 2**23)
    assert parse_message(sent.model_dump_json()) == sent


def test_addresses_from_an_older_extension_are_cleaned_and_the_users_words_are_not():
    link = element("Link").model_copy(update={"href": ADDRESS})
    page = observation().model_copy(update={"url": ADDRESS, "elements": [link], "outline": [(-1, "", ADDRESS)]})
    event = {"id": "1", "episode_id": "1"}
    acted = messages.Acted(**event, call=GotoUrl(url=ADDRESS), before=page, secret=False)
    for message in (
        acted,
        messages.Observed(request_id="1", observation=page, screenshot=None),
        messages.Performed(request_id="1", feedback=f"now at {ADDRESS}", result="moved", url=ADDRESS),
        messages.Unable(request_id="1", reason=f'Cannot access "{ADDRESS}".'),
    ):
        cleaned = clean_message(message).model_dump_json()
        assert cleaned.count("http://shop.test/?id=start&token=•••") == message.model_dump_json().count(ADDRESS)
        assert "heron" not in cleaned
    assert clean_message(acted).secret
    assert clean_message(acted.model_copy(update={"call": Write(target="Link", message=ADDRESS)})).secret
    assert clean_message(messages.Remarked(**event, text=ADDRESS)).text == ADDRESS
