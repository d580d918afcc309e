"""How often practice may act on a live site, over all its browsers."""

import asyncio
import time
from collections.abc import Callable

CALLS_PER_MINUTE = 20.0
BACK_OFF_SECONDS = 120
"""The pause after a site has answered that there are too many requests."""


class RateLimiter:
    def __init__(self, calls_per_minute: float = CALLS_PER_MINUTE, clock: Callable[[], float] = time.monotonic) -> None:
        self._gap, self._clock = 60 / calls_per_minute, clock
        self._free_at: dict[str, float] = {}

    def book(self, site: str, calls: int = 1) -> float:
        """Reserves so many calls on the site, and returns the seconds to wait before making them."""
        now = self._clock()
        start = max(now, self._free_at.get(site, now))
        self._free_at[site] = start + calls * self._gap
        return start - now

    async def wait(self, site: str | None, calls: int = 1) -> None:
        if site and calls:
            await asyncio.sleep(self.book(site, calls))

    def back_off(self, site: str | None) -> None:
        if site:
            self._free_at[site] = max(self._free_at.get(site, 0), self._clock() + BACK_OFF_SECONDS)
