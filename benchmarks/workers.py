"""Intake and workers apart, on PostgreSQL, Valkey and S3. See `services.sh` for the programs."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psycopg

from benchmarks.data_sets import (
    LINE_FRAME,
    LINE_MM_PER_PX,
    SHRIMP_LABELS,
)
from benchmarks.serving import SiteClient, running, use_scratch_site, wait_until
from benchmarks.timing import report, run_beltlab
from estimators.files.labels import LabelsFile

SERVICES = Path(__file__).parents[1] / "infra/services.sh"


def run(data: Path, scratch: Path) -> None:
    shrimp = LabelsFile(data / SHRIMP_LABELS).photos[0].path
    with _services(scratch):
        run_beltlab("migrate")
        port = _free_port()
        database_url = os.environ["BELTLAB_DATABASE_URL"]
        with (
            running("web", "--port", port),
            psycopg.connect(database_url, autocommit=True) as database,
        ):
            site = SiteClient(f"http://127.0.0.1:{port}")
            wait_until(lambda: _is_up(site))
            _report_frames(site, database, "640 x 360 mass", "mass", shrimp, count=1500)
            _report_frames(site, database, "4096 px", "psd", data / LINE_FRAME, count=48)


@contextmanager
def _services(scratch: Path) -> Iterator[None]:
    """Run PostgreSQL, Valkey and S3 during the block, and point Beltlab at them."""
    scratch.chmod(0o711)  # PostgreSQL runs as another user.
    folder = scratch / "services"
    script = subprocess.run(
        [SERVICES, "start", folder], stdout=subprocess.PIPE, text=True, check=True
    )
    try:
        variables = {}
        for word in shlex.split(script.stdout):
            if "=" in word:
                name, value = word.split("=", 1)
                variables[name] = value
        use_scratch_site(scratch, **variables)
        yield
    finally:
        subprocess.call([SERVICES, "stop", folder])


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _is_up(site: SiteClient) -> bool:
    with suppress(httpx.TransportError):
        return site.http.get("/healthz").is_success
    return False


def _report_frames(
    site: SiteClient,
    database: psycopg.Connection,
    what: str,
    quantity: str,
    photo: Path,
    count: int,
) -> None:
    for workers in (1, 2):
        name = f"{quantity} {workers}"
        ids = site.provision(quantity, "--mm-per-px", LINE_MM_PER_PX, stream_name=name)
        intake_rate = _intake_rate(site, ids.stream, photo.read_bytes(), count)
        worker_rate = _worker_rate(database, ids.stream, count, workers)
        figure = f"{worker_rate:.3g}; intake alone {intake_rate:.3g}"
        report(f"{what} frames a second, workers: {workers}", figure)
    row_bytes = _bytes_per_frame(database, ids.stream)
    report(f"{what}: bytes of a frame's rows, without indexes", str(row_bytes))


def _intake_rate(site: SiteClient, stream_id: int, image: bytes, count: int) -> float:
    """Upload frames from four threads, and give how many are taken in a second."""

    def send(number: int) -> None:
        captured_at = datetime.now(UTC) - timedelta(hours=1, seconds=number)
        site.post_frame(stream_id, image, {"captured_at": captured_at.isoformat()})

    start = time.perf_counter()
    with ThreadPoolExecutor(4) as senders:
        list(senders.map(send, range(count)))
    return count / (time.perf_counter() - start)


def _worker_rate(database: psycopg.Connection, stream_id: int, count: int, workers: int) -> float:
    """Give the frames a second from when a sixth are done, so that starting up does not count."""

    def done() -> int:
        query = "SELECT count(*) FROM estimates_estimate WHERE stream_id = %s"
        return next(database.execute(query, [stream_id]))[0]

    with ExitStack() as processes:
        processes.enter_context(running("scheduler"))
        for _ in range(workers):
            processes.enter_context(running("worker", "cpu"))
        wait_until(lambda: done() >= count // 6)
        done_at_start = done()
        start = time.perf_counter()
        wait_until(lambda: done() == count, every_s=0.1)
        return (count - done_at_start) / (time.perf_counter() - start)


def _bytes_per_frame(database: psycopg.Connection, stream_id: int) -> int:
    query = """
        SELECT avg(
            pg_column_size(frame.*) + pg_column_size(estimate.*) + pg_column_size(features.*)
        )
        FROM frames_frame frame
        JOIN estimates_estimate estimate ON estimate.frame_id = frame.id
        JOIN estimates_framefeatures features ON features.frame_id = frame.id
        WHERE frame.stream_id = %s
    """
    return round(next(database.execute(query, [stream_id]))[0])
