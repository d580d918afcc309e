"""`backseat up` and `backseat serve`."""

import asyncio
import contextlib
import socket

from backseat_backend.cli.console import say
from backseat_backend.cli.judge import trusted_judge
from backseat_backend.cli.parts import make_policy, run_until_signalled, trainer_process
from backseat_backend.policy.base import Policy
from backseat_backend.practice.browsers import has_display, paired_browser
from backseat_backend.practice.shop import welcome_page
from backseat_backend.practice.site import local_site
from backseat_backend.server.access import EXTENSION_FOLDER, lasting_token
from backseat_backend.server.app import Server, listen, serving
from backseat_backend.signals.extractor import extracting
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store


def _explain_pairing(server: Server) -> None:
    say("To pair your own Chrome:", style="bold")
    say("  1. Open chrome://extensions and turn on Developer mode.")
    say(f"  2. Choose Load unpacked, and pick {EXTENSION_FOLDER}")
    say("  3. Click Backseat under the toolbar's puzzle icon, and paste this code into the side panel:")
    say(f"     {server.pairing_code}", style="bold")


async def _show_browser(server: Server, settings: Settings) -> None:
    """Returns when the user has closed it."""
    if not has_display():
        raise BackseatError("There is no display, so no browser was opened.")
    profile = settings.home / "browser"
    with local_site() as site:
        async with paired_browser(server, headless=False, chromium=settings.chromium, profile=profile) as browser:
            await browser.open(welcome_page(site))
            say("A paired browser is open. Its first page says how to begin.")
            await browser.context.wait_for_event("close", timeout=0)
    say("The browser was closed.")


async def _serve(settings: Settings, store: Store, policy: Policy, listener: socket.socket, with_browser: bool) -> None:
    token = lasting_token(store.home)
    async with (
        extracting(store, trusted_judge(settings, store)),
        serving(store, policy, settings.max_turns, listener, token, settings.screenshots, settings.lessons) as server,
    ):
        server.on_paired = lambda connection: say("A browser connected.")
        say(f"Serving on 127.0.0.1:{server.port}, with data in {store.home}. Ctrl-C stops.")
        if with_browser:
            try:
                await _show_browser(server, settings)
            except BackseatError as error:
                say(f"{error} Backseat is still serving.", style="yellow")
        _explain_pairing(server)
        await asyncio.Event().wait()


def up(settings: Settings, *, with_trainer: bool, with_browser: bool) -> None:
    store = Store(settings.home)
    with listen(settings.port) as listener:  # before the model loads, so that a taken port is reported at once
        policy = make_policy(settings, store)
        trainer = trainer_process(settings) if with_trainer else contextlib.nullcontext()
        with trainer, contextlib.suppress(KeyboardInterrupt):
            run_until_signalled(_serve(settings, store, policy, listener, with_browser))
