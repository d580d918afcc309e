"""The first run: choosing a model, the guided minute, and versions that differ."""

import threading
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from accessibility import serious_findings
from backseat_backend.demo.tour import order_book, tour_routes
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.policy.endpoint import EndpointPolicy
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_backend.server import connection
from backseat_backend.server.access import extension_origin
from backseat_backend.server.app import serving
from backseat_shared.errors import BackseatError
from backseat_shared.providers import Provider
from backseat_shared.settings import Settings, with_choices
from backseat_shared.tables import Keep
from scripted_endpoint import KEY, calls, done, native, scripted_endpoint
from support import memory_keyring, until


@pytest.fixture
async def first_run(store, monkeypatch):
    monkeypatch.setattr("backseat_backend.policy.switchable.is_downloaded", lambda name: False)
    download_ends, settings = threading.Event(), Settings(home=store.home)

    def make(chosen):
        if chosen.endpoint:
            return EndpointPolicy(chosen)
        download_ends.wait()
        raise BackseatError("Cannot load the model: no network.")

    policy = SwitchablePolicy(settings, make, asks_first=True)
    with order_book() as book:
        async with (
            serving(store, policy, routers=[tour_routes(store, book)]) as server,
            paired_browser(server, headless=True, chromium=settings.chromium) as browser,
        ):
            await browser.page.goto(f"{extension_origin()}/panel.html")
            expect.set_options(timeout=30_000)
            yield SimpleNamespace(panel=browser.page, download_ends=download_ends, policy=policy, book=book)
            download_ends.set()


async def press(page, name):
    await page.get_by_role("button", name=name).click()


async def test_the_guided_minute_shows_runs_and_corrects_a_task_with_no_model(first_run, store):
    panel, orders = first_run.panel, first_run.book.orders
    await expect(panel.get_by_role("radio")).to_have_count(3)
    assert await serious_findings(panel) == []
    await press(panel, "Decide later")
    async with panel.context.expect_page() as opened:
        await press(panel, "Try it in a minute")
    shop = await opened.value
    await expect(panel.get_by_label("What should it do")).to_have_value("Send a teapot to Ann Lee")
    await press(panel, "Teach it")
    await SimulatedUser(shop).sees("You are teaching")
    await shop.get_by_label("Item").click()
    await shop.keyboard.type("teapot")
    for text in ("Ann Lee", "Sta"):
        await shop.keyboard.press("Tab")
        await shop.keyboard.type(text)
    await press(shop, "Add order")
    await expect(shop.get_by_text("Newest orders")).to_be_visible()
    await press(panel, "Finish")

    async def start(step):
        await expect(panel.get_by_role("heading", name=step)).to_be_visible()
        await press(panel, "Start")
        await expect(panel.get_by_text("From your routine")).to_be_visible()

    async def allow_all():
        await press(panel, "Allow")
        await expect(panel.get_by_text("Checked: the page")).to_be_visible()

    await start("2 of 4")
    await allow_all()
    await start("3 of 4")
    await press(panel, "Change the value for Delivery")
    await panel.get_by_label("New value for Delivery").select_option("Cargo bike")
    assert await serious_findings(panel) == []
    await press(panel, "Use this value")
    await expect(panel.get_by_role("region", name="Cargo bike")).to_be_visible()
    await allow_all()
    await start("4 of 4")
    await allow_all()
    assert [[*each.values()] for each in orders] == [
        ["teapot", "Ann Lee", "Standard post"],
        ["hammock", "Bo Chen", "Standard post"],
        ["torch", "Dee Okoro", "Cargo bike"],
        ["backpack", "Eli Novak", "Cargo bike"],
    ]

    await expect(panel.get_by_role("heading", name="That is all")).to_be_visible()
    (lesson,) = store.lessons.all(store.episodes()[2].id)
    store.lessons.keep(lesson.id, Keep.DISCARD)  # which takes the routine's repair back too
    await panel.get_by_label("What should it do").fill("Send a kettle to Fay Moss")
    await start("Done")
    await press(panel, "Change the value for Customer")
    await panel.get_by_label("Remark").fill("Half a remark")
    await panel.get_by_label("New value for Customer").fill("Fay Moss Ltd")
    await panel.keyboard.press("Enter")
    await expect(shop.get_by_label("Customer")).to_have_value("Fay Moss Ltd")
    await panel.get_by_label("Remark").fill("")
    await allow_all()
    assert [*orders[-1].values()] == ["kettle", "Fay Moss Ltd", "Standard post"]
    outcomes = [turn.outcome for turn in store.turns(store.episodes()[-1].id)]
    assert outcomes[:2] == ["corrected", "shown"]
    assert not first_run.policy.is_decided.is_set()  # so nothing was downloaded, and no trainer began

    await press(panel, "Forget this shop")
    await until(lambda: not store.episodes())
    await expect(panel.get_by_text("No model is chosen yet")).to_be_visible()
    await expect(panel.get_by_role("button", name="Try it in a minute")).to_be_hidden()


async def test_a_server_on_this_computer_is_looked_for_only_on_request(first_run, store, monkeypatch):
    panel = first_run.panel
    with scripted_endpoint() as endpoint, local_site() as other:
        other.put("/v1/models", "<h1>Some other program</h1>")
        usual = {"a": Provider("a", "A", f"{other.origin}/v1"), "b": Provider("b", "B", endpoint.url)}
        monkeypatch.setattr("backseat_backend.server.routes.PROVIDERS", usual)
        await panel.get_by_label("A model server on this computer").check()
        assert endpoint.gets == []
        await press(panel, "Look for one")
        await expect(panel.get_by_text("No server lists a model")).to_be_visible()
        endpoint.pages["/v1/models"] = {"data": [{"id": "small"}, {"id": "<b>large"}]}
        await press(panel, "Look for one")
        await panel.get_by_label("Found").select_option(index=1)
        assert endpoint.gets == ["/v1/models"] * 2 and await serious_findings(panel) == []
        endpoint.answers += [calls(native("click", target="Archive"))]
        await press(panel, "Try it, and use it")
        await expect(panel.get_by_text("How should Backseat run?")).to_be_hidden()
    chosen = with_choices(Settings(home=store.home))
    assert (chosen.endpoint, chosen.model) == (endpoint.url, "<b>large")


async def test_a_model_that_fails_is_replaced_by_one_that_passes_its_trial(first_run, store):
    panel, download_ends = first_run.panel, first_run.download_ends
    await press(panel, "Use this computer")
    await expect(panel.get_by_role("status")).to_contain_text("Downloading the model (2 GB)")
    await expect(panel.get_by_role("button", name="Start")).to_be_disabled()
    download_ends.set()
    await expect(panel.get_by_role("alert")).to_contain_text("no network. Try again, or choose another")
    await expect(panel.get_by_text("A 2 GB download; about 6 GB of memory")).to_be_visible()

    async def choose(address):
        await panel.get_by_label("A hosted model").check()
        await panel.get_by_label("Address", exact=True).fill(address)
        await panel.get_by_label("Model name").fill("big")
        await panel.get_by_role("button", name="Try it, and").click()

    await panel.get_by_label("A hosted model").check()
    await panel.get_by_role("combobox", name="Provider").select_option("Ollama")
    await expect(panel.get_by_label("Address", exact=True)).to_have_value("http://localhost:11434/v1")
    await panel.get_by_role("combobox", name="Provider").select_option("Anthropic")
    await panel.get_by_label("Address", exact=True).fill("http://localhost:1/v1")
    await expect(panel.get_by_role("combobox", name="Provider")).to_have_value("")
    with scripted_endpoint() as endpoint:
        await choose(f"{endpoint.url}?key=abc")
        await expect(panel.get_by_text("may hold no key")).to_be_visible()
        endpoint.answers += [done(), calls(native("click", target="Archive"))]
        await choose(endpoint.url)
        await expect(panel.get_by_text("big failed a one-step task")).to_be_visible()
        assert with_choices(Settings(home=store.home)).endpoint is None
        assert await serious_findings(panel) == []
        await panel.get_by_label("Key").fill(KEY)
        with memory_keyring() as kept:
            await choose(endpoint.url)
            await expect(panel.get_by_role("button", name="Start")).to_be_enabled()
            assert [*kept.values()] == [KEY] and endpoint.requests[-1]["key"] == f"Bearer {KEY}"
            await press(panel, "Settings")
            await panel.get_by_role("button", name="Remove the key").click()
            await until(lambda: not kept)
    assert with_choices(Settings(home=store.home)).endpoint == endpoint.url
    assert with_choices(Settings(home=store.home, model="other")).endpoint is None


async def test_versions_that_differ_are_named_with_the_cure(first_run, monkeypatch):
    panel = first_run.panel
    reconnect = """async () => {
        const pairing = await chrome.storage.local.get("pairing");
        await chrome.storage.local.remove("pairing");
        await chrome.storage.local.set(pairing);
    }"""
    await press(panel, "Decide later")
    await expect(panel.get_by_role("button", name="Reload the extension")).to_be_hidden()
    monkeypatch.setattr(connection, "extension_manifest", lambda: {"version": "9.0"})
    await panel.evaluate(reconnect)
    await expect(panel.get_by_text("the backend came with 9.0")).to_be_visible()
    monkeypatch.setattr(connection.messages, "PROTOCOL_VERSION", 9)
    await panel.evaluate(reconnect)
    await expect(panel.get_by_role("alert")).to_contain_text("protocol 1 and the backend 9")
    await expect(panel.get_by_role("button", name="Reload the extension")).to_be_visible()
    await expect(panel.get_by_label("Pairing code")).to_be_hidden()
