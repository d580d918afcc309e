"""`backseat practice routines`: gets the user's routines ready, practises them behind the fence, and reports."""

import asyncio
import contextlib
import gc
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from backseat_backend.cli.console import printable, say
from backseat_backend.cli.evaluate import INTERRUPTED
from backseat_backend.cli.practice import Options, collecting_threads, make_sampler, open_workers, practice_lock
from backseat_backend.cli.wiring import a_trainer, load_model, run_until_signalled
from backseat_backend.dashboard.practice import RECENT_CHECKS, checks_of
from backseat_backend.matching.models import load_matcher
from backseat_backend.practice.routines.collect import Practised, RoutinePractice
from backseat_backend.practice.routines.preparing import Preparation, note_problem
from backseat_backend.practice.routines.questions import Ask
from backseat_backend.practice.routines.reference import Referrer
from backseat_backend.practice.routines.signing_in import WHAT_IT_DOES, read_sign_in
from backseat_backend.practice.routines.wordings import WRITER_GB, WRITER_MODEL, write_wordings
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollout, Rollouts
from backseat_backend.rollout.worker import LocalWorker
from backseat_backend.routines.listing import routine_named
from backseat_backend.routines.making import catch_up
from backseat_backend.routines.requests import usable_routine
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store import consent
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Group

MINUTES_FOR_EACH = 20


@dataclass(frozen=True)
class RoutineOptions:
    sign_in_file: Path | None = None
    sends_sign_in: bool = False
    """Whether the recorded pages, and what their scripts can read of the sign-in, may go to Ray's nodes."""
    wordings: int = 32
    """How many paraphrases are sampled for each routine."""


def _choose(store: Store, sources: Sequence[str]) -> list[Current]:
    catch_up(store)
    names = [name.strip() for each in sources for name in each.partition(":")[2].split(",") if name.strip()]
    ids = dict.fromkeys(routine_named(store, each).id for each in names)
    if chosen := [usable_routine(store, each) for each in ids] or store.routines.usable():
        return chosen
    raise BackseatError("There is no routine to practise. Teach a task in the side panel first.")


def _opt_in_by_file(store: Store, routines: Sequence[Current], path: Path) -> None:
    sign_in, sites = read_sign_in(path), sorted({site for each in routines for site in sites_of(each.body)})
    if not (covered := [each for each in sites if sign_in.of(each).cookies or sign_in.of(each).origins]):
        raise BackseatError(f"{path} has no cookie and no storage for {', '.join(sites)}.")
    for site in covered:
        consent.opt_in(store, site, sign_in)
    say(f"Practice is now allowed on {', '.join(covered)}. {' '.join(WHAT_IT_DOES)}")


def _name_of(routine: Current) -> str:
    return f"“{' '.join(printable(routine.name).split())}”"


def _say_left_out(routine: Current, problem: str) -> None:
    say(f"{_name_of(routine)} is not practised. {problem}", "yellow")


@contextlib.asynccontextmanager
async def _referring(settings: Settings, store: Store, options: Options) -> AsyncIterator[Referrer]:
    limiter = RateLimiter(options.calls_per_minute)
    async with pool_of([LocalWorker(settings.chromium)], limiter) as pool:
        yield Referrer(store, pool, limiter, options.limits)


async def prepare_routines(
    settings: Settings, store: Store, routines: Sequence[Current], options: Options, ask: Ask
) -> list[Practised]:
    async with _referring(settings, store, options) as referrer:
        preparation, ready = Preparation(referrer, ask, settings.chromium, _say_left_out), []
        for routine in routines:
            say(f"Trying {_name_of(routine)} behind the fence.")
            ready.append(await preparation.prepare(routine, Random(f"{options.recipe.seed}/{routine.body.sentence}")))
        return [*filter(None, ready)]


def _write_wordings(store: Store, routines: Sequence[Practised], count: int) -> None:
    if not count or not (routines := [each for each in routines if each.approval.paraphrases is None]):
        return
    say(f"Writing other wordings with {WRITER_MODEL}. The first time downloads {WRITER_GB} GB.")
    from backseat_backend.practice.routines.writer import load_writer

    try:
        write = load_writer()
    except BackseatError as error:
        say(f"Only the wordings that you have confirmed are practised. {error}", "yellow")
        return
    for own in routines:
        paraphrases, near_misses = write_wordings(own.routine.body, write, load_matcher(), count)
        own.approval.paraphrases, own.approval.near_misses = paraphrases, near_misses
        consent.save_approval(store, own.routine, own.approval)
        say(f"{_name_of(own.routine)}: paraphrases {len(paraphrases)}, near misses {len(near_misses)}.")


def _say_group(group: Group, rollouts: Sequence[Rollout]) -> None:
    for task in [each.task for each in rollouts[:1]]:
        kind = "check" if group.is_check else task.group
        verdicts = Counter(each.detail if each.episode else f"not counted ({each.detail[:200]})" for each in rollouts)
        said = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        say(f"  {group.number + 1}. {' '.join(task.sentence[:70].split())}{f' ({kind})' if kind else ''}: {said}")


def _print_totals(store: Store, routines: Sequence[Current], as_json: bool) -> None:
    rows = [(each, checks_of(store, each), consent.approval_of(store, each).note) for each in routines]
    if as_json:
        print(json.dumps([{"id": e.id, "name": e.name, "checks": checks, "note": note} for e, checks, note in rows]))
        return
    for routine, checks, _ in rows:
        if recent := checks[-RECENT_CHECKS:]:
            print(f"{_name_of(routine)}: the model alone got {sum(recent)} of the last {len(recent)} checks right.")


def practise_prepared(settings: Settings, store: Store, routines: list[Practised], options: Options) -> int:
    """Practises with a trainer beside it, and returns the exit code."""
    import torch

    model, threads, dropped = load_model(settings), collecting_threads(), list[Current]()
    torch.set_num_threads(threads)
    recipe = replace(options.recipe, seconds=options.recipe.seconds or MINUTES_FOR_EACH * 60 * len(routines))

    def on_dropped(routine: Current, error: BackseatError) -> None:
        dropped.append(routine)
        note_problem(store, routine, str(error))
        _say_left_out(routine, str(error))

    async def work(check_trainer: Callable[[], None]) -> int:
        async with pool_of(workers, RateLimiter()) as pool, _referring(settings, store, options) as referrer:
            own_store, sampler = Store(store.home / PRACTICE_FOLDER), make_sampler(model, store, settings)
            rollouts = Rollouts(pool, Scoring(store, None), own_store, options.limits, model.name)
            subjects = [each.subject for each in routines]
            run = RoutinePractice(
                subjects,
                rollouts,
                sampler,
                model.revision,
                recipe,
                _say_group,
                check_trainer,
                routines=routines,
                referrer=referrer,
                temperature=settings.temperature,
                on_dropped=on_dropped,
            )
            try:
                await run.run()
            except asyncio.CancelledError:  # Ctrl-C
                say("What was learned so far is kept.", "bold")
                return INTERRUPTED
        return int(len(dropped) == len(routines))

    say(f"Practising for {(recipe.seconds or 0) / 60:g} minutes. The model tries on recordings, and never on the site.")
    with open_workers(settings, options) as workers, a_trainer(settings, threads) as check_trainer:
        return run_until_signalled(work(check_trainer))


def _refuse_what_cannot_be(settings: Settings, options: Options, own: RoutineOptions) -> None:
    if settings.endpoint:
        raise BackseatError("Practice trains the local model. Unset BACKSEAT_ENDPOINT.")
    if settings.vllm or options.limits.writable or options.checker:
        raise BackseatError("Routines are practised without --vllm, --allow-writes and --checker.")
    if options.ray and not own.sends_sign_in:
        problem = "Ray's nodes would be sent your signed-in pages, and what their scripts can read of the sign-in."
        raise BackseatError(f"{problem} Add --send-sign-in to allow that.")


def practise_routines(settings: Settings, options: Options, own: RoutineOptions, ask: Ask) -> int:
    """Returns the exit code, which is 1 if no routine could be practised."""
    _refuse_what_cannot_be(settings, options, own)
    store = Store(settings.home)
    routines = _choose(store, options.sources)
    with practice_lock(store):
        if own.sign_in_file:
            _opt_in_by_file(store, routines, own.sign_in_file)
        ready = run_until_signalled(prepare_routines(settings, store, routines, options, ask))
        _write_wordings(store, ready, own.wordings)
        gc.collect()  # the writer's weights
        code = practise_prepared(settings, store, ready, options) if ready else 1
    _print_totals(store, routines, options.as_json)
    return code
