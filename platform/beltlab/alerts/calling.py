"""Calling webhooks."""

import asyncio
import hmac
import socket
import ssl
import time
from contextlib import closing, suppress
from functools import cache, partial

import httpx
from django.utils.translation import gettext as _

from beltlab.alerts.addresses import is_allowed, refusal
from beltlab.alerts.deliveries import DeliveryResult, record_results
from beltlab.alerts.models import Delivery, Webhook
from beltlab.jobs.kinds import Commit

DEADLINE_S = 5.0
"""For a whole call. httpx's own limits hold for each read, and a receiver could drip bytes."""
CONNECT_S = 2.0


def call_webhooks(delivery_ids: list[int]) -> Commit:
    """All at once, so that a batch takes no longer than its slowest call."""
    waiting = Delivery.objects.filter(pk__in=delivery_ids, state=Delivery.State.WAITING)
    calls = [(d, d.webhook) for d in waiting.select_related("webhook") if d.webhook]

    async def call_all() -> dict[int, DeliveryResult]:
        outcomes = await asyncio.gather(*(_call(*call) for call in calls))
        return {call[0].pk: outcome for call, outcome in zip(calls, outcomes, strict=True)}

    # Not `asyncio.run`, which would wait for a name look-up that has been given up on.
    with closing(asyncio.new_event_loop()) as loop:
        outcomes = loop.run_until_complete(call_all())
        loop.run_until_complete(loop.shutdown_asyncgens())
    return partial(record_results, outcomes)


async def _call(delivery: Delivery, webhook: Webhook) -> DeliveryResult:
    try:
        async with asyncio.timeout(DEADLINE_S):
            url = httpx.URL(webhook.url)
            addresses = await _addresses_of(url.raw_host.decode())
            if not addresses or not all(map(is_allowed, addresses)):
                return DeliveryResult(refusal())
            for address in addresses:
                with suppress(httpx.ConnectError, httpx.ConnectTimeout, ssl.SSLError):
                    return _judged(await _post(url, address, delivery, webhook.secret))
            return DeliveryResult(_("No connection. Check the address, and its certificate."))
    except TimeoutError:
        return DeliveryResult(_("No answer within %(seconds)g s.") % {"seconds": DEADLINE_S})
    except (httpx.HTTPError, OSError):
        return DeliveryResult(_("The connection broke off, or the answer was not HTTP."))


async def _addresses_of(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _post(url: httpx.URL, address: str, delivery: Delivery, secret: str) -> int:
    """To the address that was judged: a second look-up of the name could give another."""
    body, timestamp = delivery.body.encode(), str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hexdigest()
    request = httpx.Request(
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
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_S}},
    )
    # A bare transport takes no proxy from the environment and follows no redirect.
    async with httpx.AsyncHTTPTransport(verify=_trust()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()  # The body is never read.
        return response.status_code


def _judged(status: int) -> DeliveryResult:
    if 300 <= status < 400:
        text = _("HTTP %(status)d. Redirects are not followed: give the final address.")
        return DeliveryResult(text % {"status": status})
    return DeliveryResult(f"HTTP {status}", delivered=200 <= status < 300)


@cache
def _trust() -> ssl.SSLContext:
    """The system's certificates, among which a plant can put its own authority's."""
    return ssl.create_default_context()
