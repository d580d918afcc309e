"""Ends an episode: works out how it ended, stores that, and tells the user, whatever the disk does."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import dataclass, replace

from backseat_backend.agent.browser import DISCONNECTED
from backseat_backend.agent.dialogue import Dialogue
from backseat_backend.episode.job import Failed, FailureCause, Stopped
from backseat_backend.episode.transcript import Transcript
from backseat_backend.policy.routine import RoutinePolicy
from backseat_backend.routines import making
from backseat_shared.errors import BackseatError, StoreError
from backseat_shared.protocol.messages import Control, Phase
from backseat_shared.tables import EpisodeStatus

log = logging.getLogger(__name__)

FINAL_PHASES: dict[EpisodeStatus, Phase] = {
    EpisodeStatus.DONE: "done",
    EpisodeStatus.FAILED: "failed",
    EpisodeStatus.STOPPED: "stopped",
}
GAVE_UP: tuple[FailureCause, ...] = ("gave up", "turns", "loop")
"""The failures after which the user is invited to demonstrate the task."""
STOP_PATIENCE_SECONDS = 0.05
"""How long a stop may take to be stored before the user is told of it anyway."""


@dataclass(frozen=True)
class Ending:
    status: EpisodeStatus
    answer: str | None = None
    note: str | None = None
    """Why it failed, or how it was stopped."""
    cause: FailureCause | None = None
    is_checked: bool = False
    report: str = ""
    """What a routine did, or what became of a recording."""
    stop: Control | None = None
    """The user's stop event, which took effect before it was stored."""


async def ending_of(work: Awaitable[Ending]) -> Ending:
    try:
        return await work
    except (Stopped, asyncio.CancelledError) as stop:
        return Ending(EpisodeStatus.STOPPED, note=str(stop) or None)
    except BackseatError as error:
        cause = error.cause if isinstance(error, Failed) else "policy"
        return Ending(EpisodeStatus.FAILED, note=str(error), cause=cause)
    except Exception as error:
        log.exception("The task hit a bug.")  # and must still end, or the tab would stay attached
        return Ending(EpisodeStatus.FAILED, note=f"Internal error: {error!r}")


def _store_ending(ending: Ending, transcript: Transcript, dialogue: Dialogue, routine: RoutinePolicy | None) -> Ending:
    if (late_stop := dialogue.salvage()) and ending.cause == "browser":
        ending = Ending(EpisodeStatus.STOPPED, note=late_stop.reason or None)
    if ending.stop:
        transcript.receive(ending.stop)
    transcript.cause = ending.cause
    is_done = ending.status == EpisodeStatus.DONE
    report = routine.close(is_checked=ending.is_checked) if routine else ""
    if ending.is_checked:
        ending = replace(ending, report=report)
    elif report and not is_done and ending.note != DISCONNECTED:  # by that very note, a task is taken up again
        ending = replace(ending, note=f"{ending.note or ''} {report}".strip())
    transcript.end(ending.status, ending.answer, ending.note, checked=ending.is_checked)
    if is_done and transcript.episode.taught:
        made = "" if transcript.is_private else making.derive(transcript.store, transcript.episode.id, explain=True)
        ending = replace(ending, report=made or making.SWITCHED_OFF)
    dialogue.capture_lessons()
    transcript.store.activity.mark(transcript.episode.id, False)
    return ending


async def conclude(ending: Ending, transcript: Transcript, dialogue: Dialogue, routine: RoutinePolicy | None) -> None:
    is_stopped = ending.status == EpisodeStatus.STOPPED
    storing = asyncio.create_task(asyncio.to_thread(_store_ending, ending, transcript, dialogue, routine))
    if is_stopped and not (await asyncio.wait([storing], timeout=STOP_PATIENCE_SECONDS))[0]:
        await dialogue.tell("stopped", note=ending.note or "")
    try:
        ending = await storing
    except StoreError as error:  # the user must still be told, and the tab let go
        transcript.is_private = True
        ending = Ending(EpisodeStatus.STOPPED if is_stopped else EpisodeStatus.FAILED, note=str(error))
    gave_up = ending.status == EpisodeStatus.FAILED and ending.cause in GAVE_UP
    dialogue.status = dialogue.status.model_copy(update={"checked": ending.is_checked, "gave_up": gave_up})
    await dialogue.tell(FINAL_PHASES[ending.status], note=ending.answer or ending.note or ending.report)
