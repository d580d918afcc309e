"""`backseat demo`: tells the story of a routine, and then runs the learning demo, each in a store of its own."""

import asyncio
import json
import shutil
import subprocess
import tempfile
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import AWAITED, make_policy, run_until_signalled, trainer_process
from backseat_backend.demo import experiment, story
from backseat_backend.demo.experiment import Result
from backseat_backend.demo.tour import order_book
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy.base import Policy
from backseat_backend.policy.footprint import NO_TORCH, has_torch
from backseat_backend.server.app import serving
from backseat_backend.server.routine_runs import NoModel
from backseat_shared.errors import BackseatError
from backseat_shared.files import lock_or_refuse
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import history, learned_turn_ids
from backseat_shared.store.store import Store
from backseat_shared.tables import Standing
from backseat_trainer.service.lineage import TRIES

TRAINING_SECONDS = 3600
"""A limit only for a trainer that hangs. An update takes minutes, and many more on a busy machine."""


async def _until_learned(store: Store, trainer: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + TRAINING_SECONDS
    while not set(store.shown_turn_ids()) <= learned_turn_ids(store):
        refusals = [row.standing for row in history(store)][-TRIES:].count(Standing.REFUSED)
        if trainer.poll() is not None or refusals == TRIES:
            raise BackseatError("The trainer published no adapter. Its own message is above.")
        if time.monotonic() > deadline:
            raise BackseatError(f"The trainer has not finished in {TRAINING_SECONDS // 60} minutes.")
        await asyncio.sleep(0.25)


async def carry_out(plan: experiment.Scenario, settings: Settings, store: Store, policy: Policy) -> Result:
    with local_site() as site, trainer_process(settings.model_copy(update=AWAITED)) as trainer:
        async with (
            serving(store, policy) as server,
            paired_browser(server, headless=True, chromium=settings.chromium) as browser,
        ):
            return await experiment.run(plan, browser, site, partial(_until_learned, store, trainer), say)


async def _tell_the_story(settings: Settings) -> list[story.Told]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, order_book() as book:
        async with (
            serving(Store(Path(home)), NoModel()) as server,
            paired_browser(server, headless=True, chromium=settings.chromium) as browser,
        ):
            return await story.tell(browser, book, say)


def demo(settings: Settings, seed: int, as_json: bool, train: bool = True) -> None:
    started, result = time.monotonic(), None
    with lock_or_refuse(Store(settings.home).home / "demo.lock", "Another demo is running. Wait for it to end."):
        say("A simulated user teaches Backseat a job in a bundled shop. No model takes part in this.")
        told = run_until_signalled(_tell_the_story(settings))
        if train and not has_torch():
            say(f"\n{NO_TORCH}", style="yellow")
        elif train:
            say("\nNow the local model learns a preference by itself, with routines and lessons out of the way.")
            # A store of its own, emptied first: the simulated user's taste must not reach the real user's adapter.
            shutil.rmtree(home := settings.home / "demo", ignore_errors=True)
            settings = settings.model_copy(update={"home": home, "model": settings.local_model, "endpoint": None})
            policy = make_policy(settings, store := Store(home))
            result = run_until_signalled(carry_out(experiment.plan(seed), settings, store, policy))
    seconds = round(time.monotonic() - started)
    say(f"\nIt took {seconds} s." + (f" Its episodes and adapters are in {home}." if result else ""))
    if as_json:
        learning = asdict(result) if result else {}
        print(json.dumps({"seed": seed, **learning, "seconds": seconds, "story": [*map(asdict, told)]}))
        return
    if result:
        print(f"Before: {result.before} of {result.trials} right")
        print(f"After:  {result.after} of {result.trials} right (corrections: {result.corrections})")
        print(f"Named another delivery: {result.named_obeyed} of {result.named_trials} obeyed")
    print(f"Shown, run and corrected: {sum(each.is_right for each in told)} of {len(told)} orders right")
