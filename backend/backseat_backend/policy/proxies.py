"""Keeps requests to this computer away from the system's proxy, which would be sent pages and keys."""

import ipaddress
import socket

import httpx2

from backseat_shared.sites import host_of

_OWN_NAMES = ("localhost", "localhost.localdomain", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback")


def is_loopback(url: str) -> bool:
    """Tells whether the address names this computer, without asking a name server."""
    host = host_of(url) or ""
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host in (*_OWN_NAMES, socket.gethostname().lower()) or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0, and people copy it


def transport_for(url: str) -> httpx2.AsyncHTTPTransport | None:
    """Returns a direct transport for this computer. With None, a client follows the proxy settings."""
    return httpx2.AsyncHTTPTransport() if is_loopback(url) else None
