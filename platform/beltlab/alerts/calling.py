"""Step 3 of an alert, for programs: the job that calls webhooks.

A host's name is looked up once, its addresses are judged (`addresses.py`), and the call is pinned
to one of those. A second look-up could give another address, inside the server's network.
"""

import asyncio
import hmac
import socket
import ssl
import time
from contextlib import closing
from functools import cache

import httpx
from django.utils.translation import gettext as _

from beltlab.alerts.addresses import is_allowed, refusal
from beltlab.alerts.attempts import AttemptResult, ResultsByDeliveryId, record_attempts
from beltlab.alerts.models import Delivery, Webhook
from beltlab.jobs.kinds import Commit

DEADLINE_S = 5.0
"""For a whole call. httpx's own limits hold for each read, and a receiver could drip bytes."""
CONNECT_S = 2.0


def call_webhooks(delivery_ids: list[int]) -> Commit:
    """Make one attempt at each of the deliveries that still wait."""
    waiting = Delivery.objects.filter(pk__in=delivery_ids, state=Delivery.State.WAITING)
    # Read now, since Django allows no query inside an event loop.
    deliveries = list(waiting.select_related("webhook"))

    # Not `asyncio.run`, which would wait for a name look-up that has been given up on.
    with closing(asyncio.new_event_loop()) as loop:
        results = loop.run_until_complete(_call_all(deliveries))
        loop.run_until_complete(loop.shutdown_asyncgens())

    def commit() -> None:
        record_attempts(results)

    return commit


async def _call_all(deliveries: list[Delivery]) -> ResultsByDeliveryId:
    """Call all at once, so that a batch takes no longer than its slowest call."""
    calls = {}
    for delivery in deliveries:
        if delivery.webhook:
            calls[delivery.pk] = _call_within_deadline(delivery.webhook, delivery.body)
    results = await asyncio.gather(*calls.values())
    return dict(zip(calls, results, strict=True))


async def _call_within_deadline(webhook: Webhook, body: str) -> AttemptResult:
    try:
        async with asyncio.timeout(DEADLINE_S):
            return await _call(webhook, body)
    except TimeoutError:
        return AttemptResult(_("No answer within %(seconds)g s.") % {"seconds": DEADLINE_S})
    except (httpx.HTTPError, OSError):
        return AttemptResult(_("The connection broke off, or the answer was not HTTP."))


async def _call(webhook: Webhook, body: str) -> AttemptResult:
    """Post to the first of the host's addresses that connects, if all of them are allowed."""
    url = httpx.URL(webhook.url)
    addresses = await _look_up(url.raw_host.decode())
    if not addresses or not all(is_allowed(address) for address in addresses):
        return AttemptResult(refusal())
    for address in addresses:
        request = _pinned_request(url, address, body.encode(), webhook.secret)
        try:
            status = await _send(request)
        except (httpx.ConnectError, httpx.ConnectTimeout, ssl.SSLError):
            continue
        return _result_of(status)
    return AttemptResult(_("No connection. Check the address, and its certificate."))


async def _look_up(host: str) -> list[str]:
    """List the host's IP addresses, each once. An unknown host has none."""
    loop = asyncio.get_running_loop()
    try:
        entries = await loop.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    addresses = []
    for _family, _type, _protocol, _name, socket_address in entries:
        address = str(socket_address[0])
        if address not in addresses:
            addresses.append(address)
    return addresses


def _pinned_request(url: httpx.URL, address: str, body: bytes, secret: str) -> httpx.Request:
    """Build a signed POST that connects to `address`, and still asks for the URL's own host."""
    timestamp = str(int(time.time()))
    signed = f"{timestamp}.".encode() + body
    signature = hmac.new(secret.encode(), signed, "sha256").hexdigest()
    return httpx.Request(
        "POST",
        url.copy_with(host=address),
        content=body,
        headers={
            "Host": url.netloc.decode(),
            "User-Agent": "Beltlab",
            "Content-Type": "application/json",
            "Beltlab-Timestamp": timestamp,
            "Beltlab-Signature": f"sha256={signature}",
        },
        # The certificate is checked against `sni_hostname`.
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_S}},
    )


async def _send(request: httpx.Request) -> int:
    """Send the request, and return the answer's status. Its body is never read."""
    # A bare transport takes no proxy from the environment and follows no redirect.
    async with httpx.AsyncHTTPTransport(verify=_tls_context()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
        return response.status_code


def _result_of(status: int) -> AttemptResult:
    if httpx.codes.is_redirect(status):
        text = _("HTTP %(status)d. Redirects are not followed: give the final address.")
        return AttemptResult(text % {"status": status})
    return AttemptResult(f"HTTP {status}", delivered=httpx.codes.is_success(status))


@cache
def _tls_context() -> ssl.SSLContext:
    """Trust the system's certificates, among which a plant can put its own authority's."""
    return ssl.create_default_context()
