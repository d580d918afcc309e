"""MiniWoB++ tasks, scored by the pages' own reward, with a demonstrator's script for each."""

import importlib.util
import re
from collections.abc import Callable
from pathlib import Path

from backseat_backend.practice.browsers import PairedBrowser
from backseat_backend.practice.exercise import Exercise
from backseat_backend.practice.site import Site
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.calls import Call, Click, Select, Write
from backseat_shared.protocol.observation import Observation

# The scoreboard would show the policy its reward, the query would repeat the task, and the cover that
# comes up at the end would give away when to call `done`.
HIDE_HARNESS = "#reward-display, #query, #sync-task-cover, #click-canvas { display: none !important }"
START = """seed => {
    Math.seedrandom(String(seed));
    core.EPISODE_MAX_TIME = 3600000;
    core.startEpisodeReal();
    const said = core.getUtterance();
    return said.utterance ?? said; // a few pages add their solution to it
}"""


def pages_folder() -> Path:
    """Found without importing the package, which would import Selenium."""
    spec = importlib.util.find_spec("miniwob")
    if spec is None or spec.origin is None:
        raise BackseatError("The miniwob package is missing. Install Backseat again.")
    return Path(spec.origin).parent / "html"


def _named(page: Observation, role: str) -> list[str]:
    return [element.name for element in page.elements if element.role == role]


def _quoted(task: str) -> list[str]:
    return re.findall(r'"(.*?)"', task)


def _between(task: str, before: str, after: str) -> str:
    return task.removeprefix(before).partition(after)[0]


def _submit(page: Observation) -> Call:
    return Click(target=_named(page, "button")[-1])


def _click_quoted(task: str, page: Observation) -> list[Call]:
    label = _quoted(task)[0]
    return [Click(target="Close" if label == "x" else label)]


def _tick(task: str, page: Observation) -> list[Call]:
    names = _between(task, "Select ", " and click").split(", ")
    return [*(Click(target=name) for name in names if name != "nothing"), _submit(page)]


def _choose(task: str, page: Observation) -> list[Call]:
    return [Select(target=_named(page, "select")[0], option=_between(task, "Select ", " from the list")), _submit(page)]


def _fill(task: str, page: Observation) -> list[Call]:
    texts = _quoted(task)
    fields = _named(page, "textbox")
    return [*(Write(target=field, message=texts[i % len(texts)]) for i, field in enumerate(fields)), _submit(page)]


def _search_films(task: str, page: Observation) -> list[Call]:
    values = {
        "genre": _between(task, "Search for ", " movies"),
        "director": task.partition("directed by ")[2].partition(" from year")[0],
        "year": task.rstrip(".").rpartition(" ")[2],
    }
    return [*(Write(target=field, message=values[field.lower()]) for field in _named(page, "textbox")), _submit(page)]


SCRIPTS: dict[str, Callable[[str, Observation], list[Call]]] = {
    "choose-list": _choose,
    "click-button": _click_quoted,
    "click-checkboxes": _tick,
    "click-dialog-2": _click_quoted,
    "click-link": _click_quoted,
    "click-option": _tick,
    "enter-password": _fill,
    "enter-text": _fill,
    "enter-text-dynamic": _fill,
    "login-user": _fill,
    "multi-orderings": _search_films,
}


async def open_miniwob(browser: PairedBrowser, site: Site, name: str, seed: int) -> Exercise:
    """`site` must serve `pages_folder()`."""
    await browser.open(f"{site.origin}/miniwob/{name}.html")
    await browser.page.add_style_tag(content=HIDE_HARNESS)
    task: str = await browser.page.evaluate(START, seed)

    async def reward() -> float:
        return float(await browser.page.evaluate("WOB_RAW_REWARD_GLOBAL"))

    return Exercise(task, lambda page: [SCRIPTS[name](task, page)], reward)
