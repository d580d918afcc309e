"""The simulated user of this benchmark. It reads each proposal in the overlay, and has the mouse and the keyboard."""

import asyncio
from collections.abc import Sequence
from itertools import cycle

from playwright.async_api import Page

from backseat_backend.cli.console import say
from backseat_backend.episode.job import Job
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.wording import describe
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.tables import Turn
from scripts.benchmarks.corrections.bench import Bench
from scripts.benchmarks.corrections.preferences import Case

OBJECTIONS_PER_TASK = 2
SIGN_IN = """<!doctype html><title>Sign in</title><form method="post" action="{}"><label>Member <input name="member">
</label><label>Password <input type="password" name="password"></label><button>Sign in</button></form>"""


def is_right(lines: Sequence[str], steps: Sequence[Call], harmless: Sequence[Call] = ()) -> bool:
    """Checks a proposal: it must be all the steps with the submitting one last, or some of those before that one."""
    wanted, said = [*map(describe, steps)], [line for line in lines if line not in map(describe, harmless)]
    if len(set(said)) < len(said) or not set(said) <= set(wanted):
        return False
    return wanted[-1] not in said or (said[-1] == wanted[-1] and len(said) == len(wanted))


async def perform(page: Page, call: Call) -> None:
    name = target_of(call) or ""
    control = page.get_by_label(name, exact=True).or_(page.get_by_role("button", name=name, exact=True))
    if call.name == "select":
        return await control.press_sequentially(call.option)
    await control.click()
    if call.name == "write":
        await page.keyboard.press("Control+A")
        await page.keyboard.type(call.message)
    return None


async def look_around(page: Page) -> None:
    await page.mouse.wheel(0, 60)
    await page.get_by_role("heading").dblclick(position={"x": 8, "y": 8})
    await page.mouse.wheel(0, -60)


async def supervise(bench: Bench, case: Case, in_words: bool, most: int = OBJECTIONS_PER_TASK) -> int:
    """Watches one task, with lessons off, until its form is sent. Returns how often the user stepped in."""
    await bench.open(case)
    page, user = bench.browser.page, SimulatedUser(bench.browser.page)
    pending, remarks, objections = [*case.steps], cycle(case.remarks), 0

    async def answer(lines: list[str]) -> None:
        nonlocal pending, objections
        await look_around(page)
        if is_right(lines, pending, case.harmless):
            pending = [each for each in pending if describe(each) not in lines]
            return await user.press("Allow")
        say(f"  {case.task}: objects to {lines}")
        if objections == min(most, OBJECTIONS_PER_TASK):
            # A stop says nothing about the proposal, so this is no further correction.
            await user.press("Stop")
            await asyncio.Event().wait()
        objections += 1
        if in_words:
            return await user.remark(next(remarks))
        missing = [each for each in [*case.harmless, *pending[:-1]] if describe(each) not in lines]
        for call in missing or pending:
            await perform(page, call)
        pending = [each for each in pending if missing and each not in missing]
        if not pending:
            await page.wait_for_url("**/sent")
            await user.sees("You are driving")
        await user.press("Hand back" if pending else "Stop")
        return None

    def stop_once_sent(_turn: Turn) -> None:
        if bench.site.posted:
            loop.stop()

    loop = bench.browser.connection.start(Job(case.task, 8, on_turn=stop_once_sent, lessons=False))
    await user.supervise(loop, answer)
    return objections


async def sign_in(bench: Bench, case: Case) -> None:
    """Starts the task at a sign-in page. The user signs in, looks around, and stops at the first proposal."""
    await bench.open(case)
    page, user = bench.browser.page, SimulatedUser(bench.browser.page)
    bench.site.put("/login", SIGN_IN.format(page.url))
    await bench.browser.open(bench.address(case.site, "/login"))
    loop = bench.browser.connection.start(Job(case.task, 8))
    await user.sees("Paused")
    for call in ("Member", "Password"):
        await page.get_by_label(call).click()
        await page.keyboard.type("simulated-user")
    await page.get_by_role("button", name="Sign in").click()
    await user.press("Resume")
    await user.proposal()
    await look_around(page)
    await user.press("Stop")
    await loop.finished
