"""Which steps run without asking: those on a site with autopilot, and those like one that the user allowed so."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from backseat_backend.agent.risk import risk_of
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Hit, Observation
from backseat_shared.sites import site_of
from backseat_shared.store.sites import Sites

LOOKING = ("scroll", "hover", "wait", "read", "ask_user")
# Each row's own text names these, so their place tells them alike. A button must also begin with the same word.
NAMED_BY_ROW = ("link", "checkbox", "radio", "textbox")


@dataclass(frozen=True)
class Concern:
    warning: str = ""
    """Empty if the step is merely not covered by anything that the user has granted."""


def _likeness(call: Call, hits: Sequence[Hit], observation: Observation) -> Hashable:
    def shape(hit: Hit) -> Hashable:
        by_place = hit.role in NAMED_BY_ROW or hit.likeness.startswith(("tr<", "li<", "article<"))
        return hit.role, hit.likeness, "" if by_place else re.sub(r"\d+| .*", "", hit.name), site_of(hit.url)

    details: Hashable = None
    if call.name == "press_keys":
        details = (*call.keys, call.presses)
    elif call.name == "select":
        details = call.option
    elif call.name == "goto_url":
        details = site_of(call.url), re.sub(r"\d+", "", call.url)
    elif call.name == "dialog" and observation.dialog:
        details = call.accept, observation.dialog.kind, observation.dialog.message.partition(" ")[0]
    return call.name, site_of(observation.url), details, risk_of(call, hits, observation), *map(shape, hits)


def _destinations(call: Call, hits: Sequence[Hit]) -> set[str]:
    """The sites that the call would open or send to, and those of the frames that it acts in."""
    urls = [call.url] if call.name == "goto_url" else []
    for hit in hits:
        follows = call.name in ("click", "press_keys")
        sends = follows and hit.form and (hit.role == "button" or call.name == "press_keys")
        urls += [hit.url, (follows and hit.href) or "", hit.form.action if hit.form and sends else ""]
    return set(filter(None, map(site_of, urls)))


class Autopilot:
    """For one task. Grants are read afresh for each call, so that withdrawing one counts at once."""

    def __init__(self, sites: Sites, profile: str) -> None:
        self._sites, self._profile = sites, profile
        self._alike: dict[Hashable, set[str]] = {}
        self._fenced: list[Call] = []

    def may_cover(self, observation: Observation) -> bool:
        return bool(self._alike) or site_of(observation.url) in self._sites.granted(self._profile)

    def allow_alike(self, call: Call, hits: Sequence[Hit], observation: Observation) -> None:
        self._alike.setdefault(_likeness(call, hits, observation), set()).update(_destinations(call, hits))

    def fence(self, call: Call, hits: Sequence[Hit], observation: Observation) -> set[str]:
        """The sites to which the call may lead without the user's being asked."""
        alike = self._alike.get(_likeness(call, hits, observation), set())
        return {*self._sites.granted(self._profile), *alike, *filter(None, [site_of(observation.url)])}

    def was_fenced(self, call: Call) -> None:
        """Only running it showed that it leaves the site. If the agent tries it again, the user decides."""
        self._fenced.append(call)

    def concern(self, call: Call, hits: Sequence[Hit], observation: Observation) -> Concern | None:
        """None if the call may run without asking."""
        if call.name in LOOKING:
            return None
        is_alike = _likeness(call, hits, observation) in self._alike
        if not is_alike and site_of(observation.url) not in self._sites.granted(self._profile):
            return Concern()
        if new := _destinations(call, hits) - self.fence(call, hits, observation):
            return Concern(f"This involves {min(new)}, which has no autopilot.")
        if call in self._fenced:
            return Concern("This leads to a site that has no autopilot.")
        if not is_alike and (risk := risk_of(call, hits, observation)):
            named = f" It reaches “{hits[-1].name}”." if hits and hits[-1].name and not target_of(call) else ""
            return Concern(f"This may be impossible to undo: {risk}.{named}")
        return None
