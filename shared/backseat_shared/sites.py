"""What counts as a site. The extension has the same two rules in `sites.ts`."""

import ipaddress
import re
from urllib.parse import urlsplit

from backseat_shared.errors import BackseatError

DEFAULT_PORTS = {"http": 80, "https": 443}


def site_of(url: str) -> str | None:
    """The host without `www.`, with its port if that is not the default. None unless it is http or https."""
    try:
        parts = urlsplit(url.strip().replace("\\", "/"))  # as browsers read a backslash
        host, port = (parts.hostname or "").rstrip("."), parts.port
        host = host if host.isascii() else host.encode("idna").decode()
    except ValueError:
        return None
    if parts.scheme not in DEFAULT_PORTS or not host:
        return None
    host = f"[{host}]" if ":" in host else host.removeprefix("www.")
    return host if port in (None, DEFAULT_PORTS[parts.scheme]) else f"{host}:{port}"


def covers(rule: str, site: str) -> bool:
    """A rule for a site holds for its subdomains too, and for every port unless it names one."""
    return any(each == rule or each.endswith(f".{rule}") for each in (site, re.sub(r":\d+$", "", site)))


def with_scheme(typed: str) -> str:
    """Supplies a missing scheme as people mean it: http for this machine and bare addresses, else https."""
    url = typed.strip()
    if not re.match(r"[a-zA-Z][\w+.-]*:(?!\d+(/|$))", url) and site_of(f"http://{url}"):
        host = urlsplit(f"//{url}").hostname or ""
        try:
            plain = host == "localhost" or bool(ipaddress.ip_address(host))
        except ValueError:
            plain = False
        url = f"{'http' if plain else 'https'}://{url}"
    return url


def parse_site(typed: str) -> str:
    """Reads a site, or any address on it, as people write them."""
    text = typed.strip().removeprefix("*.")
    site = None if any(map(str.isspace, text)) else site_of(with_scheme(text))
    if site is None:
        raise BackseatError(f"{typed!r} is not a site. Write it like example.com or localhost:8000.")
    return site
