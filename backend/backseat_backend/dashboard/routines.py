"""Routines as the panel and the dashboard show them."""

from backseat_backend.dashboard.practice import RECENT_CHECKS, checks_by_routine
from backseat_backend.routines.describing import describe_step
from backseat_backend.routines.requests import blank_of
from backseat_shared.protocol import api
from backseat_shared.routines.edit import constant_of
from backseat_shared.routines.templates import readable
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store
from backseat_shared.tables import RoutineRun

NEWEST_RUNS = 50
SWITCHED_OFF = "It is switched off: it visits a site that is blocked, or has storing or learning off."
ALL_OFF = "Routines are switched off, by BACKSEAT_ROUTINES=0."


def routine_rows(store: Store, routines: list[Current], enabled: bool = True) -> list[api.RoutineRow]:
    usable = {each.id for each in store.routines.usable()} if enabled else set()
    why_not, checks = SWITCHED_OFF if enabled else ALL_OFF, checks_by_routine(store, routines)
    return [
        api.RoutineRow(
            id=routine.id,
            name=routine.name,
            sentence=readable(routine.body.sentence),
            site=routine.row.site,
            created_at=routine.row.created_at,
            version=routine.version.number,
            parameters=[blank_of(each, each.example) for each in routine.body.parameters],
            writes=routine.body.writes,
            granted=routine.is_granted,
            disabled="" if routine.id in usable else why_not,
            checks=checks[routine.id][-RECENT_CHECKS:],
        )
        for routine in routines
    ]


def _run_row(store: Store, run: RoutineRun) -> api.RunRow:
    episode = store.episode(run.episode_id) if run.episode_id else None
    return api.RunRow(
        id=run.id,
        started_at=run.started_at,
        version=run.version,
        state=(run.state if episode and episode.ended_at is None else run.ending).value,
        sent=run.sent,
        episode_id=episode.id if episode else None,
        task=episode.task if episode else None,
    )


def routine_detail(store: Store, routine: Current, enabled: bool = True) -> api.RoutineDetail:
    body, versions = routine.body, store.routines.versions(routine.id)
    steps = [api.StepRow(text=describe_step(s), constant=constant_of(s), writes=s.writes) for s in body.steps]
    return api.RoutineDetail(
        **dict(routine_rows(store, [routine], enabled)[0]),
        start=readable(body.start),
        steps=steps,
        answers=body.answer is not None,
        wordings=[
            api.WordingRow(id=each.id, text=readable(each.template), fits=each.template in routine.templates)
            for each in routine.wordings
        ],
        versions=[api.VersionRow(**each.model_dump(include={*api.VersionRow.model_fields})) for each in versions[::-1]],
        can_undo=routine.version.parent_id is not None,
        runs=[_run_row(store, each) for each in store.routines.runs(routine.id, limit=NEWEST_RUNS)],
    )
