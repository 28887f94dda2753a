"""A large lab file, its undo and its return: how long each keeps the lock, and Python's own.

BENCHMARK_LAB_ROWS sets the number of rows. BENCHMARK_DATABASE_URL names an empty PostgreSQL
database to use instead of SQLite. The baseline is the step's whole time, for which one transaction
would hold the lock.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event
from typing import Any

from benchmarks.serving import use_scratch_site_on_chosen_database
from benchmarks.timing import report, seconds_once

TICK_S = 0.01
FIRST_SAMPLED_AT = datetime(2020, 1, 1, tzinfo=UTC)


class LockWatch:
    """Times each transaction from its first statement to its commit."""

    def __init__(self) -> None:
        self.held_s: list[float] = []
        self._since: float | None = None

    def __call__(self, execute: Callable[..., Any], *details: Any) -> Any:
        from django.db import connection, transaction

        if connection.in_atomic_block and self._since is None:
            self._since = time.perf_counter()
            transaction.on_commit(self._end)
        return execute(*details)

    def _end(self) -> None:
        assert self._since
        self.held_s.append(time.perf_counter() - self._since)
        self._since = None


def run(data: Path, scratch: Path) -> None:
    use_scratch_site_on_chosen_database(scratch)
    # Django reads its settings on import, so it is imported only from here on.
    from beltlab.cli.database import open_database

    open_database()
    count = int(os.environ.get("BENCHMARK_LAB_ROWS", 200_000))
    rows = [f"S{number},{number + 1}" for number in range(count)]
    _report_file("codes", "sample,mass_g", rows)
    times = [FIRST_SAMPLED_AT + timedelta(minutes=number) for number in range(count)]
    timed_rows = [f"{row},{at:%Y-%m-%d %H:%M:%S}" for row, at in zip(rows, times, strict=True)]
    _report_file("times", "sample,mass_g,sampled_at", timed_rows)


def _report_file(name: str, header: str, rows: list[str]) -> None:
    from django.core.files.base import ContentFile

    from beltlab.accounts.models import Organisation, Plant
    from beltlab.accounts.tenancy import tenant
    from beltlab.lab.importing import import_file
    from beltlab.lab.revising import undo_import
    from beltlab.lab.uploads import LabUpload
    from beltlab.streams.setups import create_stream

    def send(some_rows: list[str]) -> None:
        file = ContentFile("\n".join([header, *some_rows]).encode(), "lab.csv")
        import_file(plant, file, LabUpload("the benchmark"))

    with tenant(Organisation.objects.create(name=name).pk):
        plant = Plant.objects.create(name=name, time_zone="UTC")
        create_stream(plant, "belt", ["mass"])
        what = f"{len(rows):,} rows with {name}"
        _report_step(f"{what}: import", lambda: send(rows))
        source = plant.lab_imports.get()
        _report_step(f"{what}: undo", lambda: undo_import(source, "the benchmark", "Wrong."))
        _report_step(f"{what}: import after the undo", lambda: send(rows))
        _report_step(f"{what}: all known already", lambda: send(rows[1:]))


def _report_step(what: str, step: Callable[[], object]) -> None:
    from django.db import connection

    watch = LockWatch()
    has_ended = Event()
    cpu_before_s = time.process_time()
    with ThreadPoolExecutor() as threads, connection.execute_wrapper(watch):
        stall = threads.submit(_longest_stall_s, has_ended)
        try:
            whole_s = seconds_once(step)
        finally:
            has_ended.set()
    cpu_s = time.process_time() - cpu_before_s
    *_others, second_s, longest_s = sorted(watch.held_s)
    report(
        what,
        f"{whole_s:.3g} s, {cpu_s:.3g} s of CPU; longest lock {longest_s:.2f} s, "
        f"1/{whole_s / longest_s:.0f} of that, and next {second_s:.2f} s; "
        f"another thread stalls {stall.result():.2f} s",
    )


def _longest_stall_s(has_ended: Event) -> float:
    longest_s = 0.0
    while not has_ended.is_set():
        longest_s = max(longest_s, seconds_once(lambda: time.sleep(TICK_S)) - TICK_S)
    return longest_s
