"""Background work that must outlive a fault of the data folder."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from backseat_shared.errors import StoreError

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0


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
