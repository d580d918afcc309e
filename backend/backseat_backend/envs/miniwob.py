"""MiniWoB++ tasks, scored by the pages' own reward, with a demonstrator's script for each."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

from playwright.async_api import ViewportSize

from backseat_backend.envs.exercise import Exercise
from backseat_backend.envs.miniwob_experts import ONE_STEP, STEPS, VISUAL, between, names_of, quoted_in
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.local_site import Site
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Click, Done, Select, Write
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
# A letter in a drawing is text to the extension. As a picture, it has to be seen like any other figure.
FLATTEN = """() => Promise.all([...document.querySelectorAll("#area svg")].map((drawing) => {
    const picture = new Image(drawing.clientWidth, drawing.clientHeight);
    picture.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(drawing))}`;
    drawing.replaceWith(picture);
    return picture.decode();
}))"""
TASK_SIZE = ViewportSize(width=160, height=210)


def pages_folder() -> Path:
    """Finds the MiniWoB++ pages without importing their package, which would import Selenium."""
    spec = importlib.util.find_spec("miniwob")
    if spec is None or spec.origin is None:
        raise BackseatError("The miniwob package is missing. Install Backseat again.")
    return Path(spec.origin).parent / "html"


def _submit(page: Observation) -> Call:
    return Click(target=names_of(page, "button")[-1])


def _click_quoted(task: str, page: Observation) -> list[Call]:
    label = quoted_in(task)[0]
    return [Click(target="Close" if label == "x" else label)]


def _tick(task: str, page: Observation) -> list[Call]:
    names = between(task, "Select ", " and click").split(", ")
    return [*(Click(target=name) for name in names if name != "nothing"), _submit(page)]


def _choose(task: str, page: Observation) -> list[Call]:
    option = between(task, "Select ", " from the list")
    return [Select(target=names_of(page, "select")[0], option=option), _submit(page)]


def _fill(task: str, page: Observation) -> list[Call]:
    texts = quoted_in(task)
    fields = names_of(page, "textbox")
    return [*(Write(target=field, message=texts[i % len(texts)]) for i, field in enumerate(fields)), _submit(page)]


def _search_films(task: str, page: Observation) -> list[Call]:
    values = {
        "genre": between(task, "Search for ", " movies"),
        "director": task.partition("directed by ")[2].partition(" from year")[0],
        "year": task.rstrip(".").rpartition(" ")[2],
    }
    return [*(Write(target=field, message=values[field.lower()]) for field in names_of(page, "textbox")), _submit(page)]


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


async def has_ended(browser: PairedBrowser) -> bool:
    return bool(await browser.page.evaluate("globalThis.WOB_DONE_GLOBAL"))


async def open_miniwob(browser: PairedBrowser, site: Site, name: str, seed: int, fit: bool = False) -> Exercise:
    """Opens a seeded page. `site` must serve `pages_folder()`. With `fit` the task fills the screenshot."""
    await browser.open(f"{site.origin}/miniwob/{name}.html", TASK_SIZE if fit else None)
    await browser.page.add_style_tag(content=HIDE_HARNESS)
    task: str = await browser.page.evaluate(START, seed)
    if name in VISUAL:
        await browser.page.evaluate(FLATTEN)

    async def reward() -> float:
        return float(await browser.page.evaluate("WOB_RAW_REWARD_GLOBAL"))

    async def steer(context: Context) -> list[Call]:
        if await has_ended(browser):
            return [Done()]
        if name in VISUAL:
            return [Click(target=await browser.page.evaluate(f"Math.seedrandom('{seed}'), {VISUAL[name]}"))]
        return (STEPS | ONE_STEP)[name](context)

    return Exercise(task, lambda page: [SCRIPTS[name](task, page)], reward, steer=None if name in SCRIPTS else steer)
