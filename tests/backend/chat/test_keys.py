"""Agents' keys, and bodies that are refused before any model is asked."""

import base64
import io
import json

import httpx2
import pytest
from PIL import Image
from typer.testing import CliRunner
from websockets.exceptions import InvalidStatus

from backseat_backend.chat.errors import Refusal
from backseat_backend.chat.pictures import read_pictures
from backseat_backend.cli.main import app
from backseat_backend.server.app import Server, serving
from backseat_shared.errors import BackseatError
from backseat_shared.store.agents import add_agent, remove_agent
from socket_client import Client
from support import ScriptedPolicy, files_holding, store_session

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
async def server(store, tmp_path):
    for name in ("shell", "other"):
        add_agent(store, name, str(tmp_path / "no-model"))
    async with serving(store, ScriptedPolicy()) as server:
        yield server


@pytest.fixture
async def ask(server):
    async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as client:

        async def ask(key, path, body=None):
            headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
            content = json.dumps(body) if isinstance(body, dict) else body
            return await client.request("GET" if body is None else "POST", path, content=content, headers=headers)

        yield ask


async def test_a_key_opens_only_the_chat_routes_and_the_token_still_opens_all(store, server, ask):
    key = store.keys.make("shell")
    for secret, names in ((key, {"shell"}), (server.token, {"default", "shell", "other"})):
        assert {each["id"] for each in (await ask(secret, "/v1/models")).json()["data"]} == names
    for path in ("/health", "/api/episodes", "/api/storage"):
        assert [(await ask(each, path)).status_code for each in (key, server.token)] == [401, 200]
    assert (await ask(key, "/api/forget", {"everything": True})).status_code == 401
    assert (await ask(key, "/v1/%2e%2e/api/episodes")).status_code == 404
    with pytest.raises(InvalidStatus):
        await Client(Server(server.port, key)).opening
    assert files_holding(store.home, key) == []


async def test_a_key_speaks_for_its_own_agent_alone(store, ask):
    _, (turn,) = store_session(store, "ok")
    own, others = store.keys.make("shell"), store.keys.make("other")
    assert (await ask(others, "/v1/chat/completions", {"model": "shell", "messages": HELLO})).status_code == 403
    for subject, refusal in (({"completion_id": turn.id}, 404), ({"model": "shell", "session_id": "s"}, 403)):
        answers = [await ask(key, "/v1/feedback", {**subject, "reward": 1}) for key in (others, own)]
        assert [each.status_code for each in answers] == [refusal, 200]


async def test_a_key_is_refused_at_once_when_it_is_revoked_or_its_agent_removed(store, server, ask):
    first, second = store.keys.make("shell"), store.keys.make("shell")
    store.keys.revoke(first)
    assert [(await ask(each, "/v1/models")).status_code for each in (first, second, second[:-1])] == [401, 200, 401]
    remove_agent(store, "shell")
    assert (await ask(second, "/v1/models")).status_code == 401
    (store.home / "keys.json").write_bytes(b"\xff")
    assert [(await ask(each, "/v1/models")).status_code for each in (second, server.token)] == [500, 200]


def test_keys_are_made_listed_and_revoked_from_the_command_line(store):
    def agents(*arguments):
        variables = {"BACKSEAT_HOME": str(store.home)}
        return CliRunner().invoke(app, ["agents", *arguments], env=variables, catch_exceptions=False).stdout

    key = agents("key", "Default").strip()
    (listed,) = json.loads(agents("keys", "--json"))
    assert store.keys.agent_of(key) == listed["agent"] == "default" and key not in listed.values()
    agents("revoke", listed["id"])
    assert store.keys.agent_of(key) is None
    for arguments, cause in ((["key", "nobody"], "no agent nobody"), (["revoke", listed["id"]], "No key")):
        with pytest.raises(BackseatError, match=cause):
            agents(*arguments)


async def test_a_costly_body_is_refused_with_the_limit_that_it_broke(server, ask):
    def chat(content, **more):
        return {"model": "shell", "messages": [{"role": "user", "content": content}], **more}

    schema = {"type": "json_schema", "json_schema": {"schema": {"enum": [*range(30_000)]}}}
    for path, body, cause in [
        ("/v1/chat/completions", chat([1] * 1_000_000), "100,000 JSON values"),
        ("/v1/chat/completions", chat([1] * 90_000), "messages.0.content.0"),
        ("/v1/chat/completions", chat("a" * 2**23), "4 MiB of text"),
        ("/v1/chat/completions", chat("a" * 2**20), "too many tokens"),
        ("/v1/chat/completions", chat("a", response_format=schema), "20,000 JSON values"),
        ("/api/turns/1/correction", {"calls": [1] * 100_000}, "20,000 JSON values"),
        ("/api/forget", '{"everything": true}'.encode("utf-16"), "UTF-8"),
    ]:
        answer = await ask(server.token, path, body)
        assert answer.status_code == 400 and cause in answer.text


def test_a_large_photograph_is_read_at_half_its_size_and_a_small_file_of_as_many_pixels_is_refused():
    def url_of(kind):
        Image.new("L", (6000, 3000)).save(buffer := io.BytesIO(), kind)
        return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"

    (jpeg,) = read_pictures([url_of("jpeg")]).values()
    assert Image.open(io.BytesIO(jpeg)).size == (3000, 1500)
    with pytest.raises(Refusal, match="over the limit"):
        read_pictures([url_of("png")])
