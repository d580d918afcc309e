"""The panel while the model loads, when another is chosen, and when the versions differ."""

import threading

import pytest
from playwright.async_api import expect

from accessibility import serious_findings
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.policy.endpoint import EndpointPolicy
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_backend.server import connection
from backseat_backend.server.access import extension_origin
from backseat_backend.server.app import serving
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings, with_choices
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

    async with (
        serving(store, SwitchablePolicy(settings, make)) as server,
        paired_browser(server, headless=True, chromium=settings.chromium) as browser,
    ):
        await browser.page.goto(f"{extension_origin()}/panel.html")
        expect.set_options(timeout=30_000)
        yield browser.page, download_ends


async def test_a_model_that_fails_is_replaced_by_one_that_passes_its_trial(first_run, store):
    panel, download_ends = first_run
    await expect(panel.get_by_role("status")).to_contain_text("Downloading the model (2 GB)")
    await expect(panel.get_by_role("button", name="Start")).to_be_hidden()
    download_ends.set()
    await expect(panel.get_by_role("alert")).to_contain_text("no network. Try again, or choose another")
    await expect(panel.get_by_text("A 2 GB download; about 6 GB of memory")).to_be_visible()

    async def choose(address):
        await panel.get_by_label("At an endpoint").check()
        await panel.get_by_label("Address", exact=True).fill(address)
        await panel.get_by_label("Model name").fill("big")
        await panel.get_by_role("button", name="Try it").click()

    await panel.get_by_label("At an endpoint").check()
    await panel.get_by_label("Provider").select_option("Ollama")
    await expect(panel.get_by_label("Address", exact=True)).to_have_value("http://localhost:11434/v1")
    await panel.get_by_label("Provider").select_option("Anthropic")
    await panel.get_by_label("Address", exact=True).fill("http://localhost:1/v1")
    await expect(panel.get_by_label("Provider")).to_have_value("")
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
            await expect(panel.get_by_role("button", name="Start")).to_be_visible()
            assert [*kept.values()] == [KEY] and endpoint.requests[-1]["key"] == f"Bearer {KEY}"
            await panel.locator("summary", has_text="Model").click()
            await panel.get_by_role("button", name="Remove the key").click()
            await until(lambda: not kept)
    assert with_choices(Settings(home=store.home)).endpoint == endpoint.url
    assert with_choices(Settings(home=store.home, model="other")).endpoint is None


async def test_versions_that_differ_are_named_with_the_cure(first_run, monkeypatch):
    panel, _ = first_run
    reconnect = """async () => {
        const pairing = await chrome.storage.local.get("pairing");
        await chrome.storage.local.remove("pairing");
        await chrome.storage.local.set(pairing);
    }"""
    await expect(panel.get_by_role("status")).to_be_visible()
    await expect(panel.get_by_role("button", name="Reload the extension")).to_be_hidden()
    monkeypatch.setattr(connection, "extension_manifest", lambda: {"version": "9.0"})
    await panel.evaluate(reconnect)
    await expect(panel.get_by_text("the backend came with 9.0")).to_be_visible()
    monkeypatch.setattr(connection.messages, "PROTOCOL_VERSION", 9)
    await panel.evaluate(reconnect)
    await expect(panel.get_by_role("alert")).to_contain_text("protocol 1 and the backend 9")
    await expect(panel.get_by_role("button", name="Reload the extension")).to_be_visible()
    await expect(panel.get_by_label("Pairing code")).to_be_hidden()
