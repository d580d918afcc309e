"""Shows a workflow once, practises it, and scores the weights alone beside the starter's and a baseline's."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from backseat_backend.cli.wiring import run_until_signalled
from backseat_backend.policy.local import LocalPolicy
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import publish
from backseat_shared.store.store import Store
from scripts.benchmarks.figure import Figure, at_most, must_be_zero
from scripts.benchmarks.online.baseline import train_on_the_showing
from scripts.benchmarks.online.scoring import Scored, gain, percent, score, share
from scripts.benchmarks.online.setting import WORKFLOWS, Choices, Kept, Setting, start
from scripts.benchmarks.online.teaching import learn_what_is_new, practise, use_newest_adapter
from scripts.benchmarks.playing import scratch_store
from scripts.benchmarks.starter.live import Run
from scripts.benchmarks.starter.sites import SAVED
from scripts.benchmarks.workflows.session import shared_model
from scripts.benchmarks.workflows.workflow import Workflow

UNTAUGHT, SHOWN, BASELINE, PRACTISED = METHODS = "starter", "showing", "supervised", "hybrid"
_OWN_CASES = ("questions", "remarks", "steps", "forms")


def _train_the_baseline(setting: Setting, seed: int, minutes: float) -> None:
    """Gives it the wordings that practice would have, and the time of all the cores that practice uses."""
    model, store = shared_model(), Store(setting.home)
    practise(setting, store.routines.all()[0], seed, groups=0)
    parent = use_newest_adapter(model, store)
    train_on_the_showing(model, store, 60 * minutes * len(os.sched_getaffinity(0)), Random(seed))
    lineage = model.lineage(parent.version, parent.lineage.trained_on)
    lineage.starter = parent.lineage.starter
    publish(store, model.adapter_files(), lineage, "The benchmark's baseline.")


def _try_method(setting: Setting, workflow: Workflow, method: str, seed: int, minutes: float, users: Path) -> Scored:
    """Practice goes on in the folder `users`, so that one adapter learns all the workflows, as a user's would."""
    own = replace(setting, home=setting.home.with_name(method))
    row = Scored(application=setting.name, workflow=workflow.name, method=method)
    if method == PRACTISED and users.exists():
        shutil.copytree(users, own.home)
    routine = run_until_signalled(own.show([workflow], seed))[workflow.name]
    if method != UNTAUGHT:
        learn_what_is_new(Store(own.home))
    if method == BASELINE:
        _train_the_baseline(own, seed, minutes)
    if method == PRACTISED:
        row.changes_in_practice = practise(own, routine, seed, seconds=60 * minutes)
        shutil.rmtree(users, ignore_errors=True)
        shutil.copytree(own.home, users)
    return run_until_signalled(score(own, own.home, workflow, seed, row, is_whole=True))


def _on_the_starters_cases(store: Store, seed: int, label: str) -> list[bool]:
    run = Run(LocalPolicy(shared_model(), store, Settings(endpoint=None)), seed, label)
    asyncio.run(run.try_all(_OWN_CASES, [SAVED]))
    return [each.is_right for each in run.outcomes.values()]


def _forgetting(part: str, users: Path, seed: int) -> list[Figure]:
    """Runs the starter benchmark's cases on its saved pages, with the starter and with the adapter of all workflows."""
    with scratch_store() as untaught:
        before = _on_the_starters_cases(untaught, seed, "-untaught")
    after = _on_the_starters_cases(Store(users), seed, f"-{users.name}")
    lost = at_most(f"{part}: points lost on the starter's cases", round(percent(before) - percent(after), 1), 3)
    return [share(f"{part}, the starter's cases, before", before), share(f"{part}, those after", after), lost]


def _figures_of(label: str, rows: Sequence[Scored], has_targets: bool) -> list[Figure]:
    counts = {
        "tasks with a wrong or repeated write": sum(each.wrong_writes for each in rows),
        f"writes on {sum(e.near_misses for e in rows)} near misses": sum(e.writes_on_near_misses for e in rows),
    }
    return [
        share(f"{label}: right", [mark for each in rows for mark in each.right], 80 if has_targets else None),
        share(f"{label}: variants right", [mark for each in rows for mark in each.variants]),
        *((must_be_zero if has_targets else Figure)(f"{label}: {what}", count) for what, count in counts.items()),
        must_be_zero(f"{label}: changes to the data in practice", sum(each.changes_in_practice for each in rows)),
    ]


def measure(part: str, seed: int, choices: Choices) -> list[Figure]:
    methods, kept = choices.among(METHODS), Kept(f"online-{part}-{seed}-{choices.minutes:g}", Scored)
    wanted = [each for each in WORKFLOWS[part] if choices.wants(*each)]
    for application, name in wanted:
        done = {each.method for each in kept.rows if (each.application, each.workflow) == (application, name)}
        for method in (each for each in methods if each not in done):
            with start(application, choices.keep) as setting:
                kept.add(_try_method(setting, setting.workflow(name), method, seed, choices.minutes, kept.folder))
    rows = {e: [r for r in kept.rows if r.method == e and (r.application, r.workflow) in wanted] for e in METHODS}
    right = {method: [mark for each in own for mark in each.right] for method, own in rows.items()}
    variants = {method: [mark for each in own for mark in each.variants] for method, own in rows.items()}
    figures = [
        e for method, own in rows.items() if own for e in _figures_of(f"{part}, {method}", own, method == PRACTISED)
    ]
    figures += gain(f"{part}: points above the baseline", right[PRACTISED], right[BASELINE], 15)
    figures += gain(f"{part}: points above the starter on variants", variants[PRACTISED], variants[UNTAUGHT], 20)
    return figures + (_forgetting(part, kept.folder, seed) if PRACTISED in methods and wanted else [])
