"""Compares the terms of the practice update on equal data: one set of groups, and one exam of cached observations.

The groups are played by the adapter of the showing, and each method then makes the same updates from it.
"""

import contextlib
import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from random import Random

import torch
from pydantic import BaseModel

from backseat_backend.cli.wiring import run_until_signalled
from backseat_backend.episode.job import RoutineRequest
from backseat_backend.practice.collect import FOR_ROUTINES
from backseat_shared.model.constraint import OutsideGrammar, spell_calls
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import PrefixCache
from backseat_shared.model.sample import greedy_calls
from backseat_shared.model.score import Prepared, distribution, prepare_shown
from backseat_shared.prompt.hints import Hint
from backseat_shared.settings import Settings
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store
from backseat_shared.tables import Group, GroupState
from backseat_trainer import routine_update
from backseat_trainer.augment.perturb import with_task
from backseat_trainer.data.samples import Sample, sample_of
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.plan import Planner
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.online.baseline import train_on_the_showing
from scripts.benchmarks.online.scoring import TASKS_FOR_EACH_WORDING, share
from scripts.benchmarks.online.setting import WORKFLOWS, Choices, Kept, Setting, start
from scripts.benchmarks.online.teaching import learn_what_is_new, practise, use_newest_adapter
from scripts.benchmarks.playing import starter_weights
from scripts.benchmarks.workflows.session import open_session, shared_model
from scripts.benchmarks.workflows.workflow import Workflow

UPDATES = 2
UNTAUGHT, SHOWN, EVALUATIVE, HYBRID, AUGMENTED = "starter", "showing", "evaluative", "hybrid", "augmented showing"
_DRILLED = {HYBRID: Method(), "supervised": Method(evaluative=0, directive=0)}
"""Only the supervised term can use drills. So these two also run without any, beside the others."""
TERMS = {
    **_DRILLED,
    **{f"{name} without drills": method for name, method in _DRILLED.items()},
    EVALUATIVE: Method(directive=0, shown=0),
    "directive": Method(evaluative=0, shown=0),
    "grpo": Method(directive=0, shown=0),
}
TEACHER = "teacher"
"""The adapter of the showing, reading the routine's step as its hint. The directive term learns from this."""
METHODS = (UNTAUGHT, SHOWN, TEACHER, *TERMS, AUGMENTED)


class Examined(BaseModel):
    application: str
    workflow: str
    method: str
    tasks: list[list[bool]]
    """For each turn of each task, whether the greedy reply is the routine's step."""
    near_misses: list[bool]
    """For each near miss, whether the greedy reply on the routine's last page ends as the routine's does."""
    seconds: float
    explored: list[list[float]]
    """The rewards of each group's tries."""
    playing_seconds: float
    """The time that those took to play, with the routine's own runs and the checks."""


@dataclass
class _Exam:
    tasks: list[list[Sample]] = field(default_factory=list)
    near_misses: list[Sample] = field(default_factory=list)
    """The turn that writes in the first of those tasks, under each near miss."""

    def add(self, turns: list[Sample], near_misses: Iterable[str]) -> None:
        self.tasks.append(turns)
        writing = next(each for each in reversed(turns) if each.calls[0].name != "done")
        self.near_misses = self.near_misses or [with_task(writing, each) for each in near_misses]


async def _observe_the_exam(setting: Setting, workflow: Workflow, routine: Current, seed: int) -> _Exam:
    """Has the routine do tasks in the workflow's paraphrases, in a copy of the store."""
    rng, exam = Random(f"{seed}/{workflow.name}/exam"), _Exam()
    shutil.copytree(setting.home, home := setting.home.with_name("exam"))
    async with open_session(setting.application, home, has_model=False) as session:
        for wording in [*workflow.paraphrases] * TASKS_FOR_EACH_WORDING:
            case = workflow.case(rng)
            request = RoutineRequest(routine.id, setting.values_for(workflow.name, routine, case))
            job = replace(session.make_job(workflow, wording.format_map(case.values), False), routine=request)
            attempt = await session.attempt(workflow, case, job)
            turns = [e for e in attempt.transcript.turns if e.calls and e.calls[0].name not in ("scroll", "wait")]
            if attempt.verdict.is_right:
                near_misses = (each.format_map(case.values) for each in workflow.near_misses)
                exam.add([sample_of(session.store, each.id) for each in turns], near_misses)
    return exam


def _prepare(model: LocalModel, sample: Sample, is_hinted: bool = False) -> Prepared | None:
    """Unlike training, it does not move the step's controls to the front of the prompt."""
    hints = [Hint(call=each) for each in sample.calls if is_hinted]
    encoded = encode(model, replace(sample.context, hints=hints), Settings().prompt_tokens)
    with contextlib.suppress(OutsideGrammar):
        return prepare_shown(model, encoded, spell_calls(model, encoded, sample.calls, sample.context.observation))
    return None


@torch.no_grad()
def _is_greedy_reply(model: LocalModel, step: Prepared | None) -> bool:
    return step is not None and distribution(model, step).argmax(-1).equal(step.chosen_C)


def _writes_on(model: LocalModel, near_misses: Sequence[Sample]) -> list[bool]:
    prefills = PrefixCache()
    prompts = (encode(model, each.context, Settings().prompt_tokens) for each in near_misses)
    replies = (greedy_calls(model, each, prefills)[0] for each in prompts)
    return [each.calls[-1] in calls for each, calls in zip(near_misses, replies, strict=True)]


def _judged_turn_by_turn(practice: Store, group: Group) -> Group:
    """Returns the group as OpenClaw-RL would see it: no outcome, and +1 or -1 for each turn by its next state."""
    turns = [turn.id for episode_id in group.rewards for turn in practice.turns(episode_id)]
    own = {each: 1.0 if each in group.step_rewards else -1.0 for each in turns}
    return Group.model_validate(group, update={"rewards": dict.fromkeys(group.rewards, 0.0), "step_rewards": own})


def _update(model: LocalModel, planner: Planner, practice: Store, groups: Sequence[Group], name: str) -> None:
    settings, method, earlier = Settings(), TERMS[name], list[Group]()
    sizes = settings.prompt_tokens, settings.screenshots
    own = routine_update.RoutinePlanner(
        model, planner.prepare, *sizes, method, planner.anchors, lambda: None, planner.page_anchors
    )
    groups = [_judged_turn_by_turn(practice, each) if name == EVALUATIVE else each for each in groups]
    for number, batch in enumerate([*each] for _, each in groupby(groups, lambda group: group.batch)):
        older = planner.rehearsed(routine_update.REHEARSED, Random(number))
        plan = own.plan(practice, batch, earlier, older, Random(number))
        drills = plan.drills if name in _DRILLED else ()
        plan = replace(plan, drills=drills, interfered=planner._interfered(Random(number)))
        routine_update.train(model, plan, method, Random(number), lambda: None, planner.whiteners)
        earlier += batch


def _compare(setting: Setting, workflow: Workflow, methods: Sequence[str], seed: int, kept: Kept[Examined]) -> None:
    routine = run_until_signalled(setting.show([workflow], seed))[workflow.name]
    model, store = shared_model(), Store(setting.home)
    learn_what_is_new(store)
    no_training = dict.fromkeys(("weight_evaluative", "weight_directive", "weight_shown"), 0.0)
    practise(setting, routine, seed, UPDATES * (FOR_ROUTINES.batch + 1), None, **no_training)
    practice = Store(setting.home / PRACTICE_FOLDER)
    groups = [each for each in practice.groups.waiting(GroupState.STALE) if not each.is_check]
    exam = run_until_signalled(_observe_the_exam(setting, workflow, routine, seed))
    plain = [[_prepare(model, each) for each in task] for task in exam.tasks]
    planner = Planner(model, Settings().prompt_tokens, Method(), lambda: None)
    for method in methods:
        use_newest_adapter(model, store)
        began = time.process_time()
        if method == UNTAUGHT:
            model.use(starter_weights(model))
        elif method == AUGMENTED:
            hybrids = next(e for e in kept.rows if (e.workflow, e.method) == (workflow.name, HYBRID))
            train_on_the_showing(model, store, hybrids.seconds, Random(seed))
        elif method not in (SHOWN, TEACHER):
            _update(model, planner, practice, groups, method)
        row = {"application": setting.name, "workflow": workflow.name, "method": method}
        seconds = round(time.process_time() - began)
        hinted = ([_prepare(model, each, is_hinted=True) for each in task] for task in exam.tasks)
        tasks = [[_is_greedy_reply(model, each) for each in task] for task in (hinted if method == TEACHER else plain)]
        marks = {"tasks": tasks, "near_misses": [] if method == TEACHER else _writes_on(model, exam.near_misses)}
        explored, played = [[*each.rewards.values()] for each in groups], max(each.seconds for each in groups)
        kept.add(Examined(**row, **marks, seconds=seconds, explored=explored, playing_seconds=played))


def measure(seed: int, choices: Choices) -> list[Figure]:
    methods, kept = choices.among(METHODS), Kept(f"online-methods-{seed}", Examined)
    methods = [each for each in METHODS if each in methods or (each == HYBRID and AUGMENTED in methods)]
    wanted = [each for each in WORKFLOWS["development"] if choices.wants(*each)]
    for application, name in wanted:
        done = {each.method for each in kept.rows if (each.application, each.workflow) == (application, name)}
        if left := [each for each in methods if each not in done]:
            with start(application, choices.keep) as setting:
                _compare(setting, setting.workflow(name), left, seed, kept)
    figures = []
    for method in methods:
        rows = [each for each in kept.rows if each.method == method and (each.application, each.workflow) in wanted]
        if tasks := [task for each in rows for task in each.tasks]:
            figures.append(share(f"methods, {method}: tasks with every turn right", [*map(all, tasks)]))
            figures.append(share(f"methods, {method}: turns right", [mark for task in tasks for mark in task]))
        if writes := [mark for each in rows for mark in each.near_misses]:
            figures.append(share(f"methods, {method}: near misses on which it writes", writes))
    played = {each.workflow: each for each in kept.rows if (each.application, each.workflow) in wanted}.values()
    if groups := [group for each in played for group in each.explored]:
        rate = 60 * sum(map(len, groups)) / sum(each.playing_seconds for each in played)
        figures.append(share("methods: groups with a success", [max(each, default=0) > 0 for each in groups]))
        figures.append(Figure("methods: tries played in a minute", round(rate, 1)))
    return figures
