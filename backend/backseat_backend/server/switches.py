"""The user's switches for sites, as the panel and the command line show and set them."""

from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import SetSite, SiteSwitches
from backseat_shared.sites import site_of, with_scheme
from backseat_shared.store.sites import Sites


def site_named(typed: str) -> str:
    """From a site or any address on it, as people write them."""
    text = typed.strip().removeprefix("*.")
    site = None if any(map(str.isspace, text)) else site_of(with_scheme(text))
    if site is None:
        raise BackseatError(f"{typed!r} is not a site. Write it like example.com or localhost:8000.")
    return site


def list_switches(sites: Sites, profile: str | None = None) -> list[SiteSwitches]:
    granted, rules = sites.granted(profile), {row.site: row.model_dump() for row in sites.rules().rows}
    names = sorted({*granted, *rules})
    return [SiteSwitches(**rules.get(site, {"site": site}), autopilot=site in granted) for site in names]


def set_switches(sites: Sites, change: SetSite, profile: str | None = None) -> None:
    """Autopilot belongs to a profile. Without one it can only be withdrawn, from all."""
    if change.site is None:
        return
    site = site_named(change.site)
    sites.switch(site, blocked=change.blocked, store=change.store, train=change.train, send=change.send)
    if change.autopilot is False or change.blocked:
        sites.revoke(site, None if change.blocked else profile)
    elif change.autopilot and profile:
        sites.grant(site, profile)
