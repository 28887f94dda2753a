"""The addresses that a load balancer and Prometheus call. None knows a user or a tenant."""

import logging

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST

from beltlab.accounts.middleware import Handler, bearer_token
from beltlab.runtime import readiness
from beltlab.runtime.metrics import exposition

log = logging.getLogger(__name__)


def alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    faults = readiness.find_faults()
    if faults:
        log.warning("Not ready: %s", faults)
    states = {name: "failing" if name in faults else "ok" for name in readiness.CHECKS}
    # Requests do without the broker, so its outage must not take every web server out of service.
    blocking_faults = faults.keys() - {"broker"}
    return JsonResponse(states, status=503 if blocking_faults else 200)


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Metrics are off. Set BELTLAB_METRICS_TOKEN."}, status=404)
    token = bearer_token(request)
    if token is None or not constant_time_compare(token, settings.METRICS_TOKEN):
        detail = "Send 'Authorization: Bearer' and the value of BELTLAB_METRICS_TOKEN."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(exposition(), CONTENT_TYPE_LATEST)


PROBES: dict[str, Handler] = {"healthz": alive, "readyz": ready, "metrics": metrics}
