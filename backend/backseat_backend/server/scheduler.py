"""Runs routines at their times, and offers a run that was missed. A time is claimed in the store before it is run."""

import asyncio
from datetime import datetime, timedelta

from fastapi import APIRouter, HTTPException

from backseat_backend.routines.requests import sentence_of, usable_routine
from backseat_backend.routines.rows import lone_row
from backseat_backend.server.routine_runs import RoutineRuns, RunReport, RunRequest
from backseat_shared.errors import BackseatError
from backseat_shared.protocol import api
from backseat_shared.protocol.messages import Notify
from backseat_shared.store.routines import Current
from backseat_shared.store.schedules import last_due, next_due
from backseat_shared.store.store import Store
from backseat_shared.tables import Schedule, now

TICK_SECONDS = 5
ASLEEP = timedelta(minutes=1)
"""A gap this long between two ticks means that the computer slept."""
PATIENCE = timedelta(minutes=10)
"""So long a run waits for its browser to be there and free. Then it counts as missed."""
MAX_SCHEDULES = 100


def _task_of(schedule: Schedule, routine: Current) -> str:
    return sentence_of(routine.body, schedule.given)


class Scheduler:
    def __init__(self, store: Store, runs: RoutineRuns) -> None:
        self._store, self._runs = store, runs
        self._awake_since = self._ticked_at = now()
        self._running: dict[str, asyncio.Task[None]] = {}
        """By profile."""

    async def keep_time(self) -> None:
        while True:
            await self._tick(now())
            await asyncio.sleep(TICK_SECONDS)

    async def _tick(self, moment: datetime) -> None:
        if moment - self._ticked_at > ASLEEP:
            self._awake_since = moment
        self._ticked_at, schedules = moment, self._store.schedules
        for schedule in await asyncio.to_thread(schedules.all):
            if (due := last_due(schedule, moment)) > schedule.settled_at:
                is_missed = due < self._awake_since or moment - due > PATIENCE
                claim = {"settled_at": due, "is_missed": is_missed, "is_announced": False, "refusal": ""}
                is_time = is_missed or self._is_free(schedule.profile)
                if is_time and await asyncio.to_thread(schedules.change, schedule, **claim) and not is_missed:
                    self._start(schedule)
            if schedule.is_missed and not schedule.is_announced:
                await self._announce(schedule)

    def _is_free(self, profile: str) -> bool:
        earlier = self._running.get(profile)
        return (earlier is None or earlier.done()) and self._runs.is_free(profile)

    async def _notify(self, schedule: Schedule, title: str, more: str) -> None:
        browser, routines = self._runs.browser_of(schedule.profile), self._store.routines
        for routine in routines.all(routine_id=schedule.routine_id):
            if browser and "notify" in browser.features:
                await browser.send(Notify(title=title, text=f"{_task_of(schedule, routine)}\n{more}"))

    async def _announce(self, schedule: Schedule) -> None:
        if self._runs.browser_of(schedule.profile) is None:
            return
        if await asyncio.to_thread(self._store.schedules.change, schedule, is_announced=True):
            await self._notify(schedule, "A scheduled run was missed", "Open Backseat to run it now, or to skip it.")

    def _start(self, schedule: Schedule) -> None:
        # By the day, so that a clock that is put back, or a new time zone, cannot bring the same run round again.
        key = f"{schedule.id}/{schedule.settled_at.astimezone():%Y-%m-%d}"
        request = RunRequest(
            routine_id=schedule.routine_id, values=schedule.given, key=key, profile=schedule.profile, origin="schedule"
        )
        self._running[schedule.profile] = asyncio.create_task(self._follow(schedule, request))

    async def _follow(self, schedule: Schedule, request: RunRequest) -> None:
        """Tells of a run that did not begin. The extension tells how one that did begin has ended."""
        report: RunReport = await self._runs.run(request)
        if report.refusal:
            await self._notify(schedule, "A scheduled run did not start", report.refusal)
            await asyncio.to_thread(self._store.schedules.change, schedule, refusal=report.refusal)

    def _rows(self) -> list[api.ScheduleRow]:
        return [
            api.ScheduleRow(
                **each.model_dump(include={"id", "routine_id", "profile", "days", "time", "refusal"}),
                task=_task_of(each, routine),
                next_at=next_due(each, now()),
                missed_at=each.settled_at if each.is_missed else None,
            )
            for each in self._store.schedules.all()
            for routine in self._store.routines.all(routine_id=each.routine_id)
        ]

    def _add(self, wish: api.Scheduling) -> api.Notice:
        store = self._store
        with store.lock():
            routine, others = usable_routine(store, wish.routine_id), store.schedules.all()
            own = wish.model_dump(include={"routine_id", "profile", "time"})
            schedule = Schedule(**own, given=lone_row(routine.body, wish.values).values, days=sorted({*wish.days}))
            same = {*own, "given"}
            twins = (each for each in others if each.model_dump(include=same) == schedule.model_dump(include=same))
            if any({*each.days} & {*schedule.days} for each in twins):
                raise BackseatError("It is scheduled for that time already, with the same values.")
            if len(others) >= MAX_SCHEDULES:
                raise BackseatError(f"There can be {MAX_SCHEDULES} schedules. Remove one first.")
            store.save(schedule)
        asks = "" if routine.is_granted else " Unless it may run without asking, it will wait for you at its steps."
        return api.Notice(text=f"Scheduled.{asks}")

    async def _answer(self, schedule_id: str, answer: api.MissedAnswer) -> None:
        offered = (each for each in self._store.schedules.all() if each.id == schedule_id and each.is_missed)
        schedule = next((each for each in offered if each.settled_at == answer.missed_at), None)
        if schedule and answer.run and not self._is_free(schedule.profile):
            raise BackseatError("Its browser is busy or closed. Finish the task there, then try again.")
        if schedule is None or not await asyncio.to_thread(self._store.schedules.change, schedule, is_missed=False):
            raise HTTPException(409, "That run is no longer on offer.")
        if answer.run:
            self._start(schedule)

    def routes(self) -> APIRouter:
        router = APIRouter(prefix="/schedules")
        router.get("")(self._rows)
        router.post("")(self._add)
        router.post("/{schedule_id}/missed")(self._answer)
        router.post("/{schedule_id}/delete")(self._store.schedules.delete)
        return router
