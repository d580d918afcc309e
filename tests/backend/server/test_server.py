import asyncio
import base64
import io

import httpx2
import pytest
from PIL import Image
from sqlalchemy import event
from websockets.exceptions import ConnectionClosed

from backseat_backend.server import pairing
from backseat_backend.server.access import extension_origin, lasting_token
from backseat_backend.server.app import serving
from backseat_shared.protocol import limits
from backseat_shared.protocol.calls import Click
from backseat_shared.protocol.messages import MAX_MESSAGE_BYTES, PROTOCOL_VERSION, Acted
from backseat_shared.tables import Episode, Event
from socket_client import Client
from support import ScriptedPolicy, observation, until

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


@pytest.fixture
async def server(store):
    async with serving(store, ScriptedPolicy('click("A")')) as server:
        yield server


async def status(server, path, changes):
    headers = {
        "Host": f"127.0.0.1:{server.port}",
        "Origin": extension_origin(),
        "Authorization": f"Bearer {server.token}",
    }
    headers |= (UPGRADE if path == "/ws" else {}) | changes
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items() if value), "\r\n"]
    writer.write("\r\n".join(lines).encode())
    code = int((await reader.readline()).split()[1])
    writer.close()
    return code


@pytest.mark.parametrize(
    ("changes", "on_socket", "on_route"),
    [
        ({}, 101, 200),
        ({"Authorization": None}, 403, 401),
        ({"Authorization": "Bearer wrong"}, 403, 401),
        ({"Origin": "https://page.test"}, 403, 403),
        ({"Origin": "null"}, 403, 403),
        ({"Origin": f"chrome-extension://{'a' * 32}"}, 403, 403),
        ({"Origin": None}, 403, 200),
        ({"Host": "rebound.test"}, 403, 403),
    ],
)
async def test_token_origin_and_host_are_checked(server, changes, on_socket, on_route):
    assert (await status(server, "/ws", changes), await status(server, "/health", changes)) == (on_socket, on_route)


def test_the_token_outlasts_a_restart_and_is_private(store):
    assert lasting_token(store.home) == lasting_token(store.home)
    assert (store.home / "token").stat().st_mode & 0o077 == 0


async def test_another_protocol_version_is_refused_with_both_numbers(server):
    async with Client(server) as client:
        await client.send("hello", protocol=99, profile="test")
        assert f"protocol 99 and the backend {PROTOCOL_VERSION}" in (await client.next("refused"))["reason"]
        with pytest.raises(ConnectionClosed):
            await client.socket.recv()


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ("{", "Invalid JSON"),
        (b"\xff", "Invalid JSON"),
        pytest.param("[" * 5000, "recursion", id="deep"),
        ('{"type": "evaluate"}', "evaluate"),
        ('{"type": "start_task", "task": "  ", "tab_id": 1}', "task"),
        ('{"type": "start_task", "task": "x", "tab_id": 1}', "hello"),
    ],
)
async def test_a_bad_message_is_refused_with_its_cause_and_the_socket_lives(server, frame, cause):
    async with Client(server) as client:
        await client.socket.send(frame)
        assert cause in (await client.next("refused"))["reason"]
        await client.hello()


async def test_an_oversized_message_closes_the_socket(server):
    async with Client(server) as client:
        with pytest.raises(ConnectionClosed):
            await client.socket.send("x" * (MAX_MESSAGE_BYTES + 1))
            await client.socket.recv()


async def test_an_approval_of_another_proposal_allows_nothing_and_a_resend_counts_once(server, store):
    async with Client(server) as client:
        episode_id = (await client.until_proposal())["episode_id"]
        await client.send("allowed", id="a", episode_id=episode_id, proposal_id="stale")
        for _ in range(2):
            await client.send("remarked", id="b", episode_id=episode_id, text="No")
            await client.next("stored", event_id="b")
        await client.send("start_task", task="Another", tab_id=1)
        assert "already running" in (await client.next("refused"))["reason"]
    await until(lambda: store.episodes()[0].status == "failed")
    assert [turn.outcome for turn in store.turns(episode_id)] == ["rejected", "noted"]


async def test_a_correction_survives_the_browser_going_away(server, store):
    async with Client(server) as client:
        episode_id = (await client.until_proposal())["episode_id"]
        call, before = {"name": "click", "target": "B"}, observation().model_dump()
        await client.send("acted", id="a", episode_id=episode_id, call=call, before=before, secret=False)
        await client.next("stored")
    await until(lambda: store.episodes()[0].status == "failed")
    assert store.episodes()[0].error == "The browser disconnected."
    assert len(store.shown_turn_ids()) == 1


async def test_a_flood_is_refused_with_the_limit(server, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGES_PER_SECOND", 0)
    async with Client(server) as client:
        await client.hello()
        for _ in range(limits.BURST):
            await client.send("ping")
        assert "Too many messages" in (await client.next("refused"))["reason"]


@pytest.mark.parametrize(("size", "cause"), [((9000, 1), "8192 pixels"), (None, "broken screenshot")])
async def test_a_screenshot_that_is_huge_or_no_picture_ends_the_task_with_its_cause(server, store, size, cause):
    picture = io.BytesIO(b"no picture")
    if size:
        Image.new("L", size).save(picture, "JPEG")
    async with Client(server) as client:
        await client.until_proposal(base64.b64encode(picture.getvalue()).decode(), phase="failed")
    assert cause in store.episodes()[0].error and not store.screenshots.folder.exists()


@pytest.mark.parametrize(
    ("path", "body", "code", "cause"),
    [
        ("forget", "{}", 400, "Name an episode_id"),
        ("forget", '{"site": ""}', 400, "is not a site"),
        ("forget", "{", 422, "JSON"),
        pytest.param("forget", "[" * 19_000, 400, "parsing", id="deep"),
        pytest.param("forget", " " * 2**21, 413, "at most", id="large"),
        ("storage", '{"quota_gb": -1}', 400, "quota_gb"),
        ("turns/none/correction", '{"remark": "No"}', 400, "no longer stored"),
        ("rollback", '{"version": "v9"}', 400, "no adapter v9"),
    ],
)
async def test_a_bad_request_is_refused_with_its_cause(server, path, body, code, cause):
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    async with httpx2.AsyncClient(trust_env=False) as client:
        answer = await client.post(f"http://127.0.0.1:{server.port}/api/{path}", content=body, headers=headers)
    assert answer.status_code == code and cause in answer.text


async def test_a_short_code_is_for_the_extension_alone_and_does_not_last(server, store, monkeypatch):
    async def offer(code, origin=None):
        headers = {"Authorization": f"Bearer {code[-9:]}", "Origin": origin or extension_origin()}
        async with httpx2.AsyncClient(trust_env=False) as client:
            return (await client.post(f"http://127.0.0.1:{server.port}/pair", headers=headers)).status_code

    code = pairing.new_short_code(store.home, server.port)
    assert await status(server, "/health", {"Authorization": f"Bearer {code[-9:]}"}) == 401
    assert [await offer(code, "https://page.test"), await offer(code), await offer(code)] == [403, 200, 401]
    code = pairing.new_short_code(store.home, server.port)
    assert {await offer(each) for each in ["0000-0000"] * pairing.TRIES + [code]} == {401}
    monkeypatch.setattr(pairing, "MINUTES", 0)
    assert await offer(pairing.new_short_code(store.home, server.port)) == 401


async def test_on_a_full_disk_an_event_is_refused_and_its_resend_is_stored(server, store):
    def limit_pages(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {1 if is_full else 10**6}")

    async with Client(server) as client:
        episode_id, is_full = (await client.until_proposal())["episode_id"], True
        event.listen(store.engine, "checkout", limit_pages)
        before = observation(text="words " * 50_000).model_dump()
        acted = {"id": "a", "episode_id": episode_id, "call": {"name": "go_back"}, "before": before, "secret": False}
        await client.send("acted", **acted)
        assert "is full" in (await client.next("refused"))["reason"]
        is_full = False
        await client.send("acted", **acted)
        await client.next("stored", event_id="a")
    assert [each.id for each in store.events(episode_id)] == ["a"]


async def test_what_a_killed_backend_had_only_acknowledged_is_learned_though_the_task_is_not_taken_up(server, store):
    store.save(episode := Episode(task="Do it", model="m", profile="test", sites=["shop.test"]))
    acted = Acted(id="a", episode_id=episode.id, call=Click(target="B"), before=observation(), secret=False)
    store.add_event(Event(id="a", episode_id=episode.id, payload=acted.model_dump(mode="json")))
    async with Client(server) as client:
        await client.send("hello", protocol=PROTOCOL_VERSION, profile="test", features=["rejoin"])
        await client.next("welcome")
    assert store.episode(episode.id).status == "failed" and len(store.shown_turn_ids()) == 1


async def test_remarks_that_the_task_ends_too_soon_to_read_still_become_turns(server, store):
    async with Client(server) as client:
        episode_id = (await client.until_proposal())["episode_id"]
        for text in ("First", "Second"):
            await client.send("remarked", id=text, episode_id=episode_id, text=text)
            await client.next("stored", event_id=text)
    await until(lambda: store.episodes()[0].status == "failed")
    assert [turn.remark for turn in store.turns(episode_id)] == [None, "First", "Second"]
