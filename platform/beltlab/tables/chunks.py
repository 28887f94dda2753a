"""Reading many records in order of time, with one short query for each chunk."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from beltlab.streams.periods import Period
from estimators.errors import BadInput

RECORDS_A_CHUNK = 1000
MOST_RECORDS = 1_000_000
"""Estimates, comparisons or roll-ups in one table. A curve makes several rows of one."""


def refuse_above(most: int, what: str, selections: Iterable[QuerySet[Any]]) -> None:
    """Raise `BadInput` if they hold more than `most` together. Counting stops there."""
    left = most
    for selection in selections:
        left -= selection.order_by()[: left + 1].count()
        if left < 0:
            raise BadInput(
                f"That is over {most:,} {what}. Ask for a shorter period, or one stream."
            )


def in_chunks(
    records_in: Callable[[Period], QuerySet[Any, Any]], period: Period, time: str, tie: str
) -> Iterator[list[Any]]:
    """Read a period's records in order of the field `time`, and within one time of `tie`.

    No cursor or transaction stays open between chunks. Each asks anew for the rest of the period,
    since SQLite would seek by only one of two lower bounds. A record that is replaced meanwhile
    comes once, as long as it keeps those two fields.
    """
    _, end = period
    records = records_in(period)
    while True:
        chunk = list(records.order_by(time, tie)[:RECORDS_A_CHUNK])
        if chunk:
            yield chunk
        if len(chunk) < RECORDS_A_CHUNK:
            return
        reached: datetime = getattr(chunk[-1], time)
        done = {time: reached, f"{tie}__lte": getattr(chunk[-1], tie)}
        records = records_in((reached, end)).exclude(**done)
