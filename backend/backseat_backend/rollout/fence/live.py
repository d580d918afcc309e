"""The fence around the routine's own runs. It is the only code that sends a practising browser's request on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urljoin

import httpx2

from backseat_backend.policy.proxies import is_loopback
from backseat_backend.rollout.fence.requests import Request
from backseat_backend.rollout.fence.templates import covers, masked, template_of, with_values
from backseat_backend.rollout.fence.traffic import Exchange, Phase, exchange_of, stand_in_for
from backseat_shared import sites
from backseat_shared.model.cache import BoundedCache
from backseat_shared.routines.approval import Approval, KeptAnswer, RequestTemplate, Response
from backseat_shared.routines.routine import Values

MAX_RESPONSE_BYTES, STATIC_BYTES = 32 << 20, 64 << 20
MAX_FETCHES = 1000
"""For one run. A page that polls in a tight loop is cut off."""
RESPONSE_SECONDS = 30
_OF_ONE_HOP = ("content-encoding", "content-length", "transfer-encoding", "connection", "alt-svc")


class Fetcher:
    """Fetches for a browser. It follows no redirect and keeps no cookie: those go back to the browser."""

    def __init__(self) -> None:
        self._clients: dict[bool, httpx2.AsyncClient] = {}
        self._static = BoundedCache[str, Response](STATIC_BYTES)

    async def _fetch(self, request: Request, user_agent: str) -> Response | None:
        if (is_local := is_loopback(request.url)) not in self._clients:
            self._clients[is_local] = httpx2.AsyncClient(trust_env=not is_local)
        client, timeout = self._clients[is_local], httpx2.Timeout(RESPONSE_SECONDS).as_dict()
        headers = {**request.headers, "accept-encoding": "gzip", **({"user-agent": user_agent} if user_agent else {})}
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        own = httpx2.Request(request.method, request.url, headers=encoded, content=request.body or None)
        own.extensions["timeout"] = timeout
        response, body = await client.send(own, stream=True), bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    return None
        finally:
            await response.aclose()
        kept = tuple(each for each in response.headers.multi_items() if each[0].lower() not in _OF_ONE_HOP)
        return Response(status=response.status_code, headers=kept, body=bytes(body))

    async def fetch(self, request: Request, user_agent: str) -> Response | None:
        """Returns the site's response, or None if there is none. Static files are fetched once."""
        if request.is_static and (known := self._static.get(request.url)):
            return known
        try:
            response = await self._fetch(request, user_agent)
        except (httpx2.HTTPError, httpx2.InvalidURL):
            return None
        if response and response.status == 200 and request.is_static and not response.header("set-cookie"):
            self._static.put(request.url, response, len(response.body))
        return response

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()


@dataclass(frozen=True)
class Live:
    """What a run of the routine may send."""

    approval: Approval
    blocked: Sequence[str] = ()
    send_once: RequestTemplate | None = None
    """A write that the user lets through this once, so that its answer can be kept."""


@dataclass
class LiveFence:
    terms: Live
    values: Values
    fetcher: Fetcher
    user_agent: str
    position: Callable[[], tuple[Phase, int]]
    """Gives the routine's phase and its number of turns, as they are now."""
    seals_the_end: bool = True
    """Whether everything is stopped from the last writing step on, even what looks like an approved read."""
    traffic: list[Exchange] = field(default_factory=list)
    kept: list[KeptAnswer] = field(default_factory=list)
    unreachable: list[Request] = field(default_factory=list)
    _redirect: str | None = None
    _has_sent_once: bool = False
    _fetches: int = 0

    def _is_to_keep(self, request: Request, template: RequestTemplate, phase: Phase) -> bool:
        """Tells the one write that may be sent, or the redirect after it. Either is let through only once."""
        if request.method == "GET" and request.url == self._redirect:
            self._redirect = None
            return True
        once = self.terms.send_once
        if once and not self._has_sent_once and phase.begun and not phase.is_last and covers(once, template):
            self._has_sent_once = True
            return True
        return False

    def _keep(self, request: Request, template: RequestTemplate, response: Response) -> None:
        self.kept.append(KeptAnswer(request=template, response=masked(response), values={**self.values}))
        if response.status in (301, 302, 303):
            self._redirect = urljoin(request.url, response.header("location")).partition("#")[0]

    async def _decide(self, request: Request, phase: Phase) -> tuple[Response | None, bool]:
        """Returns the response, if the request gets a real one, and whether it was sent to the site."""
        approval, site = self.terms.approval, sites.site_of(request.url)
        if site is None or request.body is None or any(sites.covers(rule, site) for rule in self.terms.blocked):
            return None, False
        if phase.is_last and self.seals_the_end:
            return None, False
        template, is_to_keep = template_of(request, self.values), False
        if not request.is_static:
            answers = approval.answers if phase.begun else ()
            if kept := next((each for each in answers if covers(each.request, template)), None):
                return with_values(kept.response, kept.values, self.values), False
            is_to_keep = self._is_to_keep(request, template, phase)
            if not is_to_keep and not any(covers(each, template) for each in approval.reads):
                return None, False
        self._fetches += 1
        response = await self.fetcher.fetch(request, self.user_agent) if self._fetches <= MAX_FETCHES else None
        if response is None:
            self.unreachable.append(request)
        elif is_to_keep:
            self._keep(request, template, response)
        return response, True

    async def answer(self, request: Request) -> Response | None:
        if request.method == "OPTIONS":
            return stand_in_for(request)
        phase, turn = self.position()
        response, is_fetched = await self._decide(request, phase)
        if is_fetched and response is None:
            return None
        self.traffic.append(exchange_of(request, response, is_fetched, phase, turn))
        return response or stand_in_for(request)
