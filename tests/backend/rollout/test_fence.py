"""How the fence reads a request, and what it lets through. `tests/extension/test_fenced_practice.py` has a browser."""

import json
import time
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.rollout.fence.live import Live, LiveFence
from backseat_backend.rollout.fence.replay import Recording, ReplayFence
from backseat_backend.rollout.fence.requests import MAX_DEPTH, Request
from backseat_backend.rollout.fence.templates import covers, masked, template_of, widened, with_values
from backseat_backend.rollout.fence.traffic import Phase, exchange_of
from backseat_shared.routines.approval import Approval, Response, in_words

SITE, FORM = "https://shop.test", "application/x-www-form-urlencoded"


def post(body, kind="application/json", path="/api"):
    return Request(
        "POST", SITE + path, "Fetch", {"content-type": kind}, body if isinstance(body, bytes) else body.encode()
    )


def get(path, kind="Document"):
    return Request("GET", SITE + path, kind)


@given(st.dictionaries(st.from_regex(r"[a-z]{1,6}", fullmatch=True), st.text('ab é&=+"', max_size=8), min_size=1))
def test_a_body_has_the_same_fields_in_every_encoding(fields):
    parts = "".join(f'--x\r\nContent-Disposition: form-data; name="{n}"\r\n\r\n{v}\r\n' for n, v in fields.items())
    bodies = [post(urlencode(fields), FORM), post(json.dumps(fields), "text/plain")]
    bodies.append(post(f"{parts}--x--\r\n", "multipart/form-data; boundary=x"))
    assert {each.fields for each in bodies} == {tuple(sorted((n, v.strip()) for n, v in fields.items()))}


@given(st.binary(max_size=60), st.sampled_from([FORM, "application/json", "multipart/form-data; boundary=x", ""]))
def test_any_body_is_read_and_is_no_read(body, kind):
    request = post(body, kind)
    assert not request.looks_like_a_read and in_words(template_of(request, {"name": "Ana"})).startswith("POST ")


def test_a_body_that_is_nested_too_deeply_is_one_field():
    assert [name for name, _ in post("[" * (MAX_DEPTH + 2) + "]" * (MAX_DEPTH + 2)).fields] == ["body"]


@pytest.mark.parametrize(
    ("documents", "is_read"),
    [
        (["{ me }"], True),
        (['query A { find(text: "mutation") } fragment F on T { id }'], True),
        (["# query\nmutation { wipe }"], False),
        (["query A { me } mutation B { wipe }"], False),
        (["{ me }", "mutation { wipe }"], False),
        (["subscription { news }"], False),
        (["DELETE FROM users"], False),
    ],
)
def test_only_graphql_that_parses_as_queries_looks_like_a_read(documents, is_read):
    assert post(json.dumps([{"query": each} for each in documents])).looks_like_a_read == is_read


@pytest.mark.parametrize(
    ("other", "is_covered"),
    [
        ("/v1/users/907/bo-lee?q=Bo+Lee&do=view", True),
        ("/v1/users/907/bo-lee?q=Bo+Lee&do=delete", False),
        ("/v1/users/907/logout?q=Bo+Lee&do=view", False),
        ("/v1/users/907/bo-lee?q=Bo+Lee&do=view&confirm=1", False),
        ("/v1/users/delete/bo-lee?q=Bo+Lee&do=view", False),
        ("/v2/users/907/bo-lee?q=Bo+Lee&do=view", False),
    ],
)
def test_only_a_routines_values_and_ids_vary_in_a_template(other, is_covered):
    approved = template_of(get("/v1/users/12/ana-silva?do=view&q=Ana%20Silva"), {"name": "Ana Silva"})
    assert in_words(approved) == f"GET {SITE}/v1/users/[id]/[name]?do=view&q=[name]"
    assert covers(approved, template_of(get(other), {"name": "Bo Lee"})) == is_covered


def test_a_template_is_widened_only_where_two_differ_and_no_request_can_pass_for_a_wide_one():
    one, other, wide = (template_of(get(f"/posts/{each}?do=view"), {}) for each in ("tea", "coffee", "{*}"))
    assert in_words(widened(one, other)) == f"GET {SITE}/posts/[anything]?do=view"
    assert covers(widened(one, other), one) and not covers(wide, one)


def test_the_time_is_no_part_of_a_write_but_a_date_is():
    now = int(time.time())
    assert post(f'{{"at": {now}000}}').key() == post(f'{{"at": {now + 9}123}}').key()
    assert post('{"on": "2027-01-01T00:00:00.000Z"}').key() != post('{"on": "2027-01-02T00:00:00.000Z"}').key()


def test_a_kept_answer_has_no_cookie_or_token_and_takes_new_values_as_text():
    body = b'<input value="k9Qz7Lm2Xw4Rt8Vb1Nc6Hy3J"><h1>Ana Silva</h1><link href="/app.3f2a9c1d5e7b8a6f4c2d.css">'
    headers = ("Set-Cookie", "s=1"), ("Content-Type", "text/html"), ("Location", "/ana-silva")
    kept = masked(Response(status=303, headers=headers, body=body))
    replayed = with_values(kept, {"name": "Ana Silva"}, {"name": "<b>Bo"})
    assert replayed.headers == (("Content-Type", "text/html"), ("Location", "/b-bo"))
    assert replayed.body == body.replace(b"k9Qz7Lm2Xw4Rt8Vb1Nc6Hy3J", b"0" * 20).replace(b"Ana Silva", b"&lt;b&gt;Bo")


async def fetched(requests, phase, **terms):
    class Fetcher:
        async def fetch(self, request, _user_agent):
            sent.append(request.url.removeprefix(SITE))
            return Response(status=200, headers=(("Set-Cookie", "s=1"),))

    sent, reads = [], [template_of(each, {}) for each in (get("/list"), post("a=1", FORM, "/search"))]
    fence = LiveFence(Live(Approval(reads=reads), **terms), {}, Fetcher(), "", lambda: (phase, 0))
    for each in requests:
        await fence.answer(each)
    assert not any(each.response and each.response.headers for each in fence.traffic)
    return sent


async def test_static_files_and_approved_reads_pass_until_the_last_write_begins():
    passing = [get("/list"), post("a=2", FORM, "/search"), get("/app.js?v=3", "Script"), get("/logo.png", "Image")]
    stopped = [get("/delete?file=a.png", "Image"), get("/remove/a.png"), get("/remove/a.png", "Fetch")]
    stopped += [post("", path="/list"), Request("POST", f"{SITE}/search", body=None)]
    assert await fetched(passing + stopped, Phase()) == [each.url.removeprefix(SITE) for each in passing]
    assert await fetched(passing, Phase(1, True, True)) == await fetched(passing, Phase(), blocked=["shop.test"]) == []


async def test_a_write_that_may_be_sent_once_is_sent_once_and_never_as_the_last():
    write = post("a=1", FORM, "/step")
    assert await fetched([write, write], Phase(1, True), send_once=template_of(write, {})) == ["/step"]
    assert await fetched([write], Phase(1, True, True), send_once=template_of(write, {})) == []


async def test_a_try_may_open_the_routines_record_by_a_bare_link_but_no_other_page():
    recorded = [
        exchange_of(get(each), Response(status=200), True) for each in ("/users/7?from=search", "/wiki?do=edit")
    ]
    fence = ReplayFence(Recording(recorded), lambda: (Phase(), 0))
    assert (await fence.answer(get("/users/7"))).header("location") == f"{SITE}/users/7?from=search"
    assert {(await fence.answer(get(each))).status for each in ("/users/8", "/users/7?do=delete", "/wiki")} == {204}


def test_a_search_at_each_key_has_one_template():
    typed = ("s", "sev", "several")
    assert len({template_of(get(f"/find?q={each}", "Fetch"), {"name": "several"}) for each in typed}) == 1
