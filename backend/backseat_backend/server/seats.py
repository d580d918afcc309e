"""Each browser's place at the server. It outlasts the socket, since Chrome may stop an extension's worker."""

import asyncio

from backseat_backend.agent.browser import Browser, Send
from backseat_backend.agent.loop import AgentLoop
from backseat_shared.protocol.messages import Hello

# A stopped worker is woken by the task's page within seconds, and by its alarm within 30.
REJOIN_SECONDS = 45


class Seat:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self.loop: AgentLoop | None = None
        self._patience: asyncio.TimerHandle | None = None

    @property
    def running(self) -> AgentLoop | None:
        return self.loop if self.loop and not self.loop.finished.done() else None

    def dropped(self) -> None:
        self.browser.dropped()
        self._patience = asyncio.get_running_loop().call_later(REJOIN_SECONDS, self.close)

    def rejoined(self, send: Send) -> None:
        if self._patience:
            self._patience.cancel()
        self.browser.dropped()  # in case the old socket has not been seen to close yet
        self.browser.rejoined(send)

    def close(self) -> None:
        if self._patience:
            self._patience.cancel()
        self.browser.close()
        if self.loop:
            self.loop.disconnected()

    async def vacate(self) -> None:
        self.close()
        if self.loop:
            await asyncio.wait([self.loop.finished])


class Seats:
    def __init__(self) -> None:
        self._by_profile: dict[str, Seat] = {}

    async def take(self, hello: Hello, send: Send) -> Seat:
        """The browser's earlier seat, with its task if the browser is still in that."""
        browser = Browser(hello.profile, send, hello.features)
        if "rejoin" not in hello.features:
            return Seat(browser)
        seat = self._by_profile.setdefault(hello.profile, Seat(browser))
        if seat.running and hello.running and seat.running.transcript.episode.id == hello.running.episode_id:
            seat.rejoined(send)
        elif seat.browser is not browser:
            await seat.vacate()
            seat.browser = browser
        return seat

    async def leave(self, seat: Seat, send: Send) -> None:
        if seat.browser.send != send:
            return  # a newer socket has it
        if seat.running and "rejoin" in seat.browser.features:
            seat.dropped()
        else:
            await seat.vacate()

    async def vacate_all(self) -> None:
        await asyncio.gather(*(seat.vacate() for seat in self._by_profile.values()))
