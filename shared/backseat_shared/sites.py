"""What counts as a site. The extension has the same two rules in `sites.ts`, and Chrome spells its hosts."""

import ipaddress
import re
import socket
import unicodedata
from urllib.parse import unquote, urlsplit

import idna

from backseat_shared.errors import BackseatError

DEFAULT_PORTS = {"http": 80, "https": 443}

_ENDS_IN_A_NUMBER = re.compile(r"(^|\.)(\d+|0x[\da-f]*)$")
"""Chrome reads such a host as an IPv4 address."""
_HOST = re.compile(r"([a-z\d_-]{1,63}\.)*[a-z\d_-]{1,63}|\[[\da-f:]+\]")
_AROUND = "\"'`<>(){},;!|“”‘’„‚«»‹›「」、 \t\r\n"  # noqa: RUF001
"""What comes along when a name is copied out of a sentence or a list."""
_LONGEST_HOST = 253


def _spell_name(name: str) -> str:
    """Spells a host as the URL standard does. Python's own codec is an older one, which turns ß into ss."""
    name = unquote(name)
    labels = (name.lower() if name.isascii() else idna.uts46_remap(name, std3_rules=False)).rstrip(".").split(".")
    name = ".".join(each if each.isascii() else f"xn--{each.encode('punycode').decode()}" for each in labels)
    return socket.inet_ntoa(socket.inet_aton(name)) if _ENDS_IN_A_NUMBER.search(name) else name


def _spell_ipv6(name: str) -> str:
    address = ipaddress.IPv6Address(name)
    if address.ipv4_mapped:  # which Python writes with dots from 3.13 on
        return f"[::ffff:{int(address) >> 16 & 0xFFFF:x}:{int(address) & 0xFFFF:x}]"
    return f"[{address}]"


def _read_address(url: str) -> tuple[str, int | None] | None:
    """Returns the host, and the port if that is not the default."""
    try:
        parts = urlsplit(url.strip().replace("\\", "/"))  # as browsers read a backslash
        if parts.scheme not in DEFAULT_PORTS or not parts.hostname:
            return None
        # Not `hostname`, whose lower case is not the standard's for a Greek sigma.
        written = parts.netloc.rpartition("@")[2].partition(":")[0]
        host = _spell_ipv6(parts.hostname) if ":" in parts.hostname else _spell_name(written)
        return (host, None if parts.port == DEFAULT_PORTS[parts.scheme] else parts.port) if host else None
    except (ValueError, OSError):
        return None


def host_of(url: str) -> str | None:
    """Returns the host as Chrome writes it, or None unless the address is http or https."""
    return found[0] if (found := _read_address(url)) else None


def site_of(url: str) -> str | None:
    """Returns the host without `www.`, with its port if that is not the default. None unless it is http or https."""
    if (found := _read_address(url)) is None:
        return None
    host, port = found[0].removeprefix("www."), found[1]
    return host if port is None else f"{host}:{port}"


def domain_of(url: str) -> str:
    """Returns roughly the registered domain: the last two labels of a name, or a whole IP address."""
    host = host_of(url) or ""
    return host if _ENDS_IN_A_NUMBER.search(host) else ".".join(host.split(".")[-2:])


def covers(rule: str, site: str) -> bool:
    """Tells whether a rule holds for a site. It covers subdomains too, and every port unless it names one."""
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


def _refuse(typed: str, reason: str) -> BackseatError:
    shown = re.sub(r"[^/]*@|(?<=[?#]).*", "", typed)[:100]  # without a password or a token
    return BackseatError(f"{shown!r} is not a site: {reason}. Write it like example.com or localhost:8000.")


def parse_site(typed: str) -> str:
    """Reads a site, or any address on it, as people write them. It returns Chrome's spelling, or says why not.

    The ports 80 and 443 are left out, since Chrome never writes them.
    """
    text = "".join(each for each in typed if unicodedata.category(each) not in ("Cf", "Cs"))  # which cannot be seen
    text = re.sub(f"^[{_AROUND}]+|(?<![{_AROUND}.])[{_AROUND}.]+$", "", text.strip()).strip()
    text = re.sub(r"^(https?:[/\\]*(?!\d+$)|(\*:)?//)", "", text, flags=re.IGNORECASE)
    authority, rest = re.split(r"(?=[/\\?#])|$", text, maxsplit=1)
    authority = re.sub(r"^\*?\.", "", authority.rpartition("@")[2])
    if re.search(r"\s|[,;|]['\"]?https?://|/[,;|]", text) or re.search("[,;|]", authority):
        raise _refuse(typed, "give one name at a time, with no space or comma in it")
    if rest.startswith("//") or re.fullmatch(r"[a-zA-Z-]+:([a-zA-Z].*)?", authority):
        raise _refuse(typed, "only http:// or https:// may come before the name, and only a port after a colon")
    if "*" in authority:
        raise _refuse(typed, "a site takes no wildcard, and covers its subdomains and ports without one")
    if authority.count(":") > 1 and not authority.startswith("["):
        authority = f"[{authority}]"
    if (found := _read_address(f"http://{authority}")) is None or found[1] == 0:
        raise _refuse(typed, "it has no valid name, or its port is not a number from 1 to 65535")
    host, port = found
    if len(host) > _LONGEST_HOST or not _HOST.fullmatch(host):
        raise _refuse(typed, "a name has only letters, digits and hyphens, with single dots between them")
    is_ipv4 = _ENDS_IN_A_NUMBER.search(host)
    if is_ipv4 and (host != authority.partition(":")[0].rstrip(".") or re.fullmatch(r"/\d\d?", rest)):
        raise _refuse(typed, "an IP address has four plain numbers, and a range of them cannot be given")
    return host.removeprefix("www.") + ("" if port in (None, *DEFAULT_PORTS.values()) else f":{port}")
