"""Who may talk to the server. Any web page can try to reach localhost, so loopback alone is no defence."""

import asyncio
import base64
import hashlib
import json
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from backseat_backend.chat.errors import PREFIX, Refusal
from backseat_backend.server.bodies import metered
from backseat_shared.errors import BackseatError, StoreError
from backseat_shared.files import read_if_there, write_atomically
from backseat_shared.protocol.limits import MAX_BODY_BYTES, MAX_BODY_VALUES, MAX_CHAT_BYTES, MAX_CHAT_VALUES

EXTENSION_FOLDER = Path(__file__).parents[1] / "extension_bundle"
TOKEN_FILE = "token"


def extension_manifest() -> Any:
    try:
        return json.loads((EXTENSION_FOLDER / "manifest.json").read_bytes())
    except FileNotFoundError as error:
        raise BackseatError("The extension is not built. Run scripts/setup.") from error


def extension_origin() -> str:
    """Returns the extension's origin. It derives from the manifest's public key, so it is the same everywhere."""
    digest = hashlib.sha256(base64.b64decode(extension_manifest()["key"])).hexdigest()[:32]
    return "chrome-extension://" + "".join(chr(ord("a") + int(digit, 16)) for digit in digest)


def new_token() -> str:
    return secrets.token_hex(16)


def read_token(home: Path) -> str | None:
    """Returns the token that is kept in the data folder, or None if there is none yet."""
    token = (read_if_there(home / TOKEN_FILE) or b"").decode("utf-8-sig", errors="replace").strip()
    if not (token.isascii() and token.isprintable()):
        raise StoreError(f"{home / TOKEN_FILE} is damaged. Delete it, and pair your browsers again.")
    return token or None


def lasting_token(home: Path) -> str:
    """Returns the pairing token, made on first use. It is kept in the data folder, so that a browser stays paired."""
    if (token := read_token(home)) is None:
        write_atomically(home / TOKEN_FILE, (token := new_token()).encode())
    return token


def _is_chat(scope: Scope) -> bool:
    return scope["type"] == "http" and str(scope["path"]).startswith(f"{PREFIX}/")


class AccessCheck:
    """ASGI middleware that checks the Host, the Origin, the token and the size of every request and socket."""

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        port: int,
        origin: str,
        redeem: Callable[[str], bool] = lambda code: False,
        agent_of: Callable[[str], str | None] = lambda key: None,
    ) -> None:
        """Two things stand in for the token: the short code on `/pair`, and an agent's key on the chat routes.

        `redeem` checks the one, and `agent_of` the other. The key's agent is left in the scope, as `auth`.
        """
        self._app, self._token, self._origin = app, token.encode(), origin
        self._redeem, self._agent_of = redeem, agent_of
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            agent = await self._admit(scope)
        except (Refusal, StoreError) as error:
            return await self._refuse(Refusal.of(error), scope, receive, send)
        if scope["type"] == "http":
            receive = metered(receive, MAX_CHAT_VALUES if _is_chat(scope) else MAX_BODY_VALUES)
        return await self._app({**scope, "auth": agent}, receive, send)

    async def _refuse(self, refusal: Refusal, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before the handshake, this is a 403
        elif _is_chat(scope):
            await refusal.response(scope, receive, send)
        else:
            headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            await PlainTextResponse(str(refusal), refusal.status, headers)(scope, receive, send)

    async def _admit(self, scope: Scope) -> str | None:
        """Raises a Refusal, or returns the one agent that the request may speak for. None is any."""
        headers = HTTPConnection(scope).headers
        if headers.get("host", "").lower() not in self._hosts:  # a name rebound to 127.0.0.1
            raise Refusal("Wrong Host.", 403)
        # Local programs send no Origin with a plain request. A socket is for the extension alone.
        if headers.get("origin", self._origin if scope["type"] == "http" else None) != self._origin:
            raise Refusal("Wrong Origin.", 403)
        bearer, agent = headers.get("authorization", "").removeprefix("Bearer "), None
        if scope["type"] == "http" and scope["path"] == "/pair":
            if scope["method"] == "POST" and "origin" in headers and self._redeem(bearer):
                return None
            raise Refusal("Wrong, used or expired code.", 401)
        offered = [bearer, *(each.removeprefix("token.") for each in scope.get("subprotocols", []))]
        if not any(secrets.compare_digest(each.encode(), self._token) for each in offered):
            if not _is_chat(scope):
                raise Refusal("Missing or wrong token.", 401, "invalid_api_key")
            if (agent := await asyncio.to_thread(self._agent_of, bearer)) is None:
                raise Refusal("Missing or wrong token or key. `backseat agents key` makes one.", 401, "invalid_api_key")
        most_bytes = MAX_CHAT_BYTES if _is_chat(scope) else MAX_BODY_BYTES
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > most_bytes:
            raise Refusal(f"A request must state its length, and have at most {most_bytes} bytes.", 413)
        return agent
