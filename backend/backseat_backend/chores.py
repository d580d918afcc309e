"""The backend's background work."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import TypeVar

import psutil

from backseat_shared.errors import StoreError
from backseat_shared.store.activity import Activity

log = logging.getLogger(__name__)

RETRY_SECONDS, COLLECT_SECONDS = 2.0, 300
_NEVER = 2**30
Result = TypeVar("Result")


async def keep_doing(chore: Callable[[], Awaitable[None]], consequence: str) -> None:
    """Runs a chore until it is cancelled. After a fault of the store it says the consequence once, and begins again."""
    said = None
    while True:
        try:
            return await chore()
        except StoreError as error:
            if str(error) != said:
                log.warning("%s %s", consequence, said := str(error))
        except Exception:
            log.exception("%s The cause is a bug.", consequence)
            raise
        await asyncio.sleep(RETRY_SECONDS)


async def collect_garbage_when_idle(activity: Activity) -> None:
    """Keeps full collections out of the agent's turns, until it is cancelled.

    One stops every thread, for up to a second while a site's lessons are in memory, and Stop would wait for it.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, _NEVER)
    try:
        while True:
            await asyncio.sleep(COLLECT_SECONDS)
            while activity.is_busy():
                await asyncio.sleep(RETRY_SECONDS)
            gc.collect()
    finally:
        gc.set_threshold(young, middle, old)


def is_on_battery() -> bool:
    battery = psutil.sensors_battery() if hasattr(psutil, "sensors_battery") else None
    return battery is not None and battery.power_plugged is False  # None where it cannot be told


async def together(work: Sequence[Coroutine[None, None, Result]]) -> list[Result]:
    """Runs the coroutines at once. If one fails, or this is cancelled, the others have ended before it does."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.wait(tasks)
