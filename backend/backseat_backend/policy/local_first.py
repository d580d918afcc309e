"""An endpoint behind the local model, which takes the turns that it is sure of and hands on the rest."""

import asyncio
import logging
from collections.abc import Callable

from backseat_backend.policy.base import Policy, Reply, Respond, is_remote
from backseat_backend.policy.switchable import in_background
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context

log = logging.getLogger(__name__)


class LocalFirstPolicy:
    def __init__(self, endpoint: Policy, make_local: Callable[[], Policy | None]) -> None:
        """`make_local` returns None while there is no local model. No task waits for one to load."""
        self.endpoint, self._make_local = endpoint, make_local
        self.name, self.actor, self.remote = endpoint.name, endpoint.actor, is_remote(endpoint)
        self._loading: asyncio.Task[Policy | None] | None = None
        self._has_failed = False

    def _load(self) -> Policy | None:
        try:
            return self._make_local()
        except BackseatError as error:
            log.warning("The endpoint takes every turn, because the local model did not load: %s", error)
            self._has_failed = True
            return None

    def _loaded(self) -> Policy | None:
        if self._loading is None or (self._loading.done() and self._loading.result() is None and not self._has_failed):
            self._loading = asyncio.create_task(in_background(self._load))
        return self._loading.result() if self._loading.done() else None

    async def begin(self) -> Respond:
        by_endpoint, local = await self.endpoint.begin(), self._loaded()
        locally = await local.begin() if local else None

        async def respond(context: Context) -> Reply:
            nonlocal locally
            # Giving up is never the local model's to decide, and a remark means that it has been wrong.
            if locally and not any(step.remark for step in context.history):
                reply = await locally(context)
                if reply.is_sure and reply.calls[0].name not in ("give_up", "ask_user"):
                    return reply
            locally = None  # the endpoint keeps the task, since only it knows its plan
            return await by_endpoint(context)

        return respond
