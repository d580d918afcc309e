"""The fence around the model's tries. It answers from a recording of the routine's run, and sends nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from backseat_backend.rollout.fence.requests import Key, Request
from backseat_backend.rollout.fence.templates import template_of
from backseat_backend.rollout.fence.traffic import Exchange, Phase, exchange_of, stand_in_for
from backseat_shared.routines.approval import ANY_ID, Response


@dataclass(frozen=True)
class Recording:
    exchanges: Sequence[Exchange]
    volatile: Collection[str] | None = ()
    """The fields whose values do not count. With None any may differ, which is how they are found."""


class ReplayFence:
    def __init__(self, recording: Recording, position: Callable[[], tuple[Phase, int]]) -> None:
        self._volatile, self._position = recording.volatile, position
        self._recorded = defaultdict[Key, list[Exchange]](list)
        for each in recording.exchanges:
            if each.response:
                self._recorded[each.request.key(self._volatile or ())].append(each)
        self.traffic: list[Exchange] = []
        self.differing: set[str] = set()
        """The fields in which a request differed from the recorded one whose answer it got."""

    def _nearest(self, request: Request) -> list[Exchange]:
        alike = [each for each in self._recorded.values() if each[0].request.shape == request.shape]
        found = min(alike, key=lambda each: len(request.differences(each[0].request)), default=[])
        if found:
            self.differing |= request.differences(found[0].request)
        return found

    def _shortcut(self, request: Request) -> Response | None:
        """Leads a bare link to a record's page on to the recorded one, whose query says only how it was reached."""
        is_bare = request.is_tabs_page and request.method == "GET" and not request.fields
        pages = {own[0].request.url for key, own in self._recorded.items() if key[:2] == ("GET", request.address)}
        if is_bare and len(pages) == 1 and ANY_ID in template_of(request, {}).path:
            return Response(status=302, headers=(("location", pages.pop()),))
        return None

    def _look_up(self, request: Request) -> Response | None:
        """Answers a request that was made several times in the recorded order, and then as it was last."""
        found = self._recorded.get(request.key(self._volatile or ()))
        if not found and self._volatile is None and not request.is_static:
            found = self._nearest(request)
        return (found.pop(0) if len(found) > 1 else found[0]).response if found else self._shortcut(request)

    async def answer(self, request: Request) -> Response | None:
        if request.method == "OPTIONS":
            return stand_in_for(request)
        response = self._look_up(request)
        if not request.is_static:
            self.traffic.append(exchange_of(request, response, False, *self._position()))
        return response or stand_in_for(request)
