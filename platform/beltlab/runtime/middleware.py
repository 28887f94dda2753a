"""What the operator learns of each request, and what a caller learns of an outage."""

import logging
import sys
import time
from typing import Any

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse

from beltlab.accounts.middleware import Handler, access_of, is_for_api
from beltlab.jobs.outages import is_outage
from beltlab.runtime.metrics import count_request
from beltlab.runtime.probes import PROBES

log = logging.getLogger("beltlab.requests")

RETRY_AFTER_S = 5
UNAVAILABLE = "Beltlab cannot reach its database or its files just now. Try again in a moment."


def observe(get_response: Handler) -> Handler:
    """Answer the probes, turn an outage into a 503, and log and count every other request."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # Ahead of the checks of host and scheme: probes call each machine by its own address.
        probe = PROBES.get(request.path_info.removeprefix("/"))
        if probe:
            return probe(request)
        started = time.perf_counter()
        response = get_response(request)
        if getattr(request, "met_outage", False):
            response = _unavailable(request)
        _record(request, response.status_code, time.perf_counter() - started)
        return response

    return middleware


@receiver(got_request_exception)
def _note_outage(request: HttpRequest | None = None, **kwargs: Any) -> None:
    """Mark the request. Django makes a 500 where an exception arises, so `observe` sees none."""
    if request is not None and is_outage(sys.exception()):
        request.met_outage = True  # type: ignore[attr-defined]


def _unavailable(request: HttpRequest) -> HttpResponse:
    headers = {"Retry-After": str(RETRY_AFTER_S), "Cache-Control": "no-store"}
    if is_for_api(request):
        return JsonResponse({"detail": UNAVAILABLE}, status=503, headers=headers)
    return HttpResponse(UNAVAILABLE, "text/plain; charset=utf-8", status=503, headers=headers)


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
