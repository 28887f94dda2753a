"""Figures for Prometheus: the requests that this machine served, and the queues of the site."""

import os
from collections.abc import Iterator

from django.db import Error
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from beltlab.jobs.models import Job, Queue, WorkerPulse

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

_of_this_process = CollectorRegistry()
_requests = Counter(
    "beltlab_requests",
    "Requests answered.",
    ["route", "method", "status"],
    registry=_of_this_process,
)
_latency = Histogram(
    "beltlab_request_seconds",
    "From a request's start to that of its answer.",
    ["route"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60),
    registry=_of_this_process,
)


def count_request(route: str, method: str, status: int, seconds: float) -> None:
    """By route and not by path, so that no caller can add series, nor put a secret in one."""
    _requests.labels(route, method if method in METHODS else "other", status).inc()
    _latency.labels(route).observe(seconds)


def exposition() -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_of_this_process)
    registry.register(_Queues())
    return generate_latest(registry)


class _Queues(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(_queue_gauges())
        except Error:
            gauges = []  # The requests' figures matter most just then.
        yield GaugeMetricFamily("beltlab_database_up", "1 if it answers.", float(bool(gauges)))
        yield from gauges


def _queue_gauges() -> Iterator[GaugeMetricFamily]:
    now, jobs = timezone.now(), Job.across_tenants
    due = jobs.filter(state=Job.State.QUEUED, due_at__lte=now).values_list("queue")
    running = jobs.filter(state=Job.State.RUNNING).values_list("queue")
    failed = jobs.filter(state=Job.State.FAILED).values_list("queue")
    idle: dict[str, float] = dict.fromkeys(Queue.values, 0)
    waits = {queue: (now - at).total_seconds() for queue, at in due.annotate(Min("due_at"))}
    silences = dict.fromkeys(Queue.values, float("inf")) | {
        pulse.queue: (now - pulse.seen_at).total_seconds() for pulse in WorkerPulse.objects.all()
    }
    for name, meaning, values in (
        ("jobs_waiting", "Jobs that are due.", dict(due.annotate(Count("pk")))),
        ("jobs_running", "Jobs that a worker holds.", dict(running.annotate(Count("pk")))),
        ("jobs_failed", "Jobs given up in the last 30 days.", dict(failed.annotate(Count("pk")))),
        ("oldest_job_seconds", "For how long the oldest waiting job has been due.", waits),
        ("worker_silence_seconds", "Since any worker's last pulse.", silences),
    ):
        gauge = GaugeMetricFamily(f"beltlab_{name}", meaning, labels=["queue"])
        for queue, value in (idle | values).items():
            gauge.add_metric([queue], value)
        yield gauge
