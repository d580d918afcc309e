"""Refusals, in OpenAI's shape."""

from typing import Any

from starlette.responses import JSONResponse

from backseat_shared.errors import BackseatError, DiskFull

PREFIX = "/v1"
KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Refusal(BackseatError):
    def __init__(self, message: str, status: int = 400, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @classmethod
    def of(cls, error: BackseatError) -> "Refusal":
        return error if isinstance(error, Refusal) else cls(str(error), 507 if isinstance(error, DiskFull) else 400)

    @property
    def body(self) -> dict[str, Any]:
        kind = KINDS.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    @property
    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status, {"WWW-Authenticate": "Bearer"} if self.status == 401 else None)
