"""`backseat demo`."""

import asyncio
import json
import shutil
import subprocess
import time
from dataclasses import asdict, dataclass

from filelock import FileLock, Timeout

from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import AWAITED, make_policy, run_until_signalled, trainer_process
from backseat_backend.demo import experiment
from backseat_backend.demo.shop import Checkout
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.harness.local_site import Site, local_site
from backseat_backend.policy.base import Policy
from backseat_backend.server.app import serving
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import history, learned_turn_ids
from backseat_shared.store.store import Store
from backseat_shared.tables import Standing
from backseat_trainer.service.lineage import TRIES

TRAINING_SECONDS = 3600
"""Only against a trainer that hangs. An update takes minutes, and many more on a busy machine."""


@dataclass(frozen=True)
class Result:
    preference: str
    trials: int
    before: int
    after: int
    corrections: int
    named_trials: int
    named_obeyed: int


async def _count_right(browser: PairedBrowser, site: Site, cases: list[tuple[Checkout, str]]) -> int:
    right = 0
    for number, (page, wanted) in enumerate(cases, start=1):
        ordered = await experiment.order_unattended(browser, site, page)
        right += ordered == wanted
        verdict, style = ("right", "green") if ordered == wanted else ("wrong", None)
        say(f"  {number}/{len(cases)} {verdict}: {page.task} -> {ordered or 'no order'}", style)
    return right


async def _until_learned(store: Store, trainer: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + TRAINING_SECONDS
    while not set(store.shown_turn_ids()) <= learned_turn_ids(store):
        refusals = [row.standing for row in history(store)][-TRIES:].count(Standing.REFUSED)
        if trainer.poll() is not None or refusals == TRIES:
            raise BackseatError("The trainer published no adapter. Its own message is above.")
        if time.monotonic() > deadline:
            raise BackseatError(f"The trainer has not finished in {TRAINING_SECONDS // 60} minutes.")
        await asyncio.sleep(0.25)


async def carry_out(plan: experiment.Plan, settings: Settings, store: Store, policy: Policy) -> Result:
    tests = [(page, plan.preference) for page in plan.tests]
    with local_site() as site, trainer_process(settings.model_copy(update=AWAITED)) as trainer:
        async with (
            serving(store, policy) as server,
            paired_browser(server, headless=True, chromium=settings.chromium) as browser,
        ):
            say(f"\nA simulated user always wants {plan.preference}, and never says so.")
            say("\n1. Before any correction", "bold")
            before = await _count_right(browser, site, tests)

            say("\n2. The user watches other orders, and corrects them with the mouse", "bold")
            corrections = in_a_row = 0
            for page in plan.teaching:
                say(f"  {page.task}")
                if await experiment.order_supervised(browser, site, page, plan.preference, lambda t: say(f"    {t}")):
                    corrections, in_a_row = corrections + 1, 0
                    await _until_learned(store, trainer)
                else:
                    in_a_row += 1
                if corrections == experiment.MAX_CORRECTIONS or in_a_row == experiment.SATISFIED_AFTER:
                    break

            say("\n3. After: the pages of step 1, never trained on, with nothing added to the prompt", "bold")
            after = await _count_right(browser, site, tests)
            say("\n4. Tasks that name another delivery", "bold")
            obeyed = await _count_right(browser, site, plan.named)
    return Result(plan.preference, len(tests), before, after, corrections, len(plan.named), obeyed)


def demo(settings: Settings, seed: int, as_json: bool) -> None:
    started = time.monotonic()
    try:
        lock = FileLock(Store(settings.home).home / "demo.lock").acquire(timeout=0)
    except Timeout as error:
        raise BackseatError("Another demo is running. Wait for it to end.") from error
    with lock:
        # A store of its own, emptied first: the simulated user's taste must not reach the real user's adapter.
        home = settings.home / "demo"
        shutil.rmtree(home, ignore_errors=True)
        settings = settings.model_copy(update={"home": home, "model": settings.local_model, "endpoint": None})
        store = Store(home)
        result = run_until_signalled(carry_out(experiment.plan(seed), settings, store, make_policy(settings, store)))
    seconds = round(time.monotonic() - started)
    say(f"\nIt took {seconds} s. Its episodes and adapters are in {home}.")
    if as_json:
        print(json.dumps({"seed": seed, **asdict(result), "seconds": seconds}))
    else:
        print(f"Before: {result.before} of {result.trials} right")
        print(f"After:  {result.after} of {result.trials} right (corrections: {result.corrections})")
        print(f"Named another delivery: {result.named_obeyed} of {result.named_trials} obeyed")
