"""Runs a real `backseat serve` in a process of its own, between a simulated extension and a scripted endpoint."""

import asyncio
import base64
import contextlib
import io
import json
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil
from PIL import Image
from websockets.asyncio.client import ClientConnection, connect

from backseat_backend.server.access import extension_origin, lasting_token
from backseat_shared.protocol.messages import PROTOCOL_VERSION
from backseat_shared.protocol.observation import Observation
from backseat_shared.tables import new_id
from scripts.benchmarks.apps import free_port

PROFILE, PATIENCE_SECONDS = "bench", 300
FEATURES = ["inspect", "rejoin", "forget", "edit", "offer", "log_from"]
_CALL = {"id": "1", "type": "function", "function": {"name": "click", "arguments": '{"target": "Next"}'}}


class _PressesNext(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        reply = {"choices": [{"message": {"role": "assistant", "tool_calls": [_CALL]}}]}
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())


@contextlib.contextmanager
def _endpoint() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _PressesNext) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def _screenshot(number: int) -> str:
    buffer = io.BytesIO()
    Image.new("RGB", (1280, 720), (number * 7 % 256, number // 4 % 256, 200)).save(buffer, "JPEG")
    return base64.b64encode(buffer.getvalue()).decode()


class Extension:
    """A simulated extension that answers the backend at once. Each call that it performs leads to the next page."""

    def __init__(self, socket: ClientConnection, backend: psutil.Process, page: Callable[[int], Observation]) -> None:
        self._socket, self._backend, self._page = socket, backend, page
        self._statuses: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._calls = 0

    def backend_seconds(self) -> float:
        """Returns the processor time of all the backend's threads."""
        return sum(self._backend.cpu_times()[:2])

    async def send(self, kind: str, **fields: object) -> None:
        await self._socket.send(json.dumps({"type": kind, **fields}))

    async def tell(self, kind: str, status: dict[str, Any], **fields: object) -> None:
        await self.send(kind, id=new_id(), episode_id=status["episode_id"], **fields)

    async def status(self, *phases: str, unless_of: str = "") -> dict[str, Any]:
        """Waits for the next status in one of these phases, skipping those of the episode `unless_of`."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                status = await self._statuses.get()
                if status["type"] == "refused" or status["phase"] == "failed":
                    raise SystemExit(f"The backend said: {status.get('reason') or status['note']}")
                if status["phase"] in phases and status["episode_id"] != unless_of:
                    return status

    async def listen(self) -> None:
        async for frame in self._socket:
            message = json.loads(frame)
            answer = {"request_id": message.get("id")}
            if message["type"] in ("status", "refused"):
                self._statuses.put_nowait(message | {"bytes": len(frame)})
            elif message["type"] == "attach":
                await self.send("attached", **answer, url=self._page(self._calls).url)
            elif message["type"] == "observe":
                page = self._page(self._calls).model_dump()
                await self.send("observed", **answer, observation=page, screenshot=_screenshot(self._calls))
            elif message["type"] == "inspect":
                await self.send("inspected", **answer, hits=[self._hit()])
            elif message["type"] == "perform":
                self._calls += 1
                feedback = f'clicked button "Next"; now at {self._page(self._calls).url}'
                await self.send("performed", **answer, feedback=feedback, result="moved")

    def _hit(self) -> dict[str, object]:
        blank = {"hints": "", "context": "", "language": "", "likeness": "", "href": None, "field": None, "form": None}
        return {"role": "button", "name": "Next", "url": self._page(self._calls).url, **blank}


async def _connect(port: int, token: str, backend: subprocess.Popen[bytes]) -> ClientConnection:
    options: Any = {"origin": extension_origin(), "subprotocols": ["backseat", f"token.{token}"], "proxy": None}
    while backend.poll() is None:
        with contextlib.suppress(ConnectionError):
            return await connect(f"ws://127.0.0.1:{port}/ws", open_timeout=PATIENCE_SECONDS, **options)
        await asyncio.sleep(0.2)
    raise SystemExit("`backseat serve` ended.")


@contextlib.asynccontextmanager
async def serve(home: Path, port: int, **settings: object) -> AsyncIterator[tuple[psutil.Process, ClientConnection]]:
    """Starts `backseat serve` with these settings, and yields its process and an open extension socket."""
    token, command = lasting_token(home), [sys.executable, "-m", "backseat_backend.cli", "serve"]
    settings |= {"home": home, "port": port}
    variables = os.environ | {f"BACKSEAT_{name.upper()}": str(value) for name, value in settings.items()}
    with subprocess.Popen(command, env=variables, stdout=2) as backend:
        try:
            async with await _connect(port, token, backend) as socket:
                yield psutil.Process(backend.pid), socket
        finally:
            backend.kill()


@contextlib.asynccontextmanager
async def running(home: Path, page: Callable[[int], Observation]) -> AsyncIterator[Extension]:
    with _endpoint() as endpoint:
        async with serve(home, free_port(), endpoint=endpoint, model="scripted", max_turns=1000) as (backend, socket):
            extension = Extension(socket, backend, page)
            await extension.send("hello", protocol=PROTOCOL_VERSION, profile=PROFILE, features=FEATURES)
            listening = asyncio.create_task(extension.listen())
            yield extension
            listening.cancel()
