"""Errors of the chat endpoint, in OpenAI's format."""

from typing import Any

from starlette.responses import JSONResponse

from backseat_shared.errors import BackseatError, DiskFull, StoreError

PREFIX = "/v1"
KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Refusal(BackseatError):
    def __init__(self, message: str, status: int = 400, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @classmethod
    def of(cls, error: BackseatError) -> "Refusal":
        if isinstance(error, Refusal):
            return error
        if isinstance(error, StoreError):
            return cls(str(error), 507 if isinstance(error, DiskFull) else 500)
        return cls(str(error))

    @property
    def body(self) -> dict[str, Any]:
        kind = KINDS.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    @property
    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status, {"WWW-Authenticate": "Bearer"} if self.status == 401 else None)


def check_agent(model: str, key_holder: str | None) -> None:
    """Refuses a request that names another agent than its key's. It does not tell whether that one exists."""
    if key_holder not in (None, model.strip().lower()):
        raise Refusal(f'This key is only for model="{key_holder}".', 403, "model_not_allowed", "model")
