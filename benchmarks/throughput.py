"""Small frames from a watched folder to their estimates, and what each process spends on one."""

import os
import random
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil

from benchmarks.data_sets import LINE_MM_PER_PX, SHRIMP_LABELS
from benchmarks.serving import SiteClient, running, serving, use_scratch_site, wait_until
from benchmarks.timing import cpu_seconds, report, report_ratio, seconds_once
from estimators.compute.threads import in_threads
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.imaging.measuring_files import measure_file
from estimators.mass.quantity import MASS

FRAMES = 1000
WARMING_FRAMES = 20
COMMANDS = ("agent", "worker", "scheduler", "serve")
"""Any other process is the web server's."""


def run(data: Path, scratch: Path) -> None:
    labels = LabelsFile(data / SHRIMP_LABELS)
    photos = [photo.path for photo in labels.photos]
    use_scratch_site(scratch)
    with serving() as site:
        ids = site.provision("mass", "--mm-per-px", LINE_MM_PER_PX)
        os.environ["BELTLAB_TOKEN"] = ids.token
        site.estimate(ids.stream, photos, as_samples=True)
        weighed = zip(photos, labels.amounts("mass_g"), strict=True)
        site.import_lab_rows(ids.plant, [f"{photo.stem},{mass_g}" for photo, mass_g in weighed])
        site.train(ids.stream, "mass")
        _report_agent(site, scratch, ids.stream, photos)
        _report_single_uploads(site, ids.stream, photos)


def _report_agent(site: SiteClient, scratch: Path, stream_id: int, photos: Sequence[Path]) -> None:
    folder = scratch / "watched"
    folder.mkdir()
    # In no order, or the belt's motion between two photos would be remembered.
    chosen = random.Random(0).choices(photos, k=WARMING_FRAMES + FRAMES)

    def estimate(numbers: range) -> None:
        expected = count_estimates(scratch, stream_id) + len(numbers)
        for number in numbers:
            shutil.copy(chosen[number], folder / f"{number}.jpg")
        wait_until(lambda: count_estimates(scratch, stream_id) == expected)

    with running("agent", "--server", site.http.base_url, "--stream", stream_id, folder):
        estimate(range(WARMING_FRAMES))
        wait_until(lambda: _is_idle(scratch))
        before_s = _processor_seconds()
        all_s = seconds_once(lambda: estimate(range(WARMING_FRAMES, len(chosen))))
        wait_until(lambda: _is_idle(scratch))
        spent_s = _spent_since(before_s)

    report("640 x 360 mass frames through agent, API and worker", f"{FRAMES / all_s:.0f} a second")
    for command, seconds in spent_s.items():
        each_ms = 1000 * seconds / FRAMES
        report(f"  processor time a frame, roll-ups included: {command}", f"{each_ms:.1f} ms")
    each_s = sum(spent_s.values()) / FRAMES
    report_ratio("  in all", each_s, "measuring its sketch alone", _measuring_s(photos))


def _report_single_uploads(site: SiteClient, stream_id: int, photos: Sequence[Path]) -> None:
    before_s = _processor_seconds()
    for photo in photos:
        fields = {"captured_at": datetime.now(UTC).isoformat()}
        site.post_frame(stream_id, photo.read_bytes(), fields)
    spent_s = _spent_since(before_s)
    each_ms = 1000 * spent_s["web"] / len(photos)
    report("processor time of the web server for a frame that is sent alone", f"{each_ms:.1f} ms")


def _measuring_s(photos: Sequence[Path]) -> float:
    """Give the processor time from a photo's file to its sketch, without any server."""
    files = [photo.read_bytes() for photo in photos]
    measure = partial(measure_file, camera=Setup(sketch_only=True), quantities=[MASS.name])
    measure(files[0])
    started_s = time.process_time()
    for future in in_threads(measure, files):
        future.result()
    return (time.process_time() - started_s) / len(files)


def count_estimates(scratch: Path, stream_id: int) -> int:
    """Count those of record in the database: to list them by API would load the machine."""
    return _count(scratch, "estimates_estimate WHERE of_record AND stream_id = ?", stream_id)


def _is_idle(scratch: Path) -> bool:
    """Tell whether all jobs are done, but for those that wait for longer than roll-ups do."""
    soon = "state = 'queued' AND due_at < datetime('now', '+6 seconds')"
    return _count(scratch, f"jobs_job WHERE state = 'running' OR {soon}") == 0


def _count(scratch: Path, rows: str, *values: int) -> int:
    with closing(sqlite3.connect(scratch / "home/beltlab.sqlite3")) as database:
        return int(database.execute(f"SELECT count(*) FROM {rows}", values).fetchone()[0])


def _processor_seconds() -> dict[str, float]:
    """Add up what the processes that this one has started have used, by their command."""
    by_command = defaultdict(list)
    for process in psutil.Process().children(recursive=True):
        arguments = process.cmdline()
        command = next((name for name in COMMANDS if name in arguments), "web")
        by_command[command].append(process)
    return {command: cpu_seconds(processes) for command, processes in by_command.items()}


def _spent_since(before_s: dict[str, float]) -> dict[str, float]:
    now_s = _processor_seconds()
    return {command: now_s[command] - before_s.get(command, 0) for command in now_s}
