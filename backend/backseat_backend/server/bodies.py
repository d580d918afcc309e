"""Refuses a request's body while it comes in, before any of it is parsed."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from backseat_shared.errors import BackseatError
from backseat_shared.protocol.limits import BYTES_AT_ONCE, JsonMeter


class BadBody(HTTPException):
    """A refused body. It is an HTTPException, as FastAPI passes on no other kind of error from reading one."""


def metered(receive: Receive, most_values: int) -> Receive:
    """Returns a `receive` that raises BadBody for JSON that would be too costly to parse."""
    meter = JsonMeter()

    async def receive_checked() -> Message:
        message = await receive()
        body = message.get("body", b"")
        try:
            for start in range(0, len(body), BYTES_AT_ONCE):
                meter.feed(body[start : start + BYTES_AT_ONCE])
                meter.check(most_values)
                await asyncio.sleep(0)
        except BackseatError as error:
            while message.get("more_body"):  # or a client that is still sending would see a reset, and no answer
                message = await receive()
            raise BadBody(400, str(error)) from error
        return message

    return receive_checked
