"""Intake and workers apart, on PostgreSQL, Valkey and S3. See `services.sh` for the programs."""

import os
import shlex
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psycopg

from benchmarks.serving import Session, running, use_folder
from benchmarks.timing import beltlab, report
from estimators.files.labels import LabelsFile

SERVICES = Path(__file__).parents[1] / "infra/services.sh"


def run(data: Path, scratch: Path) -> None:
    scratch.chmod(0o711)  # PostgreSQL runs as another user.
    said = subprocess.run(
        [SERVICES, "start", scratch / "services"], stdout=subprocess.PIPE, text=True, check=True
    )
    use_folder(
        scratch, **dict(word.split("=", 1) for word in shlex.split(said.stdout) if "=" in word)
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as stack:
        stack.callback(subprocess.call, [str(SERVICES), "stop", f"{scratch}/services"])
        beltlab("migrate")
        stack.enter_context(running("web", "--port", port))
        database = stack.enter_context(
            psycopg.connect(os.environ["BELTLAB_DATABASE_URL"], autocommit=True)
        )
        session = Session(f"http://127.0.0.1:{port}")
        session.until(lambda: _answers(session))
        for what, quantity, photo, count in (
            (
                "640 x 360 mass",
                "mass",
                LabelsFile(data / "real/shrimp/labels.csv").photos[0].path,
                1500,
            ),
            ("4096 px", "psd", data / "simulated/line_frame/f0.jpg", 48),
        ):
            for workers in (1, 2):
                made = session.provision(
                    quantity, "--mm-per-px", 0.37, stream=f"{quantity} {workers}"
                )
                taken = _send(session, made["stream"], photo.read_bytes(), count)
                done = _estimate(session, database, made["stream"], count, workers)
                report(
                    f"{what} frames a second, workers: {workers}",
                    f"{done:.3g}; intake alone {taken:.3g}",
                )
            report(
                f"{what}: bytes of a frame's rows, without indexes",
                str(_bytes(database, made["stream"])),
            )


def _answers(session: Session) -> bool:
    with suppress(httpx.TransportError):
        return session.http.get("/healthz").is_success
    return False


def _send(session: Session, stream: int, image: bytes, count: int) -> float:
    def send(number: int) -> None:
        fields = {
            "captured_at": (datetime.now(UTC) - timedelta(hours=1, seconds=number)).isoformat()
        }
        session.http.post(
            f"/api/v1/streams/{stream}/frames/", data=fields, files={"image": image}
        ).raise_for_status()

    start = time.perf_counter()
    with ThreadPoolExecutor(4) as senders:
        list(senders.map(send, range(count)))
    return count / (time.perf_counter() - start)


def _estimate(
    session: Session, database: psycopg.Connection, stream: int, count: int, workers: int
) -> float:
    """From when a sixth are done, so that starting up does not count."""

    def done() -> int:
        return next(
            database.execute(
                "SELECT count(*) FROM estimates_estimate WHERE stream_id = %s", [stream]
            )
        )[0]

    with ExitStack() as stack:
        for arguments in (["scheduler"], *[["worker", "cpu"]] * workers):
            stack.enter_context(running(*arguments))
        session.until(lambda: done() >= count // 6)
        first, start = done(), time.perf_counter()
        session.until(lambda: done() == count, 0.1)
        return (count - first) / (time.perf_counter() - start)


def _bytes(database: psycopg.Connection, stream: int) -> int:
    query = """SELECT avg(pg_column_size(f.*) + pg_column_size(e.*) + pg_column_size(x.*))
        FROM frames_frame f JOIN estimates_estimate e ON e.frame_id = f.id
        JOIN estimates_framefeatures x ON x.frame_id = f.id WHERE f.stream_id = %s"""
    return round(next(database.execute(query, [stream]))[0])
