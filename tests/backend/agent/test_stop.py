import asyncio
import threading

import pytest
from sqlalchemy import event

from backseat_backend.policy import lessons
from backseat_backend.server.app import serving
from socket_client import Client
from support import ScriptedPolicy, element, observation, until


@pytest.fixture
async def client(store):
    async with serving(store, ScriptedPolicy('click("A")')) as server, Client(server) as client:
        yield client


async def test_stop_works_on_a_full_disk(store, client):
    status = await client.until_proposal()

    @event.listens_for(store.engine, "connect")
    def fill(connection, _):
        connection.execute("PRAGMA max_page_count = 1")

    store.engine.dispose()
    for number in range(40):  # until no page has room left
        await client.send("control", id=f"{number}", episode_id=status["episode_id"], action="resume", reason="x" * 500)
    assert "is full" in (await client.next("refused"))["reason"]
    await client.tell("control", status, action="stop", reason="x" * 500)
    assert await client.next("status", phase="stopped")


async def test_stop_is_answered_while_another_process_holds_the_store_and_is_stored_afterwards(store, client):
    status, holding, release = await client.until_proposal(), threading.Event(), threading.Event()

    def hold():
        with store.lock():
            holding.set()
            return release.wait(10)

    held = asyncio.create_task(asyncio.to_thread(hold))
    await until(holding.is_set)
    await client.tell("control", status, action="stop")
    await client.next("status", phase="stopped")
    release.set()
    assert await held, "the answer came only once the lock was free"
    await client.next("stored")
    assert store.episode(status["episode_id"]).status == "stopped"
    assert [each.payload["action"] for each in store.events(status["episode_id"])] == ["stop"]


async def test_stop_is_answered_while_lessons_are_being_weighed(store, client, monkeypatch):
    status, release, waited = await client.until_proposal(), threading.Event(), []
    monkeypatch.setattr(lessons, "captured", lambda _: waited.append(release.wait(10)) or [])
    await client.tell("remarked", status, text="Not that one")
    await client.next("stored")
    await until(lambda: len(store.turns(status["episode_id"])) == 2)
    await client.tell("control", status, action="stop")
    await client.next("status", phase="stopped")
    release.set()
    await client.next("stored")
    assert waited and all(waited)


async def test_a_task_can_start_right_after_a_stop(client):
    status = await client.until_proposal()
    await client.tell("control", status, action="stop")
    await client.start("Another")
    assert (await client.next("status", task="Another"))["phase"] == "thinking"


@pytest.mark.parametrize(("features", "lines"), [(["log_from"], 0), ([], 3)])
async def test_a_status_repeats_the_log_only_to_an_extension_that_does_not_keep_it(store, features, lines):
    async with serving(store, ScriptedPolicy(*(f'click("{n}")' for n in range(4)))) as server, Client(server) as client:
        await client.hello(features=features)
        await client.start()
        page = observation(*(element(f"{n}") for n in range(4)))
        for _ in range(3):
            status = await client.answer_until("proposing", page)
            await client.tell("allowed", status, proposal_id=status["proposal"]["id"])
        status = await client.answer_until("proposing", page)
    assert (len(status["log"]), status["log_from"]) == (lines, 3 - lines)
