"""Which addresses a webhook may have, so that no tenant can reach into the server's network."""

from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.utils.translation import gettext as _

from estimators.errors import BadInput

GLOBAL_UNICAST = ip_network("2000::/3")
"""Leaves out the ways to write an IPv4 address as IPv6: mapped, compatible and NAT64."""
NOT_PUBLIC = (
    ip_network("192.0.0.0/24"),  # Protocol assignments, which older Pythons call global.
    ip_network("168.63.129.16/32"),  # Azure's host agent.
    ip_network("2002::/16"),  # 6to4.
)


def is_allowed(address: str) -> bool:
    """Tell whether a webhook may call that IP address. Other text raises `ValueError`."""
    ip = ip_address(address)
    if settings.WEBHOOKS_PRIVATE:
        return True
    if isinstance(ip, IPv6Address) and ip not in GLOBAL_UNICAST:
        return False
    if not ip.is_global or ip.is_multicast:
        return False
    return not any(ip in network for network in NOT_PUBLIC)


def refusal() -> str:
    """Word the refusal of a host.

    It is the same for an unknown name as for a private one, or it would tell which names exist.
    """
    if settings.WEBHOOKS_PRIVATE:
        return _("The host's name was not found. Check the address.")
    return _(
        "The host has no public address. Whoever runs this server can allow private ones with "
        "BELTLAB_WEBHOOKS_PRIVATE=true."
    )


def check_url(text: str) -> None:
    """Refuse what can be told without the network. Each call looks a name up, and judges it."""
    url = _parse_http_url(text)
    if url is None:
        raise BadInput(_("Give an address like https://example.org/beltlab."))
    if url.userinfo:
        raise BadInput(_("Leave the user and password out of the address: calls are signed."))
    if _is_refused_without_look_up(url.host.rstrip(".")):
        raise BadInput(refusal())


def _parse_http_url(text: str) -> httpx.URL | None:
    """Parse an http or https address with a host and a possible port, or else give None."""
    try:
        url = httpx.URL(text)
        # Both parsers must take it: httpx makes the call, and urllib names the host in logs.
        if not urlsplit(text).hostname or " " in text:
            return None
        host = url.host.rstrip(".")
    except (httpx.InvalidURL, ValueError):
        return None
    if not host or url.scheme not in ("http", "https"):
        return None
    if url.port and not 0 < url.port < 2**16:
        return None
    return url


def _is_refused_without_look_up(host: str) -> bool:
    if host.split(".")[-1] == "localhost":
        host = "127.0.0.1"
    try:
        return not is_allowed(host)
    except ValueError:
        return False  # It is a name, not an IP address.
