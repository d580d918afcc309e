"""Measures online learning in Django's admin: one episode of five turns for each task, and an update after each."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import fmean
from urllib.parse import urlsplit

from playwright.async_api import Locator, Page

from backseat_backend.cli.console import say
from backseat_backend.episode.job import Job
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_shared.protocol.status import NOT_TRIED
from scripts.benchmarks.apps import DJANGO_PASSWORD, django_admin
from scripts.benchmarks.corrections.bench import Bench, Record
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.workflows.database import run_sql

EPISODES, COMPARED = 20, 5
TASKS = ("Give '{}' staff status", 'Make "{}" a staff member', "Grant staff status to '{}'", 'Add "{}" to the staff')
NAMES = ("mora", "nunes", "ortega", "pike", "quinn", "ruiz", "soto", "tran", "usman", "vega")
"""Stems of usernames that sort after the first hundred users, so that each has to be searched for."""


@dataclass(frozen=True)
class _Step:
    line: str
    """A regular expression for the step's line in the overlay."""
    control: Locator
    text: str = ""


async def _wanted(page: Page, username: str, is_done: bool) -> list[_Step]:
    """Returns the steps that are left on this page. The last one navigates away."""
    address = urlsplit(page.url)
    if is_done:
        return []
    if address.path.endswith("/change/"):
        box = page.locator("#id_is_staff")
        tick = [] if await box.is_checked() else [_Step("Click “Staff status”", box)]
        return [*tick, _Step("Click “Save”", page.locator("[name=_save]"))]
    if not address.path.endswith("/user/"):
        return [_Step(r"Click “Users\b.*”", page.get_by_role("link", name="Users").first)]
    if address.query:
        return [_Step(f"Click “{username}”", page.get_by_role("link", name=username, exact=True))]
    field = page.locator("#searchbar")
    is_typed = await field.input_value() == username
    write = [] if is_typed else [_Step(f"Type “{username}” into “Search.*”", field, username)]
    return [*write, _Step("Click “Search.*”|Press Enter", page.locator("#changelist-search [type=submit]"))]


async def _episode(bench: Bench, admin: str, username: str, task: str) -> dict[str, int]:
    page, user, corrections, told_to_end = bench.browser.page, SimulatedUser(bench.browser.page), 0, False

    def is_done() -> bool:
        database = bench.record.folder / "django/site.db"
        return bool(run_sql(database, "select 1 from auth_user where is_staff and username = ?", username))

    async def answer(lines: list[str]) -> None:
        nonlocal corrections, told_to_end
        steps = await _wanted(page, username, is_done())
        patterns = [step.line for step in steps] or ["Finish.*"]
        if len(lines) <= len(patterns) and all(map(re.fullmatch, patterns, lines)):
            return await user.press("Allow")
        say(f"  {task}: objects to {lines}")
        if not steps and told_to_end:
            await user.press("Stop")
            await asyncio.Event().wait()
        corrections += 1
        if not steps:
            told_to_end = True
            return await user.remark("That is it, you have finished")
        async with page.expect_navigation():
            for step in steps:
                await step.control.click()
                await page.keyboard.type(step.text)
        await user.sees("You are driving")
        return await user.press("Hand back")

    await bench.browser.open(admin)
    transcript = await user.supervise(bench.browser.connection.start(Job(task, 12, lessons=False)), answer)
    bench.train()
    turns = sum(bool(turn.feedback) and turn.results[0] not in NOT_TRIED for turn in transcript.turns)
    return {"corrections": corrections, "turns": turns, "done": is_done()}


async def real_use(bench: Bench, seed: int) -> list[Figure]:
    rng, page = Random(seed), bench.browser.page
    usernames = [f"{name}{number}" for name in NAMES for number in rng.sample(range(10, 100), 2)]
    tasks = [(name, rng.choice(TASKS).format(name)) for name in rng.sample(usernames, EPISODES)]
    if not all(task in bench.record for _, task in tasks):
        folder = bench.record.folder / "django"
        with django_admin(folder, usernames, Record(folder.with_name("django-port")).port()) as admin:
            await bench.browser.open(admin)
            await page.get_by_label("Username").fill("root")
            await page.get_by_label("Password").fill(DJANGO_PASSWORD)
            await page.get_by_role("button", name="Log in").click()
            for name, task in tasks:
                await bench.once(task, partial(_episode, bench, admin, name, task))
    results = [bench.record[task] for _, task in tasks]
    first, last = (fmean(each["corrections"] for each in part) for part in (results[:COMPARED], results[-COMPARED:]))
    shortest = min(each["turns"] for each in results)
    return [
        *(Figure(f"Django, corrections in episode {n}", each["corrections"]) for n, each in enumerate(results, 1)),
        Figure("Django, turns in the shortest episode", shortest),
        Figure(f"Django, corrections per task in the first {COMPARED}", first),
        Figure(f"Django, corrections per task in the last {COMPARED}", last, f"<= {first / 2:g}", last <= first / 2),
    ]
