"""What a fence is asked, and what it keeps of that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from backseat_backend.rollout.fence.requests import Request
from backseat_shared.routines.approval import Response
from backseat_shared.sites import domain_of

_NO_CONTENT = 204


@dataclass(frozen=True)
class Phase:
    """How far a routine has come with its steps that write. A try of the model's stays at the first."""

    begun: int = 0
    is_sending: bool = False
    """One of those steps is being made."""
    is_last: bool = False
    """The last of them has been begun."""


@dataclass(frozen=True)
class Exchange:
    request: Request
    fate: Literal["fetched", "answered", "stopped"]
    """Whether it reached the site, was answered from what was kept, or got no real answer."""
    response: Response | None = field(default=None, repr=False)
    phase: Phase = Phase()
    turn: int = 0
    """The number of turns that had been proposed before it."""


def exchange_of(
    request: Request, response: Response | None, is_fetched: bool, phase: Phase = Phase(), turn: int = 0
) -> Exchange:
    """Makes an exchange that holds no cookie and no credentials in its headers."""
    request = replace(request, headers={"content-type": request.headers.get("content-type", "")})
    if response is None:
        return Exchange(request, "stopped", None, phase, turn)
    headers = tuple(each for each in response.headers if each[0].lower() != "set-cookie")
    fate: Literal["fetched", "answered"] = "fetched" if is_fetched else "answered"
    return Exchange(request, fate, response.model_copy(update={"headers": headers}), phase, turn)


def is_own(request: Request, sites: Sequence[str]) -> bool:
    """Tells a request to the routine's own domains. What a page sends elsewhere is mostly analytics."""
    return domain_of(request.url) in {domain_of(f"http://{each}") for each in sites}


def stand_in_for(request: Request) -> Response | None:
    """Returns what a stopped request gets: a page stays as it is, and a script's write seems to have worked."""
    if request.is_page:
        return Response(status=_NO_CONTENT)
    if request.looks_like_a_read or not request.may_matter:
        return None
    headers = (
        ("content-type", "application/json"),
        ("access-control-allow-origin", request.headers.get("origin", "*")),
        ("access-control-allow-credentials", "true"),
        ("access-control-allow-methods", request.headers.get("access-control-request-method", request.method)),
        ("access-control-allow-headers", request.headers.get("access-control-request-headers", "*")),
    )
    return Response(status=200, headers=headers, body=b"{}")
