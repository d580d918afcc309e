"""Which calls may run. This is code outside the model, so no page text can talk it round."""

from dataclasses import dataclass

from backseat_shared.protocol.calls import Call, Click
from backseat_shared.protocol.observation import Element, Observation
from backseat_shared.sites import site_of as site_of

WAYS_OUT = ("go_back", "goto_url", "switch_tab", "close_tab", "new_tab", "wait", "done")


def _is_hit(call: Click, element: Element, observation: Observation) -> bool:
    if call.target is not None or call.point_2d is None:
        return element.name == call.target
    x = call.point_2d[0] / 1000 * observation.viewport.width - element.box.x
    y = call.point_2d[1] / 1000 * observation.viewport.height - element.box.y
    return 0 <= x <= element.box.width and 0 <= y <= element.box.height


@dataclass(frozen=True)
class Guard:
    unattended_on: frozenset[str] | None = None
    """The sites on which steps run without asking; all others are refused. None: the user is asked every time."""

    @classmethod
    def unattended(cls, *urls: str) -> "Guard":
        return cls(frozenset(filter(None, map(site_of, urls))))

    def refusal(self, call: Call, observation: Observation) -> str | None:
        """Why the call must not run. The extension also fences the tab, which catches scripts and redirects."""
        if call.name == "goto_url" and site_of(call.url) is None:
            return "only http and https addresses can be opened"
        if self.unattended_on is None:
            return None
        urls = [] if call.name in WAYS_OUT else [observation.url]
        if call.name == "goto_url":
            urls.append(call.url)
        elif call.name == "click":
            urls += [each.href for each in observation.elements if each.href and _is_hit(call, each, observation)]
        for site in map(site_of, urls):
            if site is not None and site not in self.unattended_on:
                return f"{site} is another site, and this task may not use it"
        return None
