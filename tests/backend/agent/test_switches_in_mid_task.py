import pytest

from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.server.app import serving
from backseat_backend.server.incoming import MAX_OTHER_TEXT, MAX_PAGE_TEXT
from socket_client import Client
from support import ScriptedPolicy, element, files_holding, observation

SHOP = observation(element("A"), text="Receipt for a teapot")
BANK = observation(element("A"), url="http://bank.test/")
CLICKS = ['click("A")'] * 4


async def proposing(client, page=SHOP, task="Do it", **fields):
    await client.start(task, **fields)
    return await client.answer_until("proposing", page)


async def allow(client, status, page, phase="proposing"):
    await client.tell("allowed", status, proposal_id=status["proposal"]["id"])
    return await client.answer_until(phase, page)


@pytest.mark.parametrize("in_the_panel", [True, False])
async def test_blocking_a_site_withdraws_its_waiting_proposal(store, in_the_panel):
    async with serving(store, ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        await client.hello(features=["rejoin"])
        await proposing(client)
        if in_the_panel:
            await client.send("set_site", site="shop.test", blocked=True)
        else:
            store.sites.switch("shop.test", blocked=True)
        status = await client.next("status", phase="paused")
        assert (status["proposal"], status["note"]) == (None, "shop.test is on your block list.")
        await client.tell("control", status, action="stop")
        await client.next("stored")


async def test_a_task_whose_site_was_blocked_while_it_ran_is_forgotten_with_that_site(store):
    async with serving(store, ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        await client.hello()
        status = await allow(client, await proposing(client), BANK)
        store.sites.switch("shop.test", blocked=True)
        await allow(client, status, BANK)
    assert files_holding(store.home, "teapot")
    assert forget(store, Scope(sites=["shop.test"])).episodes == 1
    assert not files_holding(store.home, "teapot")


async def test_storing_is_off_from_the_moment_that_it_is_switched(store):
    async with serving(store, ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        await client.hello()
        status = await proposing(client)
        store.sites.switch("shop.test", store=False)
        await client.tell("remarked", status, text="My balance is walrus")
        await client.answer_until("proposing", SHOP)
    assert files_holding(store.home, "teapot") and not files_holding(store.home, "walrus")


@pytest.mark.parametrize("is_taken_up", [True, False])
async def test_a_task_that_went_off_the_record_stays_so_after_a_restart(store, is_taken_up):
    store.sites.switch("bank.test", store=False)
    async with serving(store, ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        await client.hello(features=["rejoin"])
        status = await allow(client, await proposing(client), BANK)
    # A backend that is killed does not get to end its task.
    store.save(store.episode(status["episode_id"]).sqlmodel_update({"status": "running"}))
    async with serving(store, ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        running = {"episode_id": status["episode_id"], "phase": "proposing"} if is_taken_up else None
        assert bool((await client.hello(features=["rejoin"], running=running))["episode_id"]) == is_taken_up
        if is_taken_up:
            await client.answer_until("proposing", observation(element("A"), text="Paid from account walrus"))
        await client.tell("remarked", status, text="My balance is walrus")
        await client.next("stored")
    assert files_holding(store.home, "teapot") and not files_holding(store.home, "walrus")


async def test_a_follow_up_of_a_task_that_was_not_stored_is_not_stored(store):
    async with serving(store, ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        await client.hello()
        await proposing(client, task="Go on (Already done: Pay walrus)", follows="never stored")
    assert not files_holding(store.home, "walrus")


class Undeclared:
    """A policy that does not say where it runs."""

    name, actor = "undeclared", "policy"

    def __init__(self):
        self.script = ScriptedPolicy(*CLICKS)
        self.begin = self.script.begin


async def test_a_policy_counts_as_remote_unless_it_says_otherwise(store):
    store.sites.switch("shop.test", send=False)
    async with serving(store, policy := Undeclared()) as server, Client(server) as client:
        await client.hello()
        await client.start()
        assert "may not be sent" in (await client.answer_until("paused", SHOP))["note"]
    assert not policy.script.contexts


async def test_what_a_task_has_read_is_not_sent_once_sending_is_switched_off(store):
    async with serving(store, policy := Undeclared()) as server, Client(server) as client:
        await client.hello()
        status = await allow(client, await proposing(client), BANK)
        store.sites.switch("shop.test", send=False)
        assert "has read shop.test" in (await allow(client, status, BANK, "failed"))["note"]
    assert len(policy.script.contexts) == 2


async def test_the_backend_holds_a_page_to_the_limits_on_its_texts(store):
    page = observation(element("A"), element("B" * 10**6), text="word " * 10**6)
    async with serving(store, policy := ScriptedPolicy(*CLICKS)) as server, Client(server) as client:
        await client.hello()
        await proposing(client, page)
    seen = policy.contexts[0].observation
    assert (len(seen.text), [len(each.name) for each in seen.elements]) == (MAX_PAGE_TEXT, [1, MAX_OTHER_TEXT])
