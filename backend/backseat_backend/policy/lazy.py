"""A policy that is made only when a turn needs it, so that a task which a routine does loads no model."""

import asyncio
from collections.abc import Callable

from backseat_backend.policy.base import Policy, Respond
from backseat_backend.policy.switchable import in_background
from backseat_shared.settings import Settings
from backseat_shared.tables import Actor


class LazyPolicy:
    actor = Actor.POLICY

    def __init__(self, settings: Settings, make: Callable[[], Policy]) -> None:
        self.name, self.remote, self.is_small = settings.model, bool(settings.endpoint), not settings.endpoint
        self._make = make
        self._making: asyncio.Task[Policy] | None = None

    async def begin(self) -> Respond:
        self._making = self._making or asyncio.create_task(in_background(self._make))
        return await (await asyncio.shield(self._making)).begin()
