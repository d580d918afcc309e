"""Starts `backseat practice routines` for the dashboard, or when the computer is idle, and relays its questions."""

import asyncio
import contextlib
import os
import sys
import time
from collections import deque
from collections.abc import Sequence

import psutil
from fastapi import APIRouter, HTTPException

from backseat_backend.chores import is_on_battery
from backseat_backend.dashboard.practice import RECENT_CHECKS, checks_by_routine, checks_of
from backseat_backend.routines.requests import usable_routine
from backseat_shared.protocol import api
from backseat_shared.routines.approval import in_words
from backseat_shared.settings import Settings, choose, with_choices
from backseat_shared.store import consent
from backseat_shared.store.routines import sites_of
from backseat_shared.store.store import Store

LOG_LINES, LINE_BYTES = 6, 1 << 22
STOPPING_SECONDS = 30
LOOK_SECONDS, IDLE_SECONDS, REST_SECONDS = 15, 600, 6 * 3600
IDLE_PERCENT = 15
"""The computer counts as idle while its processor is less busy than this, and the agent has no task."""
IDLE_MINUTES = 60
_NOT_PASSED_ON = ("endpoint", "provider", "vllm", "temperature")


class _Run:
    def __init__(self, process: asyncio.subprocess.Process, routine_ids: Sequence[str], is_attended: bool) -> None:
        self.process, self.routine_ids, self.is_attended = process, routine_ids, is_attended
        self.question: api.PracticeQuestion | None = None
        self.question_id, self.log = 0, deque[str](maxlen=LOG_LINES)
        self.ended = asyncio.gather(self._read_questions(), self._read_log(), process.wait())

    async def _read_questions(self) -> None:
        assert self.process.stdout is not None
        async for line in self.process.stdout:
            if line.startswith(b"{"):
                self.question, self.question_id = (
                    api.PracticeQuestion.model_validate_json(line),
                    time.monotonic_ns() // 10**6,
                )
                if not self.is_attended:
                    self.answer("")
        self.question = None

    async def _read_log(self) -> None:
        assert self.process.stderr is not None
        async for line in self.process.stderr:
            self.log.append(line.decode(errors="replace").strip())

    def answer(self, choice: str) -> None:
        """An empty answer says that nobody is there."""
        assert self.process.stdin is not None
        self.question = None
        self.process.stdin.write(f"{choice}\n".encode())

    async def stop(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()
        if not (await asyncio.wait([self.ended], timeout=STOPPING_SECONDS))[0]:
            with contextlib.suppress(ProcessLookupError):
                self.process.kill()
        self.log.append("Stopped.")


class PracticeRuns:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._last: _Run | None = None
        self._starting = asyncio.Lock()

    @property
    def _running(self) -> _Run | None:
        return self._last if self._last and self._last.process.returncode is None else None

    async def start(self, routine_ids: Sequence[str], is_attended: bool = True) -> None:
        settings = with_choices(self._settings)
        own = {**dict(settings), "model": settings.local_model, "home": self._store.home}
        variables = {f"BACKSEAT_{name.upper()}": "" if value is None else str(value) for name, value in own.items()}
        variables |= {f"BACKSEAT_{each.upper()}": "" for each in _NOT_PASSED_ON}
        command = ["-P", "-m", "backseat_backend.cli", "practice", f"routines:{','.join(routine_ids)}", "--ask-in-json"]
        command += (
            [] if is_attended else ["--wordings", "0", "--minutes", str(min(20 * len(routine_ids), IDLE_MINUTES))]
        )
        pipe = asyncio.subprocess.PIPE
        async with self._starting:
            if self._running:
                raise HTTPException(409, "A practice is running already. Stop it, or wait for it to end.")
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=os.environ | variables,
                limit=LINE_BYTES,
            )
            self._last = _Run(process, routine_ids, is_attended)

    async def stop(self) -> None:
        if run := self._running:
            await run.stop()

    def _worth_practising(self) -> list[str]:
        """Returns the approved routines that the model has not got right in all of its last checks."""
        approvals = ((each, consent.approval_of(self._store, each)) for each in self._store.routines.usable())
        checks = checks_by_routine(self._store, [each for each, own in approvals if own.is_ready and not own.note])
        return [name for name, own in checks.items() if own[-RECENT_CHECKS:] != [True] * RECENT_CHECKS]

    async def practise_when_idle(self) -> None:
        """Runs until it is cancelled. Such a practice asks nothing, and stops for the battery or for a task."""
        idle_since, rested_at = time.monotonic(), 0.0
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            is_wanted = with_choices(self._settings).practise_when_idle
            may_run, now = is_wanted and not is_on_battery() and not self._store.activity.is_busy(), time.monotonic()
            if (run := self._running) and not run.is_attended and not may_run:
                await run.stop()
                rested_at = 0.0
            if run or not may_run or psutil.cpu_percent() > IDLE_PERCENT:
                idle_since = now
            is_due = now - idle_since >= IDLE_SECONDS and now >= rested_at
            if is_due and (routine_ids := await asyncio.to_thread(self._worth_practising)):
                rested_at = now + REST_SECONDS
                with contextlib.suppress(HTTPException):  # the user has just started one
                    await self.start(routine_ids, is_attended=False)

    def _state_of(self, routine_id: str) -> api.PracticeState:
        store, routine = self._store, self._store.routines.get(routine_id)
        approval, own = consent.approval_of(store, routine), self._last
        own = own if own and routine_id in own.routine_ids else None
        return api.PracticeState(
            sites=sorted(sites_of(routine.body) & consent.opted_in(store)),
            reads=[*map(in_words, approval.reads)],
            note=approval.note,
            checks=checks_of(store, routine),
            is_running=own is not None and own is self._running,
            is_busy=own is None and self._running is not None,
            question=own.question if own else None,
            question_id=own.question_id if own else 0,
            log=[*own.log] if own else [],
            when_idle=with_choices(self._settings).practise_when_idle,
        )

    def _withdraw(self, routine_id: str) -> api.Notice:
        sites = sorted(sites_of(self._store.routines.get(routine_id).body))
        with self._store.lock():
            consent.opt_out(self._store, sites)
        return api.Notice(text=f"Deleted the sign-in and the approvals for {', '.join(sites)}.")

    def routes(self) -> APIRouter:
        router = APIRouter()

        @router.get("/routines/{routine_id}/practice")
        def get_practice(routine_id: str) -> api.PracticeState:
            return self._state_of(routine_id)

        @router.post("/routines/{routine_id}/practice")
        async def start(routine_id: str) -> None:
            await self.start([(await asyncio.to_thread(usable_routine, self._store, routine_id)).id])

        @router.post("/routines/{routine_id}/practice/withdraw")
        async def withdraw(routine_id: str) -> api.Notice:
            notice = await asyncio.to_thread(self._withdraw, routine_id)
            if (run := self._running) and routine_id in run.routine_ids:
                await run.stop()
            return notice

        @router.post("/practice/answer")
        async def answer(given: api.PracticeAnswer) -> None:
            run = self._running
            if not run or not run.question or run.question_id != given.question_id:
                raise HTTPException(409, "That question is no longer open.")
            if given.choice not in run.question.choices:
                raise HTTPException(422, f"The answer must be one of: {', '.join(run.question.choices)}.")
            run.answer(given.choice)

        @router.post("/practice/stop")
        async def stop() -> None:
            await self.stop()

        @router.post("/practice/idle")
        def set_idle(wish: api.IdlePractice) -> None:
            if "practise_when_idle" in self._settings.model_fields_set:
                raise HTTPException(409, "This is set by BACKSEAT_PRACTISE_WHEN_IDLE.")
            choose(self._settings, practise_when_idle=wish.on or None)

        return router
