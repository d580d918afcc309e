"""Learning from real use, with no practice and nothing shown: from Allow, Reject and thumbs, or from typed remarks.

The product runs as it ships, so lessons apply, and a thumb up makes a routine. Scoring has both off.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from backseat_backend.agent.conclusion import GAVE_UP
from backseat_backend.cli.console import say
from backseat_backend.cli.wiring import run_until_signalled
from backseat_shared.store.routines import Current
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.online.critic import VOICES, Critic
from scripts.benchmarks.online.scoring import Scored, gain, score, share
from scripts.benchmarks.online.setting import Choices, Kept, Setting, start
from scripts.benchmarks.online.teaching import learn_what_is_new
from scripts.benchmarks.workflows.session import open_session

WORKFLOWS: dict[str, dict[str, Sequence[str]]] = {
    "development": {"fossil": ("report_bug",), "mailpit": ("tag_mail",)},
    "test": {
        "mediawiki": ("add a line to a page", "block a user"),
        "shaarli": ("post a note", "find and delete a bookmark"),
    },
}
UNTAUGHT, BUTTONS, REMARKS = METHODS = "starter", "buttons", "remarks"
LEAST_GAINS = {BUTTONS: 15, REMARKS: 25}
EPISODES_PER_UPDATE, MOST_TURNS = 4, 30


async def _use(
    setting: Setting, home: Path, routines: Mapping[str, Current], names: Sequence[str], seed: int, in_words: bool
) -> None:
    """Plays one episode for each of `names`, in the shown wording. The trainer catches up after every few."""
    rng = Random(f"{seed}/{setting.name}/{in_words}")
    voice = VOICES["test" if setting.name in WORKFLOWS["test"] else "development"]
    async with open_session(setting.application, home) as session:
        for number, name in enumerate(names, 1):
            case = (workflow := setting.workflow(name)).case(rng)
            critic = Critic(routines[name].body, setting.values_for(name, routines[name], case), in_words, rng, voice)
            job = session.make_job(workflow, workflow.shown.format_map(case.values), is_attended=True)
            job = replace(job, max_turns=MOST_TURNS, heeds_confidence=True)
            attempt = await session.attempt(workflow, case, job, critic=critic)
            has_thumbs = attempt.transcript.log() and attempt.transcript.cause not in GAVE_UP
            if has_thumbs and not in_words:
                await session.rate(attempt.verdict.is_right)
            outcomes = " ".join("routine" if each.routine else str(each.outcome) for each in attempt.transcript.turns)
            say(f"  {number}. {name}: {attempt.verdict}. {outcomes}. {attempt.error}")
            if number % EPISODES_PER_UPDATE == 0 or number == len(names):
                learn_what_is_new(session.store)


def _try_application(
    setting: Setting, names: Sequence[str], methods: Sequence[str], episodes: int, seed: int, kept: Kept[Scored]
) -> None:
    workflows = [*map(setting.workflow, names)]
    routines = run_until_signalled(setting.show(workflows, seed))
    for method in methods:
        home = setting.home.with_name(method)
        if method != UNTAUGHT:
            run_until_signalled(_use(setting, home, routines, [*names] * episodes, seed, method == REMARKS))
        rows = [Scored(application=setting.name, workflow=each.name, method=method) for each in workflows]
        for workflow, row in zip(workflows, rows, strict=True):
            run_until_signalled(score(setting, home, workflow, seed, row, is_whole=False))
        for row in rows:
            kept.add(row)


def measure(part: str, workflows: str, seed: int, choices: Choices) -> list[Figure]:
    kept, chosen = Kept(f"online-{part}-{seed}-{choices.episodes}", Scored), WORKFLOWS[workflows]
    episodes = choices.episodes // sum(map(len, chosen.values()))
    for application in filter(choices.wants, chosen):
        done = {each.method for each in kept.rows if each.application == application}
        if left := [each for each in choices.among(METHODS) if each not in done]:
            with start(application, choices.keep) as setting:
                _try_application(setting, chosen[application], left, episodes, seed, kept)
    rows = [each for each in kept.rows if choices.wants(each.application)]
    right = {method: [mark for each in rows if each.method == method for mark in each.right] for method in METHODS}
    figures = [share(f"{part}, {method}: right", marks) for method, marks in right.items() if marks]
    for method, least in LEAST_GAINS.items():
        figures += gain(f"{part}, {method}: points gained", right[method], right[UNTAUGHT], least)
    return figures
