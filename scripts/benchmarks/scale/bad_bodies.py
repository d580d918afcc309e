"""Measures what it costs a real backend to refuse a bad body below the size limit, on each kind of route."""

import asyncio
import base64
import contextlib
import io
import json
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

import httpx2
import psutil
from PIL import Image

from backseat_backend.chat.pictures import MAX_PICTURES, MAX_PIXELS, MAX_PIXELS_IN_ALL
from backseat_backend.chat.request import MAX_SCHEMA_VALUES
from backseat_backend.cli.console import say
from backseat_backend.server.access import lasting_token
from backseat_shared.protocol import limits
from backseat_shared.protocol.messages import MAX_MESSAGE_BYTES, PROTOCOL_VERSION
from scripts.benchmarks.apps import free_port
from scripts.benchmarks.figure import Figure, at_most
from scripts.benchmarks.scale.backend import PATIENCE_SECONDS, PROFILE, serve

MOST_SECONDS, MOST_MB = 1, 200
HOLE = "<hole>"
"""Marks the place in a body where the bad value goes."""
_PAGE = {"url": "http://shop.test/", "title": "", "viewport": {"x": 0, "y": 0, "width": 1, "height": 1}}
_ELEMENT = {"name": "a", "role": "link", "box": _PAGE["viewport"]}
_CHAT = {"model": "default", "messages": [{"role": "user", "content": "Hello"}]}
_OBSERVED = {"type": "observed", "request_id": "1", "screenshot": None}

Body = tuple[str, bytes]
"""A description of the fault, and the body that has it."""
Send = Callable[[str, bytes], Awaitable[None]]

CHAT_PLACES = [
    ("/v1/chat/completions", _CHAT | {"messages": [{"role": "user", "content": HOLE}], "n": 2}),
    ("/v1/chat/completions", _CHAT | {"messages": HOLE}),
    ("/v1/chat/completions", _CHAT | {"tools": HOLE}),
    ("/v1/chat/completions", _CHAT | {"logit_bias": HOLE}),
    ("/v1/feedback", {"completion_id": "1", "reward": HOLE}),
]
API_PLACES = [
    ("/api/turns/1/correction", {"calls": HOLE}),
    ("/api/turns/1/correction", {"calls": [{"name": "click", "modifiers": HOLE}]}),
    ("/api/routines/1/edit", {"version": 1, "change": HOLE}),
    ("/api/runs", {"values": HOLE}),
    ("/api/forget", {"everything": HOLE}),
]
SOCKET_PLACES = [
    ("hits", {"type": "inspected", "request_id": "1", "hits": HOLE}),
    ("observation", _OBSERVED | {"observation": HOLE}),
    ("outline", _OBSERVED | {"observation": _PAGE | {"outline": HOLE}}),
    ("options", _OBSERVED | {"observation": _PAGE | {"elements": [_ELEMENT | {"options": HOLE}]}}),
    ("values", {"type": "start_task", "task": "", "tab_id": 1, "values": HOLE}),
    ("call", {"type": "acted", "call": HOLE}),
    ("type", {"type": HOLE}),
]


def _list_of(item: bytes, count: int) -> bytes:
    return b"[" + (item + b",") * (count - 1) + item + b"]"


def _bad_values(room: int, most_values: int) -> Iterator[Body]:
    """Yields values that fill the room, and others that stay just within the limits on values and keys."""
    lists = min(most_values // 2, limits.MAX_STRUCTURE) - 100
    for name, item, count in (("numbers", b"1", most_values - 100), ("objects", b"{}", lists), ("lists", b"[]", lists)):
        yield f"{name} up to the size limit", _list_of(item, room // (len(item) + 1))
        yield f"{name} up to the limit on values", _list_of(item, count)
    keys = b",".join(b'"%x":0' % number for number in range(min(most_values, limits.MAX_STRUCTURE) - 100))
    yield "unknown keys", b'{"name":"click",' + keys + b"}"
    yield "deep lists", b"[" * (room // 2) + b"]" * (room // 2)
    yield "deep objects", b'{"a":' * 5000 + b"1" + b"}" * 5000
    yield "many lists of depth 150", _list_of(b"[" * 150 + b"]" * 150, lists // 150)
    yield "one long number", b"9" * room
    yield "many long numbers", _list_of(b"9" * 4000, min(room, limits.MAX_CHAT_TEXT - 1000) // 4001)
    yield "a long string in an object", b'[{"url":"' + b"a" * (room - 20) + b'"}]'
    yield "a long string with one emoji", '"🙂'.encode() + b"a" * (room - 20) + b'"'
    yield "escapes without an end", b'"' + b"\\n" * (room // 2 - 10)
    yield "quotes", b'"' * room
    yield "empty strings up to the size limit", _list_of(b'""', room // 3)


def _bodies(places: list[tuple[str, Any]], most_bytes: int, most_values: int) -> Iterator[tuple[str, Body]]:
    for name, value in _bad_values(most_bytes - 1000, most_values):
        for where, shape in places:
            yield where, (name, json.dumps(shape).encode().replace(json.dumps(HOLE).encode(), value))


def _picture(side: int, shade: int, kept: float = 1, kind: str = "png") -> dict[str, Any]:
    buffer = io.BytesIO()
    Image.new("RGB", (side, side), (shade, 0, 0)).save(buffer, kind)
    file = base64.b64encode(buffer.getvalue()[: int(buffer.tell() * kept)]).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{file}"}}


def _costly_requests(rng: Random) -> Iterator[Body]:
    """Yields chat requests that are well formed, and whose fault is in a picture or a schema."""
    side, count = int(MAX_PIXELS**0.5), MAX_PIXELS_IN_ALL // MAX_PIXELS
    whole, broken = [_picture(side, shade) for shade in rng.sample(range(256), count - 1)], _picture(side, 0, 0.99)
    contents = {
        "a small file of too many pixels": [_picture(limits.MAX_IMAGE_SIDE, 0)],
        "too many pictures": whole[:1] * (MAX_PICTURES + 1),
        "a broken picture after large ones": [*whole, broken],
        "a broken picture before large ones": [broken, *whole],
        "a broken JPEG before large PNGs": [_picture(side, 0, 0.99, "jpeg"), *whole],
    }
    for name, content in contents.items():
        yield name, json.dumps(_CHAT | {"messages": [{"role": "user", "content": content}]}).encode()
    unusable = {"$ref": "#/nowhere"}
    schemas = {
        "a long enum": {"enum": [f"word {number}" for number in range(MAX_SCHEMA_VALUES - 100)]},
        "many properties": {"properties": {f"p{number}": {} for number in range(MAX_SCHEMA_VALUES - 100)}},
        "choices that multiply": {
            "allOf": [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]
        },
        "a huge array": {"type": "array", "minItems": 10**9, "items": {"type": "integer"}},
        "a costly pattern": {"type": "string", "pattern": "((a{1000}){1000}){1000}"},
    }
    for name, schema in schemas.items():
        parameters = [{"properties": {"a": schema}}, unusable]
        tools = [
            {"type": "function", "function": {"name": f"t{n}", "parameters": each}} for n, each in enumerate(parameters)
        ]
        yield f"a bad schema after {name}", json.dumps(_CHAT | {"tools": tools}).encode()


@contextlib.asynccontextmanager
async def _backend() -> AsyncIterator[tuple[psutil.Process, Send]]:
    """Yields a new `backseat serve`, and a function that sends it a body and waits for the refusal."""
    with tempfile.TemporaryDirectory() as home:
        port, token = free_port(), lasting_token(Path(home))
        origin = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        client = httpx2.AsyncClient(headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)
        # The endpoint is never asked. It keeps a local model from loading beside what is measured.
        async with client, serve(Path(home), port, endpoint=f"{origin}/none", model="none") as (backend, socket):

            async def send(where: str, body: bytes) -> None:
                if where.startswith("/"):
                    answer = await client.post(origin + where, content=body)
                    said, is_refused = answer.text, answer.status_code in (400, 422)
                else:
                    await socket.send(body, text=True)
                    said = str(await asyncio.wait_for(socket.recv(), PATIENCE_SECONDS))
                    is_refused = json.loads(said)["type"] == "refused"
                if not is_refused:
                    raise SystemExit(f"A bad body for {where} got the answer {said[:200]}")

            await socket.send(json.dumps({"type": "hello", "protocol": PROTOCOL_VERSION, "profile": PROFILE}))
            await socket.recv()
            while (await client.get(f"{origin}/api/model")).json()["state"] == "loading":
                await asyncio.sleep(0.2)
            yield backend, send


def _peak_bytes(backend: psutil.Process) -> int:
    """Returns the most memory that the process has ever held, as Linux notes it."""
    return int(Path(f"/proc/{backend.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


async def _measure(route: str, bodies: Iterator[tuple[str, Body]]) -> list[Figure]:
    """Sends the bodies to one backend. Memory counts from idle, so what one leaves behind counts against the next."""
    async with _backend() as (backend, send):
        idle, times, most_mb = backend.memory_info().rss, [], 0
        for where, (name, body) in bodies:
            before, began = sum(backend.cpu_times()[:2]), time.monotonic()
            await send(where, body)
            times.append(seconds := sum(backend.cpu_times()[:2]) - before)
            earlier, most_mb = most_mb, round((_peak_bytes(backend) - idle) / 1e6)
            if seconds > MOST_SECONDS / 2 or most_mb > earlier:
                say(f"{where}, {name}: {seconds:.2f} s ({time.monotonic() - began:.2f} by the clock), {most_mb} MB")
    return [
        Figure(f"{route}, bad bodies refused", len(times)),
        at_most(f"{route}, most seconds of processor time", round(max(times), 2), MOST_SECONDS),
        at_most(f"{route}, most MB above idle", most_mb, MOST_MB),
    ]


async def run(seed: int) -> list[Figure]:
    routes = {
        "/v1": _bodies(CHAT_PLACES, limits.MAX_CHAT_BYTES, limits.MAX_CHAT_VALUES),
        "/v1 pictures and schemas": (("/v1/chat/completions", each) for each in _costly_requests(Random(seed))),
        "/api": _bodies(API_PLACES, limits.MAX_BODY_BYTES, limits.MAX_BODY_VALUES),
        "socket": _bodies(SOCKET_PLACES, MAX_MESSAGE_BYTES, limits.MAX_MESSAGE_VALUES),
    }
    return [figure for route, bodies in routes.items() for figure in await _measure(route, bodies)]
