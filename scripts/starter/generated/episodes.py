"""Plays tasks in generated applications. The expert drives, with a slip now and then, or else a model does."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from backseat_backend.policy.base import Respond
from backseat_shared.protocol.calls import Call, Click
from scripts.starter.generated.expert import NoLabel, next_calls
from scripts.starter.generated.goals import Goal, draw_goal
from scripts.starter.generated.pages import serving_site
from scripts.starter.generated.site import Site
from scripts.starter.visits import Recorder, Visit, recording

MOST_TURNS, SLIP_SHARE = 8, 0.07


@dataclass(frozen=True)
class State:
    site: Site
    goal: Goal


def _snapshot(site: Site, goal: Goal) -> State:
    shared = {id(each): each for each in [*(s.subject for s in site.sections), *(c for _, c in site.links)]}
    return State(copy.deepcopy(site, shared), goal)


async def _play(recorder: Recorder, origin: str, site: Site, name: str, model: Respond | None) -> list[Visit]:
    rng, visits = Random(site.design.seed), list[Visit]()
    goal = draw_goal(site, rng)
    await recorder.paired.open(origin + rng.choice(["/", "/s0", "/s0"]))
    context = await recorder.begin(goal.sentence)
    for _ in range(MOST_TURNS):
        try:
            calls: list[Call] = next_calls(site, goal, context)
        except NoLabel:
            break
        if site.writes and calls[0].name != "done":  # a wrong write, after which no step is right
            break
        visits.append(Visit(name, context, calls, _snapshot(site, goal)))
        links = [each for each in context.observation.elements if each.href]
        if model and not context.observation.dialog:
            calls = (await model(context)).calls
        elif links and not context.observation.dialog and not site.writes and rng.random() < SLIP_SHARE:
            calls = [] if site.fault else [Click(target=rng.choice(links).name)]
        if not calls or calls[0].name in ("done", "give_up", "ask_user"):
            break
        context = await recorder.do(context, calls)
    if context.observation.dialog:
        await recorder.do(context, next_calls(site, goal, context))
    return visits


async def visit_generated(seeds: Iterable[int], held_out: bool = False, model: Respond | None = None) -> list[Visit]:
    """Records one task in the site of each seed. Every state has the expert's label, whoever drives."""
    sites, visits = list[Site](), []
    with serving_site(lambda: sites[-1]) as origin:
        async with recording() as recorder:
            for seed in seeds:
                sites.append(Site(seed, held_out))
                visits += await _play(recorder, origin, sites[-1], "held out" if held_out else "generated", model)
    return visits
