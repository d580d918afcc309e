"""The demo's experiment: measure, let a simulated user correct the agent, and measure again."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from random import Random

from backseat_backend.agent.loop import Job
from backseat_backend.demo import shop
from backseat_backend.envs.exercise import MAX_TURNS
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.local_site import Site
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.safety.guard import Guard
from backseat_shared.errors import BackseatError
from backseat_shared.tables import Turn

TRIALS = 8
MAX_CORRECTIONS = 4
SATISFIED_AFTER = 3
"""Right orders in a row, after which the simulated user stops watching."""


@dataclass(frozen=True)
class Scenario:
    """The preference and the pages that a seed decides. No product of a teaching page is on a test page."""

    preference: str
    teaching: list[shop.Checkout]
    tests: list[shop.Checkout]
    named: list[tuple[shop.Checkout, str]]
    """Tasks that ask for each of the other deliveries."""


@dataclass(frozen=True)
class Result:
    preference: str
    trials: int
    before: int
    after: int
    corrections: int
    named_trials: int
    named_obeyed: int


def plan(seed: int) -> Scenario:
    rng = Random(seed)
    places = len(shop.DELIVERIES)
    preference = shop.DELIVERIES[seed % places]
    products = iter(rng.sample(shop.PRODUCTS, len(shop.PRODUCTS)))

    def page(delivery: str, place: int) -> shop.Checkout:
        return shop.checkout(rng, next(products), delivery, place)

    # The tests spread the preference evenly over the list, so that no habit of position can pass.
    spread = rng.sample(range(places), places)
    tests = [page(preference, spread[trial % places]) for trial in range(TRIALS)]
    named = []
    others = [each for each in shop.DELIVERIES if each != preference]
    for other, wording in zip(others, rng.sample(shop.NAMED_ORDERS, len(others)), strict=True):
        asked = page(other, rng.randrange(1, places))
        named.append((replace(asked, task=wording.format(asked.task, other.lower())), other))
    teaching = [page(preference, rng.randrange(1, places)) for _ in range(MAX_CORRECTIONS * SATISFIED_AFTER)]
    return Scenario(preference, teaching, tests, named)


async def order_unattended(browser: PairedBrowser, site: Site, page: shop.Checkout) -> str | None:
    """Runs an order and returns the delivery that the shop received. It stops there, as `done` would only cost time."""
    site.posted.clear()
    await browser.open(page.put_on(site))

    def stop_once_ordered(_turn: Turn) -> None:
        if site.posted:
            loop.stop()

    guard = Guard.unattended(site.origin)
    loop = browser.connection.start(Job(page.task, MAX_TURNS, guard=guard, on_turn=stop_once_ordered, lessons=False))
    transcript = await loop.finished
    if transcript.episode.error and len(transcript.turns) < MAX_TURNS:  # not the model's doing, so not a wrong order
        raise BackseatError(f"An order broke off: {transcript.episode.error}")
    return site.posted[0]["delivery"] if site.posted else None


async def order_supervised(
    browser: PairedBrowser, site: Site, page: shop.Checkout, preference: str, tell: Callable[[str], None]
) -> bool:
    """Runs an order under a simulated user, who steps in at most once. Returns whether they did."""
    await browser.open(page.put_on(site))
    user, wanted = SimulatedUser(browser.page), page.labels[preference]
    unwanted = {f"Click “{label}”" for label in page.labels.values() if label != wanted}
    chosen = corrected = False

    async def answer(proposal: list[str]) -> None:
        nonlocal chosen, corrected
        if not unwanted & set(proposal) and (chosen or f"Click “{wanted}”" in proposal):
            if not chosen:
                tell(f"proposed {proposal[0]}; allowed")
            await user.press("Allow")
        elif chosen:
            await user.press("Stop")
            await asyncio.Event().wait()
        else:
            tell(f"proposed {proposal[0]}; the user clicks “{wanted}” instead")
            corrected = True
            await browser.page.get_by_label(wanted).click()
            await user.press("Hand back")
        chosen = True

    await user.supervise(browser.connection.start(Job(page.task, MAX_TURNS, lessons=False)), answer)
    return corrected


async def run(
    plan: Scenario,
    browser: PairedBrowser,
    site: Site,
    until_learned: Callable[[], Awaitable[None]],
    say: Callable[..., None],
) -> Result:
    """Runs the four steps. `say` is given each line of the story, and at times a style."""

    async def count_right(cases: list[tuple[shop.Checkout, str]]) -> int:
        right = 0
        for number, (page, wanted) in enumerate(cases, start=1):
            ordered = await order_unattended(browser, site, page)
            right += ordered == wanted
            verdict, style = ("right", "green") if ordered == wanted else ("wrong", None)
            say(f"  {number}/{len(cases)} {verdict}: {page.task} -> {ordered or 'no order'}", style)
        return right

    tests = [(page, plan.preference) for page in plan.tests]
    say(f"\nA simulated user always wants {plan.preference}, and never says so.")
    say("\n1. Before any correction", "bold")
    before = await count_right(tests)

    say("\n2. The user watches other orders, and corrects them with the mouse", "bold")
    corrections = in_a_row = 0
    for page in plan.teaching:
        say(f"  {page.task}")
        if await order_supervised(browser, site, page, plan.preference, lambda t: say(f"    {t}")):
            corrections, in_a_row = corrections + 1, 0
            await until_learned()
        else:
            in_a_row += 1
        if corrections == MAX_CORRECTIONS or in_a_row == SATISFIED_AFTER:
            break

    say("\n3. After: the pages of step 1, never trained on, with nothing added to the prompt", "bold")
    after = await count_right(tests)
    say("\n4. Tasks that name another delivery", "bold")
    obeyed = await count_right(plan.named)
    return Result(plan.preference, len(tests), before, after, corrections, len(plan.named), obeyed)
