"""Builds the server and runs it on loopback."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import uvicorn
from fastapi import APIRouter, FastAPI, Request, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from backseat_backend.chat.errors import PREFIX, Refusal
from backseat_backend.chat.service import ChatService
from backseat_backend.chores import keep_doing
from backseat_backend.policy.base import Policy
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_backend.server.access import AccessCheck, extension_origin, new_token
from backseat_backend.server.browsers import BrowserSlots
from backseat_backend.server.chat_routes import chat_app
from backseat_backend.server.connection import Connection
from backseat_backend.server.pairing import redeem
from backseat_backend.server.practice_runs import PracticeRuns
from backseat_backend.server.routes import data_routes, learning_routes, model_routes, task_routes
from backseat_backend.server.routine_runs import RoutineRuns
from backseat_backend.server.scheduler import Scheduler
from backseat_shared.errors import BackseatError, summarise
from backseat_shared.faults import find_folder_fault
from backseat_shared.protocol.messages import MAX_MESSAGE_BYTES, PROTOCOL_VERSION
from backseat_shared.settings import Settings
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
    """Opens a listening socket on 127.0.0.1. Port 0 takes any free one."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        problem = f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        raise BackseatError(f"{problem} If Backseat is not running already, choose another with --port.") from error


def _make_api(store: Store, policy: Policy, settings: Settings) -> FastAPI:
    app, routers = FastAPI(openapi_url=None), [task_routes(store), learning_routes(store), data_routes(store, settings)]
    if isinstance(policy, SwitchablePolicy):
        routers.append(model_routes(policy))
    for router in routers:
        app.include_router(router, prefix="/api")

    @app.exception_handler(BackseatError)
    async def refuse(_request: Request, error: BackseatError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, Refusal.of(error).status)

    @app.exception_handler(OSError)
    async def name_the_file(request: Request, error: OSError) -> JSONResponse:
        if (fault := find_folder_fault(error, store.home)) is None:
            raise error
        return await refuse(request, fault)

    @app.exception_handler(RequestValidationError)
    async def name_the_field(_request: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": f"Bad request: {summarise(error)}"}, 422)

    return app


@contextlib.asynccontextmanager
async def serving(
    store: Store,
    policy: Policy,
    max_turns: int = 30,
    listener: socket.socket | None = None,
    token: str | None = None,
    screenshots: int = 1,
    lessons: bool = True,
    settings: Settings | None = None,
    routers: Sequence[APIRouter] = (),
    keeps_schedules: bool = False,
) -> AsyncIterator[Server]:
    """Runs the server for the length of the block: by default on a free port, with a token that is never stored.

    Only the one that the user's own browser is paired with may keep the schedules, or it would call their runs missed.
    """
    listener = listener or listen(0)
    server = Server(listener.getsockname()[1], token or new_token())
    settings = settings or Settings(home=store.home)
    app, slots, service = _make_api(store, policy, settings), BrowserSlots(), ChatService(store, settings)
    runs, practice = RoutineRuns(store, slots, lessons, settings.routines), PracticeRuns(store, settings)
    scheduler = Scheduler(store, runs)
    for router in (runs.routes(), practice.routes(), scheduler.routes(), *routers):
        app.include_router(router, prefix="/api")
    app.mount(PREFIX, chat_app(store, service))

    @app.post("/pair")
    async def pair() -> dict[str, str]:
        return {"pairing": server.pairing_code}

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        return {"protocol": PROTOCOL_VERSION, "model": policy.name}

    def on_paired(connection: Connection) -> None:
        runs.paired(connection)
        server.on_paired(connection)

    @app.websocket("/ws")
    async def extension(socket: WebSocket) -> None:
        connection = Connection(socket, store, policy, max_turns, slots, screenshots, lessons, settings.routines)
        try:
            await connection.serve(on_paired)
        finally:
            runs.left(connection)

    redeem_code = partial(redeem, store.home)
    config = uvicorn.Config(
        AccessCheck(app, server.token, server.port, extension_origin(), redeem_code, store.keys.agent_of),
        headers=[("cache-control", "no-store")],  # or the browser would keep pages that the user has had forgotten
        lifespan="off",
        log_config=None,
        access_log=False,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )
    running = _Uvicorn(config)
    task = asyncio.create_task(running.serve([listener]))
    closing = keep_doing(service.keep_closing_idle_sessions, "Idle sessions are not closed.")
    practising = keep_doing(practice.practise_when_idle, "Nothing is practised while the computer is idle.")
    chores = [asyncio.create_task(each) for each in (slots.watch(store), closing, practising)]
    if keeps_schedules:
        chores.append(asyncio.create_task(keep_doing(scheduler.keep_time, "No routine runs on its schedule.")))
    try:
        yield server
    finally:
        for chore in chores:
            chore.cancel()
        await practice.stop()
        running.should_exit = True
        await task
        await slots.vacate_all()
