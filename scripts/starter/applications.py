"""Records the development applications: short walks from each stop of a tour, and the workflows' scripted experts."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from urllib.parse import parse_qsl, urlsplit

from playwright.async_api import Error

from backseat_backend.safety.harmless import doubt_of
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Click, PressKeys, Write
from backseat_shared.protocol.observation import Observation
from scripts.benchmarks.autopilot.tours import TOURS
from scripts.benchmarks.endpoint.applications import started
from scripts.benchmarks.endpoint.tutor import Tutor, serving_tutor
from scripts.benchmarks.workflows.checker import judge
from scripts.benchmarks.workflows.session import Session, open_session
from scripts.benchmarks.workflows.workflow import Values, Workflow
from scripts.starter.visits import LOOPBACK_ONLY, Recorder, Visit

CASES, MOST_TURNS, TRIES = 2, 12, 6


@dataclass(frozen=True)
class Wordings:
    templates: Sequence[str]
    values: Values


async def _harmless_click(recorder: Recorder, context: Context, rng: Random) -> Call | None:
    page = context.observation
    origin = "/".join(page.url.split("/")[:3])
    near = [each for each in page.elements if each.role in ("link", "button", "tab", "menu", "combobox")]
    near = [each for each in near if (each.href or origin).startswith(origin) and "offscreen" not in each.states]
    for element in rng.sample(near, min(TRIES, len(near))):
        inspected = await recorder.paired.connection._seat.browser.inspect(call := Click(target=element.name))
        if inspected.failure is None and not doubt_of(call, inspected.hits, page):
            return call
    return None


async def _walk(session: Session, rng: Random) -> list[Visit]:
    name, recorder, visits = session.application.name, Recorder(session.browser), []
    page = await session.open_start(session.application.workflows[0])
    page.on("dialog", lambda dialog: dialog.accept())
    origin = f"http://{urlsplit(page.url).netloc}"
    for stop in TOURS[name].stops:
        with contextlib.suppress(BackseatError, Error):
            address, *selectors = stop.split(" > ")
            await page.goto(origin + address)
            for selector in selectors:
                await page.locator(selector).first.click()
            visits.append(Visit(name, context := await recorder.begin()))
            if call := await _harmless_click(recorder, context, rng):
                visits.append(Visit(name, await recorder.do(context, [call])))
    return visits


def _place_of(address: str) -> str:
    """Returns an address's path, with a wiki page's name as its last part. It is empty for an action on a page."""
    parts = urlsplit(address)
    query = dict(parse_qsl(parts.query))
    return "" if "do" in query else f"{parts.path}/{query.get('id', '')}".rstrip("/").lower().replace(" ", "_") + "/"


def _towards(url: str, page: Observation) -> list[Call]:
    """Returns a step on the way to an address that a script would open outright. The model has to find its way."""
    wanted, is_wiki = _place_of(url), "?id=" in url
    places = {_place_of(each.href): each for each in reversed(page.elements) if each.href}
    on_the_way = [each for each in places if each == wanted or (not is_wiki and wanted.startswith(each))]
    if on_the_way:
        return [Click(target=places[max(on_the_way, key=len)].name)]
    box = next(each for each in page.elements if "editable" in each.states)
    return [Write(target=box.name, message=url.rpartition("=")[2]), PressKeys(keys=["Enter"])]


async def _follow_expert(session: Session, tutor: Tutor, workflow: Workflow, rng: Random) -> list[Visit]:
    application, recorder, case = session.application, Recorder(session.browser), workflow.case(rng)
    tutor.expect(workflow.name, case.values)
    await session.open_start(workflow)
    before, respond = application.facts(), await tutor.policy.begin()
    context, visits = await recorder.begin(workflow.shown.format_map(case.values)), list[Visit]()
    known = Wordings([workflow.shown, *workflow.paraphrases], case.values)

    async def take(calls: Sequence[Call]) -> Context:
        visits.append(Visit(application.name, context, calls, known))
        return await recorder.do(context, calls)

    while len(visits) < MOST_TURNS:
        calls = (await respond(context)).calls
        if (first := calls[0]).name == "give_up":
            break
        if first.name == "done":
            visits.append(Visit(application.name, context, calls, known))
            return visits if judge(case, before, application.facts(), True, first.response).is_right else []
        if first.name != "goto_url":
            context = await take(calls)
            continue
        if "?id=" in first.url:  # DokuWiki finds a seeded page only once it has indexed it
            await session.browser.context.request.get(first.url.replace("doku.php", "lib/exe/taskrunner.php"))
        while _place_of(context.observation.url) != _place_of(first.url) and len(visits) < MOST_TURNS:
            context = await take(_towards(first.url, context.observation))
    print(f"Not solved: {[each.feedback for each in context.history]}", file=sys.stderr)
    return []


async def visit_application(name: str) -> tuple[list[Visit], list[Visit]]:
    """Returns the visits of the workflows that the checker approved, and those of the walks."""
    rng, solved = Random(name), []
    with started(name) as (application, home), serving_tutor() as tutor:
        async with open_session(application, home, has_model=False, flags=LOOPBACK_ONLY) as session:
            for workflow in [*application.workflows] * CASES:
                visits = await _follow_expert(session, tutor, workflow, rng)
                print(f"{name}, {workflow.name}: {len(visits)} turns", file=sys.stderr)
                solved += visits
            return solved, await _walk(session, rng)
