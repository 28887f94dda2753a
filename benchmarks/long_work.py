"""The longest write transaction of work that grows with a stream's past, beside an upload's.

BENCHMARK_DATABASE_URL names an empty PostgreSQL database to use instead of SQLite.
"""

import subprocess
import sys
from pathlib import Path

from benchmarks.serving import use_scratch_site_on_chosen_database

FRAMES = 100_000


def run(data: Path, scratch: Path) -> None:
    use_scratch_site_on_chosen_database(scratch)
    subprocess.run([sys.executable, "-m", "benchmarks.long_work_site", str(FRAMES)], check=True)
