"""Each browser's slot, which holds its task. It outlasts the socket, since Chrome may stop an extension's worker."""

import asyncio
import contextlib
import time

from backseat_backend.agent.browser import Browser, Send
from backseat_backend.agent.loop import AgentLoop
from backseat_shared.errors import StoreError
from backseat_shared.protocol.messages import Forgot, Hello
from backseat_shared.store.store import Store

# A stopped worker is woken by the task's page within seconds, and by its alarm within 30.
REJOIN_SECONDS = 45
WATCH_SECONDS, ASLEEP_SECONDS = 1, 60


class BrowserSlot:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self.loop: AgentLoop | None = None
        self.shown: str | None = None
        """An ended task that the browser remembers from before it had this slot."""
        self._rejoin_timer: asyncio.TimerHandle | None = None

    @property
    def running(self) -> AgentLoop | None:
        return self.loop if self.loop and not self.loop.finished.done() else None

    def dropped(self) -> None:
        self.browser.dropped()
        self._rejoin_timer = asyncio.get_running_loop().call_later(REJOIN_SECONDS, self.close)

    def rejoined(self, send: Send) -> None:
        if self._rejoin_timer:
            self._rejoin_timer.cancel()
        self.browser.dropped()  # in case the old socket has not been seen to close yet
        self.browser.rejoined(send)

    def close(self) -> None:
        if self._rejoin_timer:
            self._rejoin_timer.cancel()
        self.browser.close()
        if self.loop:
            self.loop.disconnected()

    async def drop_the_forgotten(self, store: Store) -> None:
        if (loop := self.loop) and loop.transcript.is_forgotten:
            loop.stop()
            await asyncio.wait([loop.finished])
            self.shown = loop.transcript.episode.id
            if self.loop is loop:
                self.loop = None
        if self.shown and store.episode(self.shown) is None:
            gone, self.shown = self.shown, None
            if "forget" in self.browser.features:
                await self.browser.send(Forgot(episode_id=gone))

    async def vacate(self) -> None:
        self.close()
        if self.loop:
            await asyncio.wait([self.loop.finished])


class BrowserSlots:
    def __init__(self) -> None:
        self._by_profile: dict[str, BrowserSlot] = {}
        self._awake_at: float | None = None

    def of(self, profile: str) -> BrowserSlot | None:
        """Returns the profile's slot. None is kept for an extension that cannot rejoin."""
        return self._by_profile.get(profile)

    def notice_sleep(self) -> None:
        """Pauses all tasks if the computer has slept: the page may have changed, and someone else may be there."""
        last, self._awake_at = self._awake_at, time.time()
        if last and self._awake_at - last > ASLEEP_SECONDS:
            for loop in filter(None, (slot.running for slot in self._by_profile.values())):
                loop.pause("The computer was asleep. Look at the page, then resume.")

    async def watch(self, store: Store) -> None:
        """Polls for sleep, and for tasks and sites that another process has forgotten or blocked."""
        while True:
            self.notice_sleep()
            with contextlib.suppress(StoreError):  # a running task meets it too, and tells the user
                for slot in [*self._by_profile.values()]:
                    if slot.running:
                        slot.running.heed_switches()
                    await slot.drop_the_forgotten(store)
            await asyncio.sleep(WATCH_SECONDS)

    async def take(self, hello: Hello, send: Send) -> BrowserSlot:
        """Returns the browser's slot. One that rejoins gets its earlier slot, with the task if it is still in that."""
        browser = Browser(hello.profile, send, hello.features)
        if "rejoin" not in hello.features:
            return BrowserSlot(browser)
        slot = self._by_profile.setdefault(hello.profile, BrowserSlot(browser))
        slot.shown = hello.shown
        if slot.running and hello.running and slot.running.transcript.episode.id == hello.running.episode_id:
            slot.rejoined(send)
        elif slot.browser is not browser:
            await slot.vacate()
            slot.browser = browser
        return slot

    async def leave(self, seat: BrowserSlot, send: Send) -> None:
        if seat.browser.send != send:
            return  # a newer socket has it
        if seat.running and "rejoin" in seat.browser.features:
            seat.dropped()
        else:
            await seat.vacate()

    async def vacate_all(self) -> None:
        await asyncio.gather(*(slot.vacate() for slot in self._by_profile.values()))
