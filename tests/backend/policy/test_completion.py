"""Putting a reply together from the bytes of a response."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.policy import completion as module
from backseat_backend.policy.completion import Assembler, BrokenCompletion, NoCompletion, ReportedError
from scripted_endpoint import DONE, completion, delta, event, native

GO, STOP = '{"target": "Go"}', '{"target": "Stop"}'


def assemble(*parts):
    assembler = Assembler()
    for part in parts:
        assembler.feed(part)
    return assembler.finish(str)


def part(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def pieces(whole, size):
    return [whole[start : start + size] for start in range(0, len(whole), size)]


DIALECTS = {
    "as specified": [
        *[part("click", "", index=0, id="a"), part(None, GO[:5], index=0), part(None, GO[5:], index=0)],
        *[part("click", "", index=1, id="b"), part(None, STOP, index=1)],
    ],
    "interleaved": [
        *[part("click", GO[:5], index=0, id="a"), part("click", STOP[:5], index=1, id="b")],
        *[part(None, GO[5:], index=0), part(None, STOP[5:], index=1)],
    ],
    "no index": [
        part("click", GO[:5], id="a"),
        part(None, GO[5:]),
        part("click", "", id="b"),
        part(None, STOP, id="b"),
    ],
    "no id": [part("click", GO, index=0), part("click", STOP, index=1)],
    "neither": [part("click", GO[:5]), part(None, GO[5:]), part("click", ""), part(None, STOP)],
    "always index 0": [part("click", GO, index=0, id="a"), part("click", STOP, index=0, id="b")],
    "name repeated": [
        *[part("click", GO[:5], index=0, id="a"), part("click", GO[5:], index=0), part("click", "", index=0)],
        part("click", STOP, index=1, id="b"),
    ],
    "name in pieces": [part("cl", index=0, id="a"), part("ick", GO, index=0), part("click", STOP, index=1)],
    "an id for each delta": [
        *[part("click", GO[:5], index=0, id="a"), part("", GO[5:], index=0, id="b")],
        part("click", STOP, index=1, id="c"),
    ],
    "arguments as objects": [part("click", json.loads(GO), index=0), part("click", json.loads(STOP), index=1)],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_two_calls_come_through_in_any_dialect(dialect):
    assert assemble(*DIALECTS[dialect], DONE).calls == [("click", GO), ("click", STOP)]


@given(st.text(min_size=1), st.integers(1, 5), st.integers(1, 200), st.sampled_from(["\n\n", "\r\n\r\n", "\n"]))
def test_text_survives_any_split_into_deltas_and_packets(text, per_delta, per_packet, ending):
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces(text, per_delta)]
    body = "".join(f"data:{json.dumps(chunk, ensure_ascii=False)}{ending}" for chunk in chunks) + "data: [DONE]"
    assert assemble(*pieces(body.encode(), per_packet)).content == text


def test_reasoning_comments_and_usage_are_kept_out_of_the_content():
    reply = assemble(
        b": keep-alive\n\n",
        event({"choices": []}),
        delta(role="assistant", content=None, tool_calls=None),
        delta(reasoning_content="Let me ", reasoning="Let me "),
        delta(reasoning="see."),
        delta(content=[{"type": "text", "text": "Tea \ud83c"}]),
        b'event: message\ndata: {"choices":\ndata: [{"delta": {"content": "\\udf75"}}]}\n\n',
        delta("stop"),
        event({"usage": {"total_tokens": 9}}),
    )
    assert (reply.content, reply.reasoning, reply.finish_reason) == ("Tea 🍵", "Let me see.", "stop")


def test_a_whole_message_is_read_as_plain_json_or_as_one_event():
    (body,) = completion(tool_calls=[native("go_back"), native("go_back")]).parts
    for parts in ([json.dumps(json.loads(body), indent=2).encode()], [b"data: ", body, b"\n\n", DONE]):
        assert assemble(*parts).calls == [("go_back", "{}")] * 2


@pytest.mark.parametrize(
    ("parts", "problem"),
    [
        ([part("click", GO, index=0)], BrokenCompletion),
        ([delta(content="a"), b"data: {oops\n\n", DONE], BrokenCompletion),
        ([delta(content="a"), delta("error"), DONE], BrokenCompletion),
        ([b'{"choices": [{"mess'], BrokenCompletion),
        ([], BrokenCompletion),
        ([delta(content="a"), event({"error": {"message": "Overloaded"}})], ReportedError),
        ([b'error: {"message": "Overloaded"}\n\n'], ReportedError),
        ([b"<!doctype html><title>Home</title>"], NoCompletion),
        ([event({"choices": []}), DONE], NoCompletion),
    ],
)
def test_what_is_no_whole_reply_never_passes_for_one(parts, problem):
    with pytest.raises(problem):
        assemble(*parts)


def test_an_endless_reply_is_cut_off(monkeypatch):
    monkeypatch.setattr(module, "MAX_RESPONSE_BYTES", 1000)
    with pytest.raises(NoCompletion, match="more than"):
        assemble(*[delta(content="again")] * 100)


KEYS = st.sampled_from(["content", "tool_calls", "function", "name", "arguments", "index", "id", "type", "text"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.just("\ud83c"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.lists(VALUES.map(lambda value: event({"choices": [{"delta": value}]})) | st.binary(max_size=9), max_size=4))
def test_any_stream_gives_storable_text_or_a_named_problem(parts):
    with contextlib.suppress(BrokenCompletion, NoCompletion, ReportedError):
        reply = assemble(*parts, DONE)
        assert json.dumps([reply.content, reply.calls], ensure_ascii=False).encode()
