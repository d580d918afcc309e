"""One extension's socket: checks each message, and hands it to whoever waits for it."""

import asyncio
import contextlib
from collections.abc import Callable

from pydantic import ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from backseat_backend.agent.browser import Browser
from backseat_backend.agent.loop import AgentLoop, Job
from backseat_backend.policy.base import Policy
from backseat_shared.errors import BackseatError, summarise
from backseat_shared.protocol import messages
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Event

POLICY_VIOLATION = 1008


class Connection:
    def __init__(self, socket: WebSocket, store: Store, policy: Policy, max_turns: int) -> None:
        self._socket, self._store, self._policy, self._max_turns = socket, store, policy, max_turns
        self._browser: Browser | None = None
        self._loop: AgentLoop | None = None

    def start(self, job: Job, policy: Policy | None = None) -> AgentLoop:
        if self._browser is None:
            raise BackseatError("Say hello first.")
        if self._loop and not self._loop.finished.done():
            raise BackseatError("A task is already running in this browser. Stop it first.")
        self._loop = AgentLoop(self._browser, self._store, policy or self._policy, job)
        return self._loop

    async def serve(self, on_paired: Callable[["Connection"], None]) -> None:
        offered = self._socket.scope["subprotocols"]
        await self._socket.accept("backseat" if "backseat" in offered else None)
        try:
            while (frame := await self._socket.receive())["type"] == "websocket.receive":
                try:
                    message = messages.EXTENSION_MESSAGE.validate_json(frame.get("text") or frame.get("bytes") or "")
                    if not isinstance(message, messages.Hello):
                        await self._handle(message)
                    elif await self._greet(message):
                        on_paired(self)
                    else:
                        return await self._socket.close(POLICY_VIOLATION)
                except ValidationError as error:
                    await self._send(messages.Refused(reason=f"Bad message: {summarise(error)}"))
                except BackseatError as error:
                    await self._send(messages.Refused(reason=str(error)))
        finally:
            if self._browser:
                self._browser.close()
            if self._loop:
                self._loop.disconnected()
                await asyncio.wait([self._loop.finished])

    async def _greet(self, hello: messages.Hello) -> bool:
        if self._browser is not None:
            raise BackseatError("Say hello only once.")
        if hello.protocol != messages.PROTOCOL_VERSION:
            reason = (
                f"The extension speaks protocol {hello.protocol} and the backend {messages.PROTOCOL_VERSION}. "
                "Update both, then reload the extension at chrome://extensions."
            )
            await self._send(messages.Refused(reason=reason))
            return False
        self._browser = Browser(hello.profile, self._send)
        await self._send(messages.Welcome(model=self._policy.name))
        return True

    async def _handle(self, message: messages.ExtensionMessage) -> None:
        if self._browser is None:
            raise BackseatError("Say hello first.")
        if isinstance(message, messages.StartTask):
            self.start(Job(message.task, self._max_turns, message.tab_id))
        elif isinstance(message, messages.Answer):
            self._browser.receive(message)
        elif isinstance(message, messages.UserEvent):
            event = Event(id=message.id, episode_id=message.episode_id, payload=message.model_dump(mode="json"))
            is_new = self._store.add_event(event)
            if is_new and self._loop and self._loop.transcript.episode.id == message.episode_id:
                self._loop.deliver(message)
            await self._send(messages.Stored(event_id=message.id))

    async def _send(self, message: messages.BackendMessage) -> None:
        # Starlette raises RuntimeError on a closed socket. `serve` notices the closing, and ends the task.
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.send_text(message.model_dump_json())
