"""Thinning a day of frames, and removing old images: how long each step holds the write lock.

BENCHMARK_DATABASE_URL names an empty PostgreSQL database to use instead of SQLite.
"""

from pathlib import Path

from benchmarks.data_sets import LINE_FRAME
from benchmarks.serving import use_scratch_site_on_chosen_database


def run(data: Path, scratch: Path) -> None:
    use_scratch_site_on_chosen_database(scratch)
    # Django reads its settings on import, so it is imported only from here on.
    from beltlab.cli.database import open_database

    open_database()
    from benchmarks.old_belt import report_steps

    report_steps(data / LINE_FRAME)
