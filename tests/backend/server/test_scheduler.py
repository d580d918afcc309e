import asyncio
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx2
import pytest
from fastapi import HTTPException
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.server.app import serving
from backseat_backend.server.routine_runs import RunReport
from backseat_backend.server.scheduler import Scheduler
from backseat_shared.protocol.api import MissedAnswer
from backseat_shared.store.schedules import last_due, next_due
from backseat_shared.tables import Schedule, now
from sample_routines import guest_routine
from support import ScriptedPolicy, files_holding

VALUES = {"guest": "Bo Quince", "town": "York"}


class Runs:
    """Stands in for the browser's side, and notes what it is asked."""

    def __init__(self):
        self.started, self.told, self.free, self.refusal = [], [], True, None

    def is_free(self, profile):
        return self.free

    def browser_of(self, profile):
        async def send(message):
            self.told.append(message.title)

        return SimpleNamespace(features=["notify"], send=send)

    async def run(self, request):
        self.started.append(request.key)
        return RunReport(id="run", refusal=self.refusal)


@pytest.fixture
def daily(store):
    routine = store.routines.create(guest_routine())
    store.save(schedule := Schedule(routine_id=routine.id, profile="p", given=VALUES, days=[*range(7)], time="09:00"))
    return schedule


def awake_since(moment, store, runs):
    scheduler = Scheduler(store, runs)
    scheduler._awake_since = scheduler._ticked_at = moment
    return scheduler


async def live_through(scheduler, start, minutes):
    for minute in range(minutes + 1):
        await scheduler._tick(start + timedelta(minutes=minute))
        await asyncio.sleep(0.01)


async def test_a_time_is_run_once_across_ticks_restarts_and_a_clock_that_is_put_back(store, daily):
    runs, before = Runs(), next_due(daily, now()) - timedelta(minutes=1)
    for _ in range(2):
        await live_through(awake_since(before, store, runs), before, 3)
    assert len(runs.started) == 1 and runs.told == []


async def test_runs_missed_while_backseat_was_off_make_one_offer_that_is_taken_once(store, daily):
    runs, later = Runs(), next_due(daily, now()) + timedelta(days=3, seconds=5)
    for _ in range(2):
        await live_through(scheduler := awake_since(later, store, runs), later, 1)
    assert (runs.started, runs.told) == ([], ["A scheduled run was missed"])
    (row,) = scheduler._rows()
    with pytest.raises(HTTPException):
        await scheduler._answer(daily.id, MissedAnswer(missed_at=row.missed_at - timedelta(days=1), run=True))
    answer = MissedAnswer(missed_at=row.missed_at, run=True)
    await asyncio.gather(*(scheduler._answer(daily.id, answer) for _ in range(3)), return_exceptions=True)
    await live_through(awake_since(later, store, runs), later, 1)
    assert len(runs.started) == 1 and scheduler._rows()[0].missed_at is None


@pytest.mark.parametrize(("busy_minutes", "started", "told"), [(5, 1, "did not start"), (12, 0, "was missed")])
async def test_a_run_waits_a_while_for_a_busy_browser_and_a_refusal_is_told(store, daily, busy_minutes, started, told):
    runs, due = Runs(), next_due(daily, now())
    runs.free, runs.refusal, scheduler = False, "The site is blocked.", awake_since(due, store, runs)
    await live_through(scheduler, due, busy_minutes)
    runs.free = True
    await live_through(scheduler, due + timedelta(minutes=busy_minutes), 2)
    assert (len(runs.started), runs.told) == (started, [f"A scheduled run {told}"])


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The time zone cannot be set.")
def test_each_chosen_day_has_one_time_also_when_the_clocks_change(monkeypatch):
    @given(st.sets(st.integers(0, 6), min_size=1), st.sampled_from(["00:00", "02:30", "23:59"]), st.integers(0, 9000))
    def check(days, hour, hours):
        schedule = Schedule(routine_id="r", profile="p", given={}, days=[*days], time=hour)
        moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=hours)
        last, following = last_due(schedule, moment), next_due(schedule, moment)
        assert last <= moment < following and next_due(schedule, last) == following
        assert {last.astimezone().weekday(), following.astimezone().weekday()} <= days
        assert last.astimezone().date() < following.astimezone().date()

    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        try:
            check()
        finally:
            patch.undo()
            time.tzset()


async def test_a_bad_schedule_is_refused_and_a_good_one_is_forgotten_with_its_site(store):
    wish = {"routine_id": store.routines.create(guest_routine()).id, "profile": "p", "days": [0], "time": "09:00"}
    async with serving(store, ScriptedPolicy()) as server:
        address, headers = f"http://127.0.0.1:{server.port}/api", {"Authorization": f"Bearer {server.token}"}
        async with httpx2.AsyncClient(base_url=address, headers=headers, trust_env=False) as client:
            for change, cause in [
                ({"time": "24:00"}, "time"),
                ({"days": []}, "days"),
                ({"days": [7]}, "days"),
                ({"values": {"guest": "Bo"}}, "The value for town is missing"),
                ({"routine_id": "gone"}, "no longer stored"),
                ({}, "Scheduled"),
                ({"days": [0, 1]}, "already"),
            ]:
                assert cause in (await client.post("/schedules", json=wish | {"values": VALUES} | change)).text
            assert [each["task"] for each in (await client.get("/schedules")).json()] == ["Add Bo Quince of York"]
    forget(store, Scope(sites=["127.0.0.1:8000"]))
    assert store.schedules.all() == [] and files_holding(store.home, "Quince") == []
