"""The first part of `backseat demo`: a simulated user goes through the guided minute. No model takes part."""

from collections.abc import Callable
from dataclasses import dataclass

from playwright.async_api import Page

from backseat_backend.agent.loop import Job
from backseat_backend.demo.tour import ORDERS, PREFERRED, STEPS, USUAL, OrderBook
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.server.routine_runs import NoModel
from backseat_shared.errors import BackseatError

_MOST_TURNS = 10


@dataclass(frozen=True)
class Told:
    """One step of the story, as the shop saw it."""

    task: str
    order: dict[str, str] | None
    is_right: bool


async def _choose(page: Page, delivery: str) -> None:
    await page.get_by_label("Delivery").focus()
    await page.keyboard.type(delivery[0])
    await page.keyboard.press("Tab")


async def _show(browser: PairedBrowser, task: str) -> None:
    page, user = browser.page, SimulatedUser(browser.page)
    loop = browser.connection.start(Job(task, _MOST_TURNS, teach=True), NoModel())
    await user.sees("You are teaching")
    for label, value in zip(("Item", "Customer"), ORDERS[0], strict=True):
        await page.get_by_label(label).click()
        await page.keyboard.type(value)
    await _choose(page, USUAL)
    await page.get_by_role("button", name="Add order").click()
    await page.get_by_text("Newest orders").wait_for()
    await user.press("Finish")
    await loop.finished


async def _watch(browser: PairedBrowser, task: str, corrects: bool, say: Callable[[str], None]) -> None:
    user = SimulatedUser(browser.page)

    async def answer(proposal: list[str]) -> None:
        nonlocal corrects
        say(f"  It proposes: {'; '.join(proposal)}")
        if corrects and USUAL in " ".join(proposal):
            corrects = False
            say(f"  The user chooses {PREFERRED} in the page instead.")
            await _choose(browser.page, PREFERRED)
            await user.press("Hand back")
        else:
            await user.press("Allow")

    transcript = await user.supervise(browser.connection.start(Job(task, _MOST_TURNS), NoModel()), answer)
    if transcript.episode.error:
        raise BackseatError(f"An order broke off: {transcript.episode.error}")


async def tell(browser: PairedBrowser, book: OrderBook, say: Callable[..., None]) -> list[Told]:
    await browser.open(book.origin)
    told = []
    for step, (item, customer), delivery in zip(STEPS, ORDERS, (USUAL, USUAL, PREFERRED, PREFERRED), strict=True):
        say(f"\n{step.title}: “{step.task}”", "bold")
        before = len(book.orders)
        await (_show(browser, step.task) if step.teach else _watch(browser, step.task, step is STEPS[2], say))
        order = next(iter(new := book.orders[before:]), None)
        told.append(Told(step.task, order, new == [{"item": item, "customer": customer, "delivery": delivery}]))
        say(
            f"  The shop got: {', '.join(order.values()) if order else 'no order'}",
            "green" if told[-1].is_right else "red",
        )
    return told
