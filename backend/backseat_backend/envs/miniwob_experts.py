"""Scripted experts for the MiniWoB++ tasks that are solved turn by turn, from the task and the current page."""

import re
from collections.abc import Callable

from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Click, Write
from backseat_shared.protocol.observation import Observation


def names_of(page: Observation, role: str) -> list[str]:
    return [element.name for element in page.elements if element.role == role]


def quoted_in(task: str) -> list[str]:
    return re.findall(r'"(.*?)"', task)


def between(task: str, before: str, after: str) -> str:
    return task.partition(before)[2].partition(after)[0]


def _click(*names: str) -> list[Call]:
    return [Click(target=name) for name in names]


def _expand(context: Context) -> list[Call]:
    return _click("Submit" if context.history else names_of(context.observation, "tab")[0])


def _search_panels(label: str) -> Callable[[Context], list[Call]]:
    def step(context: Context) -> list[Call]:
        page, wanted = context.observation, quoted_in(context.task)[0]
        if wanted in names_of(page, "button"):
            return _click(wanted)
        tabs = [each for each in page.elements if each.role == "tab"]
        number = next((place for place, tab in enumerate(tabs, start=1) if "expanded" in tab.states), 0)
        return _click(f"{label} #{number + 1}")

    return step


def _search_results(context: Context) -> list[Call]:
    wanted = quoted_in(context.task)[0]
    if not context.history:
        return [Write(target=names_of(context.observation, "textbox")[0], message=wanted), *_click("Search")]
    return _click(wanted if wanted in names_of(context.observation, "link") else ">")


def _complete(context: Context) -> list[Call]:
    start, end = [*quoted_in(context.task), ""][:2]
    if not context.history:
        return [Write(target=names_of(context.observation, "textbox")[0], message=start)]
    offered = [name for name in names_of(context.observation, "button") if name != "Submit"]
    return _click(*[name for name in offered if name.startswith(start) and name.endswith(end)][:1], "Submit")


def _delete_email(context: Context) -> list[Call]:
    sender, buttons = between(context.task, "email by ", " and"), names_of(context.observation, "button")
    return _click(next((name for name in buttons if name.startswith(f"{sender} ")), "trash icon"))


def _look_up(context: Context) -> list[Call]:
    page = context.observation
    if between(context.task, "Find ", " in the") not in page.text.split("\n"):
        return _click(">")
    place = next(place for place, word in enumerate(["phone", "email", "address"]) if f"their {word}" in context.task)
    return _click(names_of(page, "button")[place])


def _pick_day(context: Context) -> list[Call]:
    day = between(context.task, "/", "/").lstrip("0")
    return _click({0: "Date", 1: day}.get(len(context.history), "Submit"))


def _read_table(context: Context) -> list[Call]:
    page = context.observation
    value = between(f"{page.text}\n", f"{between(context.task, 'value of ', ' into')} ; ", "\n")
    return [Write(target=names_of(page, "textbox")[0], message=value), *_click("Submit")]


STEPS: dict[str, Callable[[Context], list[Call]]] = {
    "choose-date-easy": _pick_day,
    "click-collapsible": _expand,
    "click-collapsible-2": _search_panels("Section"),
    "click-tab-2": _search_panels("Tab"),
    "email-inbox-delete": _delete_email,
    "phone-book": _look_up,
    "search-engine": _search_results,
    "use-autocomplete": _complete,
}
ONE_STEP = {"read-table": _read_table}

# The button to press, which only the screenshot tells. A demonstrator draws the figure again from the same seed.
VISUAL = {
    "count-sides": "String(drawShape(resetCanvas()))",
    "identify-shape": """(({ type, text }) =>
        document.querySelector(`#area-buttons [data-type=${type === "shape" ? text : type}]`).textContent.trim()
    )(generateShape().shapes[0])""",
}
