"""What the operator learns of each request, and what a caller learns of an outage."""

import logging
import sys
import time
from typing import Any

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse

from beltlab.accounts.middleware import Handler, access_of, is_for_api
from beltlab.jobs.outages import is_full_disk, is_outage
from beltlab.runtime.metrics import count_request
from beltlab.runtime.probes import PROBES

log = logging.getLogger("beltlab.requests")

RETRY_AFTER_S = 5
UNAVAILABLE = "Beltlab cannot reach its database or its files just now. Try again in a moment."
FULL_DISK_RETRY_AFTER_S = 30
DISK_IS_FULL = "The server's disk is full. Try again once its operator has freed some space."


def observe(get_response: Handler) -> Handler:
    """Answer the probes, turn an outage into a 503 or 507, and log and count other requests."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Ahead of the checks of host and scheme: probes call each machine by its own address.
        probe = PROBES.get(request.path_info.removeprefix("/"))
        if probe:
            return probe(request)
        started = time.perf_counter()
        response = get_response(request)
        if getattr(request, "met_full_disk", False):
            response = _come_again(request, DISK_IS_FULL, 507, FULL_DISK_RETRY_AFTER_S)
        elif getattr(request, "met_outage", False):
            response = _come_again(request, UNAVAILABLE, 503, RETRY_AFTER_S)
        _record(request, response.status_code, time.perf_counter() - started)
        return response

    return middleware


@receiver(got_request_exception)
def _note_outage(request: HttpRequest | None = None, **kwargs: Any) -> None:
    """Mark the request. Django makes a 500 where an exception arises, so `observe` sees none."""
    if request is not None and is_outage(sys.exception()):
        request.met_outage = True  # type: ignore[attr-defined]
        request.met_full_disk = is_full_disk(sys.exception())  # type: ignore[attr-defined]


def _come_again(request: HttpRequest, reason: str, status: int, wait_s: int) -> HttpResponse:
    headers = {"Retry-After": str(wait_s), "Cache-Control": "no-store"}
    if is_for_api(request):
        return JsonResponse({"detail": reason}, status=status, headers=headers)
    return HttpResponse(reason, "text/plain; charset=utf-8", status=status, headers=headers)


def _record(request: HttpRequest, status: int, seconds: float) -> None:
    route = f"/{request.resolver_match.route}" if request.resolver_match else "none"
    count_request(route, request.method or "", status, seconds)
    access = access_of(request)
    fields = {
        "method": request.method,
        "route": route,
        "status": status,
        "duration_ms": round(seconds * 1000, 1),
        "organisation": access.organisation.pk if access else None,
    }
    log.info("%s %r %s", request.method, request.path, status, extra={"fields": fields})
