"""python -m benchmarks.year_of_rollups STREAM: copies a stream's roll-ups back over a year.

Every hour, day and week gets one, and so does the first minute of each quarter of an hour.
"""

import sys
from datetime import timedelta

from django.db import transaction

from beltlab.cli.database import open_database

open_database()

# ruff: noqa: E402
from beltlab.estimates.models import Rollup
from benchmarks.row_copies import EACH_PERIOD, insert_copies, prepare_for_copies, set_periods

YEAR = timedelta(days=365)
STEPS = {
    "minute": timedelta(minutes=15),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
}


def fill(stream_id: int) -> None:
    prepare_for_copies()
    for span, step in STEPS.items():
        first = Rollup.across_tenants.filter(stream=stream_id, span=span).earliest("starts_at")
        assert first.ends_at
        shifts = [step * number for number in range(1, YEAR // step + 1)]
        with transaction.atomic():
            set_periods([(first.starts_at - shift, first.ends_at - shift) for shift in shifts])
            insert_copies(first, EACH_PERIOD, starts_at="starts", ends_at="ends")


if __name__ == "__main__":
    fill(int(sys.argv[1]))
