"""Waits for the store's lock without holding up the event loop, which must stay free to hear Stop.

Forgetting and pruning keep that lock for as long as the database takes to rewrite.
"""

import asyncio

from filelock import Timeout

from backseat_shared.store.store import Store

POLL_SECONDS = 0.02


def is_locked(store: Store) -> bool:
    try:
        with store.lock().acquire(blocking=False):
            return False
    except Timeout:
        return True


async def until_unlocked(store: Store) -> None:
    while is_locked(store):
        await asyncio.sleep(POLL_SECONDS)
