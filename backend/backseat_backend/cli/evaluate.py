"""`backseat eval`: measures success on a file of tasks, and prints the report."""

import asyncio
import contextlib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from backseat_backend.cli.console import printable, progress, say
from backseat_backend.cli.wiring import load_model, make_policy, run_until_signalled
from backseat_backend.envs.task_files import Task, load_tasks
from backseat_backend.evaluation.runner import FAULTS_IN_A_ROW, FOLDER, Evaluation, Pinned
from backseat_backend.evaluation.stats import Rate, summarise
from backseat_backend.policy.credentials import read_credentials
from backseat_backend.rollout.results import IN_WORDS, Result, ResultsFile
from backseat_backend.rollout.reward import scorer_of
from backseat_backend.signals.judge import Judge, make_judge
from backseat_shared.errors import BackseatError
from backseat_shared.files import lock_or_refuse
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import serving_adapter
from backseat_shared.store.store import Store

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel

INTERRUPTED = 130
HOW_TO_SCORE = "Give --judge-endpoint and --judge-model, or --checker, or give the rows an `answer` or a `checker`."


@dataclass(frozen=True)
class Options:
    source: str
    limit: int | None = None
    only: Sequence[str] = ()
    checker: str = ""
    time_limit: float = 900
    episodes: int = 5
    seed: int = 0
    output: Path | None = None
    fresh: bool = False
    dry_run: bool = False
    as_json: bool = False


def _choose_tasks(options: Options) -> list[Task]:
    tasks = load_tasks(options.source, options.checker.strip(), options.episodes, options.seed)
    if unknown := set(options.only) - {task.id for task in tasks}:
        raise BackseatError(f"{options.source} has no task with the id {min(unknown)!r}. --dry-run lists them.")
    return [task for task in tasks if not options.only or task.id in options.only][: options.limit]


def _list_tasks(tasks: Sequence[Task], has_judge: bool, as_json: bool) -> None:
    rows = [{"id": t.id, "scored_by": scorer_of(t, has_judge), "url": t.url, "task": t.sentence} for t in tasks]
    if as_json:
        print(json.dumps({"tasks": [row | {"answers": t.answers} for row, t in zip(rows, tasks, strict=True)]}))
        return
    for row in rows:
        print("\t".join(" ".join(printable(cell or "-").split()) for cell in row.values()))


def _say_how_scored(tasks: Sequence[Task], judge: Judge | None, settings: Settings) -> None:
    scorers = Counter(scorer_of(task, judge is not None) for task in tasks)
    if scorers[None] == len(tasks):
        raise BackseatError(f"None of these tasks can be scored. {HOW_TO_SCORE}")
    say("Scored " + ", ".join(f"by {scorer}: {count}" for scorer, count in scorers.items() if scorer) + ".")
    if scorers[None]:
        lines = [str(task.line) for task in tasks if scorer_of(task, False) is None]
        listed = ", ".join(lines[:10]) + (", ..." if len(lines) > 10 else "")
        say(f"Not run, as nothing could score them: {len(lines)} (line {listed}). {HOW_TO_SCORE}", style="yellow")
    if judge and scorers["judge"]:
        say(f"The judge is {judge.model} at {judge.url}. It will be sent each task's steps and last screenshots.")
        if settings.endpoint and judge.model == settings.model:
            say("A model that judges itself may be lenient. Choose another with --judge-model.", style="yellow")


def _digest(path: Path) -> str:
    return hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]


def _default_output(source: str, folder: Path) -> Path:
    path = Path(source)
    name = re.sub(r"[^\w.-]+", "-", path.stem)[:40]
    return folder / "results" / (f"{name}-{_digest(path)}.jsonl" if path.exists() else "miniwob.jsonl")


@contextlib.contextmanager
def _results_file(options: Options, folder: Path) -> Iterator[ResultsFile]:
    path = options.output or _default_output(options.source, folder)
    refusal = f"Another evaluation is writing to {path}. Wait, or choose another --output."
    with lock_or_refuse(folder / "locks" / _digest(path), refusal):
        results = ResultsFile(path)
        if options.fresh and results.latest:
            say(f"Starting afresh. The earlier results are in {results.set_aside()}")
        yield results


async def pin_policy(settings: Settings, store: Store, model: "LocalModel | None" = None) -> Pinned:
    """Freezes the policy that the user's next task would get: the local `model` if given, else the endpoint's."""
    if model is None:
        remote = make_policy(settings, store)
        return Pinned(remote, await remote.begin(), read_credentials(settings.endpoint or "").url)

    from backseat_backend.policy.local import LocalPolicy

    policy = LocalPolicy(model, store, settings)
    while True:
        adapter, respond = serving_adapter(store, model.revision), await policy.begin()
        newest = serving_adapter(store, model.revision)
        if (adapter and adapter.folder) == (newest and newest.folder):  # else the trainer published just now
            break
    say(f"Adapter: {adapter.version}." if adapter else "This model has no adapter yet, so it will act at random.")
    # By content: versions start again at v1 in a new data folder, and every starter has the same name.
    weights = b"".join(path.read_bytes() for path in sorted(adapter.folder.glob("*.safetensors"))) if adapter else b""
    identity = f"{model.revision}+{hashlib.sha256(weights).hexdigest()}"
    return Pinned(policy, respond, identity, adapter.version if adapter else None)


def _remaining_tasks(evaluation: Evaluation, tasks: Sequence[Task], file: ResultsFile) -> list[Task]:
    """Lists the tasks with no score yet. New ones come before retries, so that a few that always fail hold up none."""
    known = {result.id: result for result in evaluation.known(tasks, file)}
    again = [task for task in tasks if task.id in known and known[task.id].success is None]
    if known:
        say(f"Resuming. Already scored: {len(known) - len(again)}. To be tried again: {len(again)}.")
    if others := len(file.latest) - len(known):
        say(f"Earlier results for other rows, models or settings, which are not counted: {others}.")
    return [*(task for task in tasks if task.id not in known), *again]


def _say_result(result: Result) -> None:
    if result.cause is None:
        return say(f"  {result.id}: success", style="green")
    counted = result.success is False
    words = f"{'failed' if counted else 'left out'}, {IN_WORDS[result.cause]}. {result.detail[:300]}"
    return say(f"  {result.id}: {words}", style=None if counted else "yellow")


async def _run_remaining(evaluation: Evaluation, tasks: Sequence[Task], file: ResultsFile) -> bool:
    """Runs what is still to do. Returns False if it gave up."""
    to_do = _remaining_tasks(evaluation, tasks, file)
    done = count(len(tasks) - len(to_do))
    with progress("Evaluating") as report:

        def on_result(result: Result) -> None:
            file.append(result)
            _say_result(result)
            report(next(done), len(tasks), "")

        report(next(done), len(tasks), "")
        if await evaluation.run(to_do, on_result):
            return True
        say(f"Stopped, as {FAULTS_IN_A_ROW} tasks in a row failed like this. Put it right, and run it again.", "red")
        return False


def _format_rate(rate: Rate) -> str:
    if rate.interval is None:
        return "no task was scored"
    low, high = rate.interval
    return f"{rate.successes} of {rate.scored}, {rate.success_rate:.1%} (95% interval {low:.1%} to {high:.1%})"


def _print_summary(results: Sequence[Result], tasks: int) -> None:
    summary = summarise(results)
    print(f"Success: {_format_rate(summary.rate)}")
    for name, rate in summary.groups.items():
        print(f"  {' '.join(printable(name).split())}: {_format_rate(rate)}")
    sections = {"Failed, and counted": summary.failures, "Left out of the rate": summary.left_out}
    for heading, causes in sections.items():
        if causes:
            print(f"{heading}: {sum(causes.values())}")
            print("\n".join(f"  {IN_WORDS[cause]}: {count}" for cause, count in causes.items()))
    if summary.left_out and summary.rate.scored:
        print(f"With those counted as failures: {_format_rate(summary.strict)}")
    if len(results) < tasks:
        print(f"Not run yet: {tasks - len(results)} of {tasks}")


def _print_json(results: Sequence[Result], tasks: int, evaluation: Evaluation, output: Path) -> None:
    summary = asdict(summarise(results))
    judged = evaluation.judge if any(result.scored_by == "judge" for result in results) else None
    report = {
        "model": evaluation.policy.name,
        "adapter": evaluation.policy.adapter,
        "judge": judged.model if judged else None,
        "tasks": tasks,
        "not_run": tasks - len(results),
        **summary.pop("rate"),
        **summary,
        "output": str(output),
        "results": [result.model_dump(mode="json", exclude={"key", "model", "adapter"}) for result in results],
    }
    print(json.dumps(report))


async def _evaluate(evaluation: Evaluation, tasks: Sequence[Task], file: ResultsFile, as_json: bool) -> int:
    try:
        code = 0 if await _run_remaining(evaluation, tasks, file) else 1
    except asyncio.CancelledError:  # Ctrl-C
        say("Interrupted. Run the same command to go on.", style="bold")
        code = INTERRUPTED
    results = evaluation.known(tasks, file)
    say(f"Each task's result is in {file.path}")
    if as_json:
        _print_json(results, len(tasks), evaluation, file.path)
    else:
        _print_summary(results, len(tasks))
    return code or int(all(result.success is None for result in results))


def evaluate(settings: Settings, options: Options) -> int:
    """Runs the tasks that have no score yet, prints the summary, and returns the exit code."""
    if not options.time_limit > 0:
        raise BackseatError("--time-limit must be more than 0 seconds.")
    tasks, judge = _choose_tasks(options), make_judge(settings)
    if options.dry_run:
        _list_tasks(tasks, judge is not None, options.as_json)
        return 0
    _say_how_scored(tasks, judge, settings)
    store = Store(settings.home)
    with _results_file(options, store.home / FOLDER) as file:
        model = None if settings.endpoint else load_model(settings)  # outside the event loop, where Ctrl-C is at once

        async def work() -> int:
            policy = await pin_policy(settings, store, model)
            evaluation = Evaluation(settings, store, policy, judge, options.time_limit)
            return await _evaluate(evaluation, tasks, file, options.as_json)

        return run_until_signalled(work())
