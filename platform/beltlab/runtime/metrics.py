"""Figures for Prometheus: the requests that this machine served, and the queues of the site."""

import math
import os
import shutil
from collections.abc import Iterator, Mapping

from django.db import Error
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from beltlab.jobs.models import Job, Queue, WorkerPulse

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
ROOM_FOR_A_SERIES_BYTES = 2**20

_known_series: set[tuple[str, str, int]] = set()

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
    """Count by route and not by path, so that no caller can add series, nor put a secret in one."""
    if method not in METHODS:
        method = "other"
    series = (route, method, status)
    if series not in _known_series and not _has_room_for_a_series():
        return
    _known_series.add(series)
    _requests.labels(route, method, status).inc()
    _latency.labels(route).observe(seconds)


def _has_room_for_a_series() -> bool:
    """The counts are in a mapped file. On a full disk, a new page of it kills the process."""
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    return not folder or shutil.disk_usage(folder).free >= ROOM_FOR_A_SERIES_BYTES


def exposition() -> bytes:
    """Write all figures in Prometheus's text format."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_of_this_process)
    registry.register(_QueueCollector())
    return generate_latest(registry)


class _QueueCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = _queue_gauges()
        except Error:
            gauges = []  # The requests' figures matter most just then.
        yield GaugeMetricFamily("beltlab_database_up", "1 if it answers.", 1.0 if gauges else 0.0)
        yield from gauges


def _queue_gauges() -> list[GaugeMetricFamily]:
    now = timezone.now()
    due = Job.across_tenants.filter(state=Job.State.QUEUED, due_at__lte=now)
    running = Job.across_tenants.filter(state=Job.State.RUNNING)
    failed = Job.across_tenants.filter(state=Job.State.FAILED)

    oldest_due = due.values_list("queue").annotate(Min("due_at"))
    waits_s = {queue: (now - due_at).total_seconds() for queue, due_at in oldest_due}
    silences_s = dict.fromkeys(Queue.values, math.inf)
    for pulse in WorkerPulse.objects.all():
        silences_s[pulse.queue] = (now - pulse.seen_at).total_seconds()

    return [
        _gauge("beltlab_jobs_waiting", "Jobs that are due.", _count_by_queue(due)),
        _gauge("beltlab_jobs_running", "Jobs that a worker holds.", _count_by_queue(running)),
        _gauge(
            "beltlab_jobs_failed", "Jobs given up in the last 30 days.", _count_by_queue(failed)
        ),
        _gauge(
            "beltlab_oldest_job_seconds",
            "For how long the oldest waiting job has been due.",
            waits_s,
        ),
        _gauge("beltlab_worker_silence_seconds", "Since any worker's last pulse.", silences_s),
    ]


def _count_by_queue(jobs: QuerySet[Job]) -> dict[str, int]:
    return dict(jobs.values_list("queue").annotate(Count("pk")))


def _gauge(name: str, meaning: str, by_queue: Mapping[str, float]) -> GaugeMetricFamily:
    """Make a gauge with a value for every queue, which is 0 where none is given."""
    values: dict[str, float] = dict.fromkeys(Queue.values, 0)
    values.update(by_queue)
    gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
    for queue, value in values.items():
        gauge.add_metric([queue], value)
    return gauge
