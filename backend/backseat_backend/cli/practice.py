"""`backseat practice`: starts rollout workers and a trainer for GRPO, and prints how it goes."""

import asyncio
import contextlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

from backseat_backend.cli.console import printable, progress, say
from backseat_backend.cli.evaluate import HOW_TO_SCORE, INTERRUPTED
from backseat_backend.cli.wiring import a_trainer, load_model, run_until_signalled
from backseat_backend.practice.collect import Practice, Recipe, SamplerFactory, run_name
from backseat_backend.practice.task_sampler import PracticeTask, load_practice_tasks
from backseat_backend.rollout.episode import Missed
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import CALLS_PER_MINUTE, RateLimiter
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import BLAME, Rollout, Rollouts, refuse_early
from backseat_backend.rollout.worker import Limits, LocalWorker, RolloutWorker
from backseat_backend.server.switches import site_named
from backseat_backend.signals.judge import Judge, make_judge
from backseat_shared.errors import BackseatError
from backseat_shared.files import lock_or_refuse
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import adapter_named
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store
from backseat_shared.tables import Group, GroupState, JudgeCheck, Question

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel

RECENT = 10
"""The number of groups over which success is reported, at the beginning and at the end."""


@dataclass(frozen=True)
class Options:
    sources: Sequence[str]
    recipe: Recipe
    limits: Limits
    browsers: int = 2
    calls_per_minute: float = CALLS_PER_MINUTE
    checker: str = ""
    ray: str | None = None
    as_json: bool = False


def _check_judge(judge: Judge, store: Store) -> None:
    with store.session() as session:
        check = session.get(JudgeCheck, (judge.name, Question.OUTCOME))
    if check and not check.trusted:
        raise BackseatError(f"`backseat judge` found {judge.name} no better than chance. Choose another judge.")
    say(f"The judge is {judge.model} at {judge.url}. It will be sent each episode's steps and last screenshots.")
    if check is None:
        warning = "It has not been measured, and the model learns whatever it rewards. `backseat judge` measures it."
        say(warning, "yellow")


def _keep_practisable(subjects: Sequence[PracticeTask], scoring: Scoring, remote: bool) -> list[PracticeTask]:
    kept, reasons = [], Counter[str]()
    for subject in subjects:
        try:
            refuse_early(scoring, subject.task, remote)
            kept.append(subject)
        except Missed as missed:
            reasons[f"{missed} {HOW_TO_SCORE}" if BLAME[missed.cause] == "judge" else str(missed)] += 1
    if not kept:
        raise BackseatError(f"None of these tasks can be practised. {' '.join(reasons)}")
    for reason, count in reasons.items():
        say(f"Tasks left out: {count}. {reason}", "yellow")
    if scoring.judge and any(scoring.scorer(each.task) == "judge" for each in kept):
        _check_judge(scoring.judge, scoring.users_store)
    return kept


def open_workers(settings: Settings, options: Options) -> contextlib.AbstractContextManager[Sequence[RolloutWorker]]:
    if options.ray is None:
        return contextlib.nullcontext([LocalWorker(settings.chromium) for _ in range(options.browsers)])
    from backseat_backend.rollout.ray_worker import ray_workers

    return ray_workers(options.ray, options.browsers)


def make_sampler(model: "LocalModel", store: Store, settings: Settings) -> SamplerFactory:
    from backseat_backend.policy.local import LocalPolicy
    from backseat_backend.policy.vllm import VllmSampler

    if settings.vllm:
        return VllmSampler(model, settings, settings.vllm).begin_with
    return LocalPolicy(model, store, settings).begin_with


def practice_lock(store: Store) -> contextlib.AbstractContextManager[object]:
    refusal = f"Another practice is running on {store.home}. Wait for it to end."
    return lock_or_refuse(store.home / "practice.lock", refusal)


def collecting_threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or max((os.cpu_count() or 1) // 2, 1))  # half are the trainer's


def _success_rate(groups: Sequence[Group]) -> float | None:
    rewards = [reward for group in groups for reward in group.rewards.values()]
    return fmean(reward == 1 for reward in rewards) if rewards else None


def _say_group(group: Group, rollouts: Sequence[Rollout]) -> None:
    solved, faults = [*group.rewards.values()].count(1), [each for each in rollouts if each.reward is None]
    fate = {GroupState.FLAT: "; all alike, so dropped", GroupState.VOID: "; too few, so dropped"}.get(group.state, "")
    task = rollouts[0].task
    name = " ".join(printable(task.id if task.miniwob else task.sentence[:60]).split())
    say(f"  {group.number + 1}. {name}: {solved} of {len(group.rewards)} solved{fate}")
    for (blame, detail), count in Counter((BLAME[e.cause], e.detail[:200]) for e in faults if e.cause).items():
        say(f"     not counted, {count} ({blame}): {detail}", "yellow")


def _print_totals(groups: Sequence[Group], adapter: str | None, as_json: bool) -> None:
    states, faults = Counter(group.state.value for group in groups), Counter(f for g in groups for f in g.faults)
    updates = len({group.batch for group in groups if group.state == GroupState.TRAINED})
    episodes = sum(len(group.rewards) for group in groups)
    if as_json:
        curve = [
            {"task": each.subject, "adapter": each.adapter, "rewards": [*each.rewards.values()], "state": each.state}
            for each in groups
        ]
        totals = {"groups": len(groups), "episodes": episodes, "updates": updates, "adapter": adapter}
        print(json.dumps({**totals, "states": states, "faults": faults, "curve": curve}))
        return
    print(f"Groups: {len(groups)}" + "".join(f", {state} {count}" for state, count in sorted(states.items())))
    print(f"Episodes: {episodes} scored" + "".join(f", {count} lost to the {who}" for who, count in faults.items()))
    print(f"Updates: {updates}. Newest adapter: {adapter or 'none'}")
    first, last = _success_rate(groups[:RECENT]), _success_rate(groups[-RECENT:])
    if len(groups) >= 2 * RECENT and first is not None and last is not None:
        print(f"Solved while exploring: {first:.0%} in the first {RECENT} groups, {last:.0%} in the last")


def practice(settings: Settings, options: Options) -> int:
    """Runs or resumes practice with a trainer beside it, prints the totals, and returns the exit code."""
    if settings.endpoint:
        raise BackseatError("Practice trains the local model. Unset BACKSEAT_ENDPOINT; a judge has --judge-endpoint.")
    limits = replace(options.limits, writable=[*map(site_named, options.limits.writable)])
    store = Store(settings.home)
    scoring, remote = Scoring(store, make_judge(settings)), settings.vllm is not None
    subjects = _keep_practisable(load_practice_tasks(options.sources, store, options.checker.strip()), scoring, remote)
    if not all(each.task.miniwob for each in subjects):
        writing = f"Only {', '.join(limits.writable)} may be written to" if limits.writable else "It is read-only"
        say(f"Practice is signed out, at {options.calls_per_minute:g} calls a minute on a site. {writing}.")
    threads = collecting_threads()
    with practice_lock(store), open_workers(settings, options) as workers:
        import torch

        model, own_store = load_model(settings), Store(store.home / PRACTICE_FOLDER)
        torch.set_num_threads(threads)
        name = run_name(subjects, model.revision, options.recipe.seed)
        if before := len(own_store.groups.of(name)):
            say(f"Resuming after {before} groups. To go on beyond {options.recipe.groups}, raise --groups.")

        async def work(check_trainer: Callable[[], None], report: Callable[[int, int, str], None]) -> int:
            done = iter(range(before + 1, options.recipe.groups + 1))

            def on_group(group: Group, rollouts: Sequence[Rollout]) -> None:
                _say_group(group, rollouts)
                report(next(done), options.recipe.groups, "")

            try:
                async with pool_of(workers, RateLimiter(options.calls_per_minute)) as pool:
                    rollouts = Rollouts(pool, scoring, own_store, limits, model.name, remote)
                    sampler = make_sampler(model, store, settings)
                    run = Practice(subjects, rollouts, sampler, model.revision, options.recipe, on_group, check_trainer)
                    await run.run()
            except asyncio.CancelledError:  # Ctrl-C
                say("Interrupted. Run the same command to go on.", "bold")
                return INTERRUPTED
            return 0

        with a_trainer(settings, threads) as check_trainer, progress("Practising") as report:
            code = run_until_signalled(work(check_trainer, report))
    newest = adapter_named(store, model.revision)
    _print_totals(own_store.groups.of(name), newest.version if newest else None, options.as_json)
    return code
