"""`backseat serve` runs the backend, and `backseat up` adds the trainer and a paired browser."""

import asyncio
import contextlib
import socket

from filelock import FileLock, Timeout

from backseat_backend.chores import collect_garbage_when_idle, together
from backseat_backend.cli.console import say
from backseat_backend.cli.extension import explain_pairing
from backseat_backend.cli.gpu import offer_gpu
from backseat_backend.cli.judge import trusted_judge
from backseat_backend.cli.wiring import make_policy, run_until_signalled, trainer_process, with_local_first
from backseat_backend.data.browser_profile import finish_forgetting
from backseat_backend.data.folders import BROWSER_FOLDER
from backseat_backend.data.pruning import keep_pruning
from backseat_backend.demo.shop import welcome_page
from backseat_backend.demo.tour import order_book, tour_routes
from backseat_backend.harness.chromium import has_display, paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy.base import Policy
from backseat_backend.policy.footprint import NO_TORCH, has_torch
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_backend.server.access import lasting_token
from backseat_backend.server.app import Server, listen, serving
from backseat_backend.server.pairing import PORT_FILE, SERVER_LOCK, install_extension, running_port
from backseat_backend.signals.extractor import extracting
from backseat_shared.errors import BackseatError
from backseat_shared.files import write_atomically
from backseat_shared.settings import Settings, with_choices
from backseat_shared.store.agents import agents_with_a_past
from backseat_shared.store.store import Store

_POLL_SECONDS = 1
_TOUR_PORT_OFFSET = 1000
"""The very next port is the one that a second Backseat would be given."""


def _clear_forgotten(store: Store) -> None:
    """Clears from the browser's profile what was forgotten while that was open."""
    if cleared := finish_forgetting(store):
        say(cleared)


async def _show_browser(server: Server, settings: Settings) -> None:
    """Opens the paired browser, and returns when the user has closed it."""
    if not has_display():
        raise BackseatError("There is no display, so no browser was opened.")
    profile = settings.home / BROWSER_FOLDER
    with local_site() as site:
        async with paired_browser(server, headless=False, chromium=settings.chromium, profile=profile) as browser:
            await browser.open(welcome_page(site))
            say("A paired browser is open. Its first page says how to begin.")
            await browser.context.wait_for_event("close", timeout=0)
    say("The browser was closed.")


async def _await_model(policy: SwitchablePolicy) -> None:
    """Waits for the model to load. Raises if one that a flag names cannot; for any other, the panel offers a choice."""
    await asyncio.wait([policy.loading])
    if not policy.loading.cancelled():
        policy.loading.result()
    if (problem := policy.state.problem) and policy.is_fixed:
        raise BackseatError(problem)
    if problem:
        say(f"{problem} Choose a model in the panel.", style="yellow")


async def _train(policy: SwitchablePolicy, settings: Settings, store: Store, until: contextlib.ExitStack) -> None:
    """Starts the trainer once a model is chosen or another agent has chatted. Sooner, it could begin a download."""
    if not has_torch():
        return say(NO_TORCH, style="yellow")
    if not policy.is_decided.is_set():
        say("Choose a model in the side panel. Until then, or until a task needs one, nothing is trained.")
    while not policy.is_decided.is_set() and not await asyncio.to_thread(agents_with_a_past, store):
        await asyncio.sleep(_POLL_SECONDS)
    until.enter_context(trainer_process(with_choices(settings)))
    return await offer_gpu(policy, settings)


async def _serve(
    settings: Settings,
    store: Store,
    listener: socket.socket,
    until: contextlib.ExitStack,
    with_trainer: bool,
    with_browser: bool,
) -> None:
    """What it starts beside the server lasts until `until` is closed."""
    token = lasting_token(store.home)
    # Before a model begins to load, so that a disk that cannot take these is the only thing that is said.
    write_atomically(store.home / PORT_FILE, str(listener.getsockname()[1]).encode())
    install_extension(store.home)

    def make(chosen: Settings) -> Policy:
        return with_local_first(make_policy(chosen, store), chosen, store, by_default=settings.endpoint is None)

    policy = SwitchablePolicy(settings, make, asks_first=with_trainer)
    book = until.enter_context(order_book(settings.port and settings.port + _TOUR_PORT_OFFSET))
    options = settings.max_turns, listener, token, settings.screenshots, settings.lessons, settings
    async with (
        extracting(store, trusted_judge(with_choices(settings), store)),
        serving(store, policy, *options, [tour_routes(store, book)], keeps_schedules=True) as server,
    ):
        server.on_paired = lambda connection: say("A browser connected.")
        say(f"Serving on 127.0.0.1:{server.port}, with data in {store.home}. Ctrl-C stops.")

        async def welcome() -> None:
            if with_browser:
                try:
                    await _show_browser(server, settings)
                    await asyncio.to_thread(_clear_forgotten, store)
                except BackseatError as error:
                    say(f"{error} Backseat is still serving.", style="yellow")
            await asyncio.to_thread(explain_pairing, store.home, server.port)
            say(f"Or paste this one, which does not expire, into the side panel:\n     {server.pairing_code}")

        chores = [keep_pruning(store, settings), collect_garbage_when_idle(store.activity)]
        chores += [_train(policy, settings, store, until)] if with_trainer else []
        await together([welcome(), _await_model(policy), *chores])


def up(settings: Settings, *, with_trainer: bool, with_browser: bool) -> None:
    store = Store(settings.home)
    with listen(settings.port) as listener, _lock_server(store):
        _clear_forgotten(store)
        with contextlib.ExitStack() as until, contextlib.suppress(KeyboardInterrupt):
            run_until_signalled(_serve(settings, store, listener, until, with_trainer, with_browser))
        _clear_forgotten(store)


def _lock_server(store: Store) -> contextlib.AbstractContextManager[object]:
    try:
        return FileLock(store.home / SERVER_LOCK).acquire(timeout=1)  # `doctor` holds it for a moment
    except Timeout as error:
        problem = f"Backseat is already running on {store.home}, at port {running_port(store.home)}."
        raise BackseatError(f"{problem} Use that one, or stop it, or set BACKSEAT_HOME to another folder.") from error
