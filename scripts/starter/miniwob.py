"""Records the scripted experts of MiniWoB++."""

from collections.abc import Iterable

from backseat_backend.envs import miniwob
from backseat_backend.envs.demonstrations import MIX, SUITE, curriculum
from backseat_backend.envs.exercise import MAX_TURNS, Demonstrator
from backseat_backend.envs.miniwob_experts import VISUAL
from backseat_backend.harness.local_site import local_site
from scripts.starter.visits import Visit, recording

EPISODES = curriculum(240, {name: MIX[name] for name in SUITE} | dict.fromkeys(VISUAL, 45))


async def visit_miniwob(episodes: Iterable[tuple[str, int]]) -> list[Visit]:
    solved = []
    with local_site(miniwob.pages_folder()) as site:
        async with recording() as recorder:
            for name, seed in episodes:
                exercise = await miniwob.open_miniwob(recorder.paired, site, name, seed, fit=True)
                respond = await Demonstrator(exercise.script, exercise.steer).begin()
                context, visits = await recorder.begin(exercise.task), []
                for _ in range(MAX_TURNS + 2):
                    visits.append(Visit(name, context, calls := (await respond(context)).calls))
                    if calls[0].name == "done":
                        break
                    context = await recorder.do(context, calls)
                solved += visits if await exercise.reward() == 1 else []
    return solved
