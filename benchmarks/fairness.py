"""One tenant's upload and live estimate, alone and beside another's load, on a running `serve`.

BENCHMARK_LOADS chooses among the names of `LOADS`, with commas, in place of `USUAL_LOADS`.
BENCHMARK_DATABASE_URL names an empty PostgreSQL database to use instead of SQLite. Each ratio is to
the median time alone.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

import psutil

from benchmarks.data_sets import SHRIMP_LABELS
from benchmarks.fairness_loads import LOADS, USUAL_LOADS, BusyTenant
from benchmarks.serving import (
    SiteClient,
    provision,
    serving,
    use_scratch_site_on_chosen_database,
    wait_until,
)
from benchmarks.timing import cpu_seconds, report, seconds_once
from estimators.files.labels import LabelsFile

ALONE_S = 8
PAUSE_S = 0.2
POLL_EVERY_S = 0.02
IDLE_BELOW_CORES = 0.15
REST_WITHIN_S = 15
TARGET = 20


class Times(NamedTuple):
    uploads_s: list[float]
    estimates_s: list[float]
    """From the start of an upload until the API lists its estimate."""
    load_s: float


class QuietTenant:
    """It has two cameras, so that an estimate that is late hides no upload that is slow."""

    def __init__(self, url: str, image: bytes) -> None:
        self._image = image
        self._uploading = provision("uploading", "mass", organisation="Quiet")
        self._estimating = provision("estimating", "mass", organisation="Quiet")
        self._site = SiteClient(url)
        self._site.http.headers["Authorization"] = f"Bearer {self._uploading.token}"

    def times_beside(self, load: Callable[[], object]) -> Times:
        has_ended = Event()
        with ThreadPoolExecutor() as threads:
            upload = partial(self._upload, self._uploading.stream)
            uploads = threads.submit(_time_until, has_ended, upload)
            estimates = threads.submit(_time_until, has_ended, self.get_estimate)
            try:
                load_s = seconds_once(load)
            finally:
                has_ended.set()
        return Times(uploads.result(), estimates.result(), load_s)

    def get_estimate(self) -> None:
        stream_id = self._estimating.stream
        query = {"stream": str(stream_id), "since": self._upload(stream_id)}
        poll = partial(self._site.http.get, "/api/v1/estimates/", params=query)
        wait_until(lambda: bool(poll().json()["results"]), POLL_EVERY_S)

    def _upload(self, stream_id: int) -> str:
        captured_at = datetime.now(UTC).isoformat()
        self._site.post_frame(stream_id, self._image, {"captured_at": captured_at})
        return captured_at


def _time_until(has_ended: Event, work: Callable[[], object]) -> list[float]:
    times_s = [seconds_once(work)]
    while not has_ended.wait(PAUSE_S):
        times_s.append(seconds_once(work))
    return times_s


def run(data: Path, scratch: Path) -> None:
    chosen = os.environ.get("BENCHMARK_LOADS") or USUAL_LOADS
    loads = [LOADS[name] for name in chosen.split(",")]
    use_scratch_site_on_chosen_database(scratch)
    with serving() as site:
        busy = BusyTenant(site, data)
        filling = [sys.executable, "-m", "benchmarks.year_of_rollups", str(busy.ids.stream)]
        subprocess.run(filling, check=True)
        small_photo = LabelsFile(data / SHRIMP_LABELS).photos[0].path
        quiet = QuietTenant(str(site.http.base_url), small_photo.read_bytes())
        quiet.get_estimate()  # To warm up.

        _let_site_come_to_rest()
        alone = quiet.times_beside(partial(time.sleep, ALONE_S))
        _report("alone", alone, alone)
        for load in loads:
            work = load.prepare(busy)
            _let_site_come_to_rest()
            times = quiet.times_beside(work)
            _report(f"beside {load.words} ({times.load_s:.0f} s)", times, alone)


def _let_site_come_to_rest() -> None:
    """Wait for work that is left over, which would count against the next timing."""
    processes = psutil.Process().children(recursive=True)
    for _ in range(REST_WITHIN_S):
        before_s = cpu_seconds(processes)
        time.sleep(1)
        if cpu_seconds(processes) - before_s < IDLE_BELOW_CORES:
            return
    report("the site has not come to rest in", f"{REST_WITHIN_S} s")


def _report(what: str, times: Times, alone: Times) -> None:
    report(f"upload {what}", _figures(times.uploads_s, median(alone.uploads_s)))
    report(f"live estimate {what}", _figures(times.estimates_s, median(alone.estimates_s)))


def _figures(times_s: list[float], alone_s: float) -> str:
    usual_s = median(times_s)
    worst_s = max(times_s)
    verdict = "" if worst_s <= TARGET * alone_s else f"; OVER the target of {TARGET} x"
    return (
        f"median {1000 * usual_s:.0f} ms, {usual_s / alone_s:.1f} x; "
        f"worst of {len(times_s)} {1000 * worst_s:.0f} ms, {worst_s / alone_s:.1f} x{verdict}"
    )
