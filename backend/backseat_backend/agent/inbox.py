"""The user's events for one episode, in the order in which they happened."""

import asyncio
from collections import deque

from backseat_shared.protocol.messages import Allowed, Chosen, Control, UserEvent


def is_control(event: UserEvent, *actions: str) -> bool:
    return isinstance(event, Control) and event.action in actions


def interrupts(event: UserEvent) -> bool:
    """Tells whether the event interrupts the agent. An answer, such as a repeated Allow, counts only when awaited."""
    return not (isinstance(event, Allowed | Chosen) or is_control(event, "hand_back", "resume"))


class Inbox:
    def __init__(self) -> None:
        self._events: deque[UserEvent] = deque()
        self._arrived = asyncio.Event()
        self._closed_by: Exception | None = None

    def put(self, event: UserEvent) -> None:
        self._events.append(event)
        self._arrived.set()

    def close(self, error: Exception) -> None:
        """Makes `get` raise the error, once it has handed out the events that came before."""
        self._closed_by = error
        self._arrived.set()

    def drain(self) -> list[UserEvent]:
        events, self._events = [*self._events], deque()
        return events

    @property
    def interrupted(self) -> bool:
        return any(map(interrupts, self._events))

    async def _wait(self) -> None:
        if self._closed_by:
            raise self._closed_by
        self._arrived.clear()
        await self._arrived.wait()

    async def interruption(self) -> None:
        """Waits for an interrupting event and leaves it in the inbox, so cancelling this loses nothing."""
        while not self.interrupted:
            await self._wait()

    async def peek(self) -> UserEvent:
        while not self._events:
            await self._wait()
        return self._events[0]

    async def get(self) -> UserEvent:
        await self.peek()
        return self._events.popleft()
