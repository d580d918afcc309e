"""The server, on loopback."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI, WebSocket

from backseat_backend.policy.base import Policy
from backseat_backend.server.access import AccessCheck, extension_origin, new_token
from backseat_backend.server.connection import Connection
from backseat_backend.server.seats import Seats
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import MAX_MESSAGE_BYTES, PROTOCOL_VERSION
from backseat_shared.store.store import Store


@dataclass
class Server:
    port: int
    token: str
    on_paired: Callable[[Connection], None] = lambda connection: None

    @property
    def pairing_code(self) -> str:
        return f"{self.port}-{self.token}"


class _Uvicorn(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals are the command's to handle: it also has a browser and a trainer to end


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BackseatError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "If Backseat is not running already, choose another with --port."
        ) from error


@contextlib.asynccontextmanager
async def serving(
    store: Store,
    policy: Policy,
    max_turns: int = 30,
    listener: socket.socket | None = None,
    token: str | None = None,
    screenshots: int = 1,
    lessons: bool = True,
) -> AsyncIterator[Server]:
    """By default on a free port, with a token that is never written down."""
    listener = listener or listen(0)
    server = Server(listener.getsockname()[1], token or new_token())
    app, seats = FastAPI(openapi_url=None), Seats()

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        return {"protocol": PROTOCOL_VERSION, "model": policy.name}

    @app.websocket("/ws")
    async def extension(socket: WebSocket) -> None:
        connection = Connection(socket, store, policy, max_turns, seats, screenshots, lessons)
        await connection.serve(lambda paired: server.on_paired(paired))

    config = uvicorn.Config(
        AccessCheck(app, server.token, server.port, extension_origin()),
        lifespan="off",
        log_config=None,
        access_log=False,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )
    running = _Uvicorn(config)
    task = asyncio.create_task(running.serve([listener]))
    try:
        yield server
    finally:
        running.should_exit = True
        await task
        await seats.vacate_all()
