"""Who may talk to the server. Any web page can try to reach localhost, so loopback alone is no defence."""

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
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.limits import MAX_BODY_BYTES, MAX_CHAT_BYTES
from backseat_shared.store.files import write_atomically

EXTENSION_FOLDER = Path(__file__).parents[1] / "extension_bundle"


def extension_manifest() -> Any:
    try:
        return json.loads((EXTENSION_FOLDER / "manifest.json").read_bytes())
    except FileNotFoundError as error:
        raise BackseatError("The extension is not built. Run scripts/setup.") from error


def extension_origin() -> str:
    """Chrome derives an extension's id from the public key in its manifest, so ours is the same everywhere."""
    digest = hashlib.sha256(base64.b64decode(extension_manifest()["key"])).hexdigest()[:32]
    return "chrome-extension://" + "".join(chr(ord("a") + int(digit, 16)) for digit in digest)


def new_token() -> str:
    return secrets.token_hex(16)


def lasting_token(home: Path) -> str:
    """Kept in the data folder, so that a paired browser stays paired."""
    path = home / "token"
    if not path.exists() or not path.read_text().strip():
        write_atomically(path, new_token().encode())
    return path.read_text().strip()


def _is_chat(scope: Scope) -> bool:
    return str(scope["path"]).startswith(f"{PREFIX}/")


class AccessCheck:
    """ASGI middleware in front of every route and socket."""

    def __init__(
        self, app: ASGIApp, token: str, port: int, origin: str, redeem: Callable[[str], bool] = lambda code: False
    ) -> None:
        """`redeem` checks the short code, which stands in for the token on `/pair` alone."""
        self._app, self._token, self._origin, self._redeem = app, token.encode(), origin, redeem
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope)
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # before the handshake, this is a 403
        elif _is_chat(scope):
            await refusal.response(scope, receive, send)
        else:
            headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
            await PlainTextResponse(str(refusal), refusal.status, headers)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers, most_bytes = HTTPConnection(scope).headers, MAX_CHAT_BYTES if _is_chat(scope) else MAX_BODY_BYTES
        if headers.get("host", "").lower() not in self._hosts:  # a name rebound to 127.0.0.1
            return Refusal("Wrong Host.", 403)
        # Local programs send no Origin with a plain request. A socket is for the extension alone.
        if headers.get("origin", self._origin if scope["type"] == "http" else None) != self._origin:
            return Refusal("Wrong Origin.", 403)
        offered = [each.removeprefix("token.") for each in scope.get("subprotocols", [])]
        offered.append(headers.get("authorization", "").removeprefix("Bearer "))
        if scope["type"] == "http" and scope["path"] == "/pair":
            is_paired = scope["method"] == "POST" and "origin" in headers and self._redeem(offered[-1])
            return None if is_paired else Refusal("Wrong, used or expired code.", 401)
        if not any(secrets.compare_digest(each.encode(), self._token) for each in offered):
            return Refusal("Missing or wrong token.", 401, "invalid_api_key")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > most_bytes:
            return Refusal(f"A request must state its length, and have at most {most_bytes} bytes.", 413)
        return None
