"""Drills of several pages, in which the demonstrator may slip and put it right."""

from dataclasses import replace
from random import Random

from backseat_backend.envs.forms import markup, words
from backseat_backend.envs.forms.drill import Drill
from backseat_shared.protocol.calls import Call, Click, GoBack, Write

FORM_PATH, ELSEWHERE_PATH = "/section", "/elsewhere"
ROUTES = ("Open {link} and {rest}", "Go to {link}, then {rest}", "Under {link}, {rest}", "{task}. It is under {link}.")


def journey(rng: Random, inner: Drill) -> Drill:
    """Puts the `inner` drill behind a link on a first page."""
    names = [name for name in rng.sample(words.LINKS, rng.randint(4, 6)) if name.lower() not in inner.task.lower()]
    wanted, wrong = rng.sample(names, 2)
    menu = " ".join(markup.links([name], FORM_PATH if name == wanted else ELSEWHERE_PATH) for name in names)
    task = rng.choice(ROUTES).format(link=wanted, task=inner.task, rest=inner.task[0].lower() + inner.task[1:])
    turns: list[list[Call]] = [[Click(target=wanted)], *inner.turns]
    slips, first = [], inner.turns[0][0]
    if rng.random() < 0.4:
        turns, slips = [[Click(target=wrong)], [GoBack()], *turns], [0]
    elif first.name == "write" and rng.random() < 0.6:
        turns.insert(1, [Write(target=first.target, message=first.message[: len(first.message) // 2] or "x")])
        slips = [1]
    pages = {FORM_PATH: inner.html, ELSEWHERE_PATH: markup.page(rng, wrong, "", clutter=False)}
    html = markup.page(rng, "welcome", menu, clutter=False)
    return replace(inner, task=task, html=html, turns=turns, pages=pages, slips=slips)
