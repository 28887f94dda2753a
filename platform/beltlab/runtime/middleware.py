"""What the operator learns of each request, and what a caller learns of an outage."""

import logging
import sys
import time
from typing import Any

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse

from beltlab.accounts.middleware import Handler, access_of
from beltlab.jobs.outages import is_outage
from beltlab.runtime.metrics import count_request
from beltlab.runtime.probes import PROBES

log = logging.getLogger("beltlab.requests")

RETRY_AFTER_S = 5
UNAVAILABLE = "Beltlab cannot reach its database or its files just now. Try again in a moment."


def observe(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        # Ahead of the checks of host and scheme: probes call each machine by its own address.
        if probe := PROBES.get(request.path_info[1:]):
            return probe(request)
        started = time.perf_counter()
        response = get_response(request)
        if vars(request).get("met_outage"):
            response = _unavailable(request)
        _record(request, response.status_code, time.perf_counter() - started)
        return response

    return middleware


@receiver(got_request_exception)
def _note_outage(request: HttpRequest | None = None, **kwargs: Any) -> None:
    """Django turns an exception into a 500 where it arises, so no outer middleware sees it."""
    if request is not None and is_outage(sys.exception()):
        vars(request)["met_outage"] = True


def _unavailable(request: HttpRequest) -> HttpResponse:
    headers = {"Retry-After": str(RETRY_AFTER_S), "Cache-Control": "no-store"}
    if request.path_info.startswith("/api/"):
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
        "organisation": access and access.organisation.pk,
    }
    log.info("%s %r %s", request.method, request.path, status, extra={"fields": fields})
