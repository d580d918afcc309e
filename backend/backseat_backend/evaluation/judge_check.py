"""Measures a judge on MiniWoB++ episodes whose outcome the page itself has scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import comb
from pathlib import Path
from random import Random

from backseat_backend.envs import miniwob
from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS
from backseat_backend.envs.exercise import Demonstrator, Exercise, attempt
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.server.app import serving
from backseat_backend.signals.judge import Judge
from backseat_backend.signals.step_judge import TurnJudge
from backseat_shared.protocol.calls import Call, Click
from backseat_shared.protocol.observation import Observation
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, JudgeCheck, Question

SIGNIFICANCE = 0.05
PAGES = ("enter-text", "click-option", "choose-list", "login-user", "click-checkboxes", "multi-orderings")


def _add_mistake(calls: list[Call], page: Observation, rng: Random) -> list[Call]:
    """Returns the calls with one mistake in them, so that a failure cannot be told by its number of turns."""
    first = calls[0]
    if first.name == "write":
        slip: Call = first.model_copy(update={"message": rng.choice(["Morgan", "k4Rt", "1987"])})
    elif first.name == "select":
        options = next(each.options for each in page.elements if each.name == first.target)
        slip = first.model_copy(update={"option": rng.choice([each for each in options if each != first.option])})
    else:
        others = [each.name for each in page.elements if each.role in ("radio", "checkbox")]
        slip = Click(target=rng.choice([each for each in others if Click(target=each) not in calls] or others))
    return [slip, *(calls[1:] or calls)]  # an only call is kept, after the slip


def _spoil_script(exercise: Exercise, rng: Random) -> Exercise:
    return replace(exercise, script=lambda page: [_add_mistake(exercise.script(page)[0], page, rng)])


async def known_episodes(store: Store, count: int, seed: int, chromium: Path | None) -> list[Episode]:
    """Plays scripted episodes, every other one with a mistake. The page's reward says which failed."""
    rng, episodes = Random(seed), []
    with local_site(miniwob.pages_folder()) as site:
        async with (
            serving(store, Demonstrator(lambda page: [])) as server,
            paired_browser(server, headless=True, chromium=chromium) as browser,
        ):
            for number in range(count):
                page_seed = HELD_OUT_SEEDS + 1000 * abs(seed) + number
                exercise = await miniwob.open_miniwob(browser, site, PAGES[number // 2 % len(PAGES)], page_seed)
                exercise = _spoil_script(exercise, rng) if number % 2 else exercise
                episodes.append((await attempt(browser, exercise, demonstrate=True)).episode)
    return episodes


def chance_of(pairs: Sequence[tuple[bool, bool | None]]) -> float:
    """Fisher's exact test, one-sided: how often a judge that guesses would tell success from failure so well.

    A pair is the truth and the verdict. Abstentions are left out, as they are in training.
    """
    said = [(truth, verdict) for truth, verdict in pairs if verdict is not None]
    successes, passed = sum(truth for truth, _ in said), sum(verdict for _, verdict in said)
    hits = sum(truth and verdict for truth, verdict in said)
    ways = sum(comb(successes, n) * comb(len(said) - successes, passed - n) for n in range(hits, passed + 1))
    return ways / comb(len(said), passed)


def _score_verdicts(judge: Judge, question: Question, pairs: Sequence[tuple[bool, bool | None]]) -> JudgeCheck:
    return JudgeCheck(
        judge=judge.name,
        question=question,
        successes=sum(truth for truth, _ in pairs),
        successes_found=pairs.count((True, True)),
        failures=sum(not truth for truth, _ in pairs),
        failures_found=pairs.count((False, False)),
        trusted=chance_of(pairs) < SIGNIFICANCE,
    )


async def check_judge(
    judge: Judge, store: Store, episodes: Sequence[Episode], report: Callable[[int], None]
) -> list[JudgeCheck]:
    """Scores the judge against rewards that it is not shown. An episode's one turn before `done` shares its reward."""
    voter = TurnJudge(judge.voice, store.screenshots)
    pairs: dict[Question, list[tuple[bool, bool | None]]] = {question: [] for question in Question}
    for done, episode in enumerate(episodes, start=1):
        turns, truth = store.turns(episode.id), episode.reward == 1
        vote, _ = await voter.vote(episode.task, turns[0], [])
        verdict = await judge.verdict(episode, turns, store.screenshots)
        pairs[Question.TURN].append((truth, vote > 0 if vote else None))
        pairs[Question.OUTCOME].append((truth, verdict.success if verdict else None))
        report(done)
    return [_score_verdicts(judge, question, found) for question, found in pairs.items()]
