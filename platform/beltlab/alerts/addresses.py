"""Which addresses a webhook may have, so that no tenant can reach into the server's network."""

from contextlib import suppress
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
    ip = ip_address(address)
    if settings.WEBHOOKS_PRIVATE:
        return True
    if isinstance(ip, IPv6Address) and ip not in GLOBAL_UNICAST:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in NOT_PUBLIC)


def refusal() -> str:
    """The same for an unknown name as for a private one, or it would tell which names exist."""
    if settings.WEBHOOKS_PRIVATE:
        return _("The host's name was not found. Check the address.")
    return _(
        "The host has no public address. Whoever runs this server can allow private ones with "
        "BELTLAB_WEBHOOKS_PRIVATE=true."
    )


def check_url(text: str) -> None:
    """What can be told without the network. A name is looked up, and judged, at each call."""
    try:
        url = httpx.URL(text)
        host = url.host.rstrip(".") if urlsplit(text).hostname and " " not in text else ""
    except (httpx.InvalidURL, ValueError):
        url, host = httpx.URL(), ""
    if not host or url.scheme not in ("http", "https") or not 0 < (url.port or 1) < 2**16:
        raise BadInput(_("Give an address like https://example.org/beltlab."))
    if url.userinfo:
        raise BadInput(_("Leave the user and password out of the address: calls are signed."))
    allowed = True
    with suppress(ValueError):
        allowed = is_allowed("127.0.0.1" if host.split(".")[-1] == "localhost" else host)
    if not allowed:
        raise BadInput(refusal())
