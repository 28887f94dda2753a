"""The database's bytes for each frame, by table and index, at one frame a second.

Photos go through intake and the worker, and their rows are then repeated for 20 minutes. It
measures SQLite, or else the empty PostgreSQL database that BENCHMARK_DATABASE_URL names.
"""

import csv
import hashlib
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmarks.data_sets import CUT_FACES
from benchmarks.serving import provision, use_scratch_site_on_chosen_database
from benchmarks.timing import report

if TYPE_CHECKING:
    from beltlab.streams.models import Stream

FRAMES = 1200
PHOTOS = 16
TRAINING_PHOTOS = 28
FRAMES_A_DAY = 57_600
FIRST_ID = 20_000_000
"""That of a camera's second year. SQLite stores a larger number in more bytes."""
START = datetime(2026, 3, 2, 8, 0, 0, 123_456, UTC)
TABLES = {
    "frame": "frames_frame",
    "features": "estimates_framefeatures",
    "estimate": "estimates_estimate",
    "roll-ups": "estimates_rollup",
}
SQLITE_SIZES = """
    SELECT tbl_name, dbstat.name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name)
    GROUP BY dbstat.name
"""
POSTGRES_SIZES = """
    SELECT relname, relname, pg_table_size(relid) FROM pg_stat_user_tables UNION ALL
    SELECT relname, indexrelname, pg_relation_size(indexrelid) FROM pg_stat_user_indexes
"""


class Case(NamedTuple):
    name: str
    quantity: str
    folder: str
    options: str
    is_trained: bool = True


CASES = (
    Case("size, uncalibrated", "psd", "real/plant_ore", "--mm-per-px 1", is_trained=False),
    # No real photos come with sieve curves or with assays.
    Case("size, calibrated", "psd", "simulated/belt_samples", "--mm-per-px 0.6"),
    Case("mass", "mass", "real/shrimp", "--mm-per-px 1"),
    Case("copper", "copper", CUT_FACES, "--roi 40,40,160,160 --card 250,90,60,60"),
)


def run(data: Path, scratch: Path) -> None:
    use_scratch_site_on_chosen_database(scratch)
    # Django reads its settings on import, so it is imported only from here on.
    from beltlab.cli.database import open_database

    open_database()
    from beltlab.accounts.tenancy import tenant
    from beltlab.streams.models import Stream
    from benchmarks.row_speed import report_speed

    for number, case in enumerate(CASES):
        ids = provision(case.name, case.quantity, *case.options.split())
        stream = Stream.across_tenants.get(pk=ids.stream)
        with (data / case.folder / "labels.csv").open() as file:
            labels = list(csv.DictReader(file))
        with tenant(stream.organisation_id):
            if case.is_trained:
                _train(stream, case, data / case.folder, labels[:TRAINING_PHOTOS])
            photos = [data / case.folder / row["image"] for row in labels]
            _estimate(stream, photos)
            before = _sizes()
            _repeat(stream, first_id=FIRST_ID + 2 * number * FRAMES)
            _report(case, _sizes() - before)
    _report_jobs()

    # Last, since it leaves holes in the tables, which later rows would fill.
    for stream in Stream.across_tenants.order_by("pk"):
        with tenant(stream.organisation_id):
            report_speed(stream, (START, START + timedelta(minutes=1)))


def _train(stream: "Stream", case: Case, folder: Path, labels: list[dict[str, str]]) -> None:
    from django.core.files.base import ContentFile

    from beltlab.frames.intake import receive
    from beltlab.lab.importing import import_file
    from beltlab.lab.uploads import LabUpload
    from beltlab.training.runs import start_run

    column = {"psd": "sieve_mm,passing_pct", "mass": "mass_g", "copper": "copper_pct"}
    lines = [f"sample,{column[case.quantity]}"]
    for number, row in enumerate(labels):
        photo = ContentFile((folder / row["image"]).read_bytes(), row["image"])
        receive(stream, photo, START - timedelta(days=9, minutes=number), row["sample"])
        for name, value in row.items():
            if name.startswith("passing_"):
                lines.append(f"{row['sample']},{name.removeprefix('passing_')},{value}")
            elif name == column[case.quantity]:
                lines.append(f"{row['sample']},{value}")
    sheet = ContentFile("\n".join(dict.fromkeys(lines)).encode(), "lab.csv")
    import_file(stream.plant, sheet, LabUpload("the benchmark"))
    _do_all_jobs()
    start_run(stream, case.quantity, "the benchmark")
    _do_all_jobs()


def _estimate(stream: "Stream", photos: list[Path]) -> None:
    from django.core.files.base import ContentFile

    from beltlab.frames.intake import receive

    for second, photo in enumerate(islice(cycle(photos), PHOTOS)):
        upload = ContentFile(photo.read_bytes(), photo.name)
        receive(stream, upload, START + timedelta(seconds=second))
    _do_all_jobs()


def _do_all_jobs() -> None:
    from beltlab.jobs.queueing import skip_waits
    from beltlab.jobs.worker import Worker

    while Worker().step() or skip_waits():
        pass


def _repeat(stream: "Stream", first_id: int) -> None:
    """Write the photos' rows again and again, in the steps in which the pipeline does."""
    from django.db import connection

    from benchmarks.row_copies import saved_copy

    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("PRAGMA synchronous=OFF" if is_sqlite else "SET synchronous_commit=off")

    minute = stream.estimates.filter(captured_at__gte=START, of_record=True, refused=False)
    originals = [(each.frame, each.frame.features.get(), each) for each in minute]
    assert len(originals) > PHOTOS / 2
    for second, (frame, features, estimate) in enumerate(islice(cycle(originals), FRAMES)):
        pk = first_id + second
        time = START + timedelta(hours=1, seconds=second)
        sha256 = hashlib.sha256(str(pk).encode()).hexdigest()
        times: dict[str, Any] = {"captured_at": time, "stated_at": time}
        unmeasured = {"width_px": None, "height_px": None}
        copy = saved_copy(frame, pk=pk, sha256=sha256, **times, **unmeasured)
        saved_copy(features, pk=pk, frame=copy)
        stream.frames.filter(pk=pk).update(width_px=frame.width_px, height_px=frame.height_px)
        saved_copy(estimate, pk=pk, frame=copy, captured_at=time, features_id=pk)

    rollup = stream.rollups.filter(span="minute").latest("starts_at")
    for number in range(FRAMES // 60 + 1):  # The one more stands for all longer spans.
        saved_copy(rollup, starts_at=rollup.starts_at + timedelta(hours=1, minutes=number))


def _sizes() -> Counter[tuple[str, str]]:
    """Give the bytes of each table and index, by the table's name and its own."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute(SQLITE_SIZES if connection.vendor == "sqlite" else POSTGRES_SIZES)
        return Counter({(table, name): size for table, name, size in cursor.fetchall()})


def _report(case: Case, growth: Counter[tuple[str, str]]) -> None:
    total = 0.0
    for label, table in TABLES.items():
        sizes = {name: size / FRAMES for (of, name), size in growth.items() if of == table}
        total += sum(sizes.values())
        rows = sizes.pop(table, 0)
        report(f"{case.name}: {label}", f"rows {rows:.0f} B, indexes {sum(sizes.values()):.0f} B")
        for name, size in sorted(sizes.items()):
            if case == CASES[0]:
                report(f"    {name}", f"{size:.0f} B")
    report(f"{case.name}: a frame", f"{total:.0f} B; {total * FRAMES_A_DAY / 1e6:.0f} MB a day")


def _report_jobs() -> None:
    """Report the jobs. They are deleted again, and so do not add up over the years."""
    from beltlab.jobs.models import Job

    job_bytes = sum(size for (table, _), size in _sizes().items() if table == "jobs_job")
    each = job_bytes / Job.across_tenants.count()
    report("a finished job, which is kept for an hour", f"at most {each:.0f} B")
