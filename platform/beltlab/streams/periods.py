"""Hours, shifts, days and weeks by a plant's wall clock, through its clock changes."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from beltlab.streams.models import Shift

Period = tuple[datetime, datetime]
"""The start, which is included, and the end, which is not."""

MINUTE = timedelta(minutes=1)
HALF_HOUR = timedelta(minutes=30)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
MIDNIGHT = time(0)

# The days that anyone may ask about.
FIRST_DAY = date(1990, 1, 1)
LAST_DAY = date(2200, 1, 1)


class WorkedShift(NamedTuple):
    """A shift on one day."""

    shift: Shift
    period: Period


def local_to_utc(day: date, clock: time, zone: tzinfo) -> datetime:
    return datetime.combine(day, clock, zone).astimezone(UTC)


def start_of_minute(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(second=0, microsecond=0)


def minute_of(moment: datetime) -> Period:
    start = start_of_minute(moment)
    return start, start + MINUTE


def hour_of(moment: datetime, zone: tzinfo) -> Period:
    """Give the wall clock's hour. The hour that the clocks repeat is two hours here."""
    start = start_of_minute(moment) - moment.astimezone(zone).minute * MINUTE

    # On Lord Howe Island the clocks change by half an hour, which leaves an hour of 30 minutes.
    minutes_to_full_hour = -start.astimezone(zone).minute % 60
    start += minutes_to_full_hour * MINUTE
    if start > moment:
        return start - HALF_HOUR, start
    if (start + HALF_HOUR).astimezone(zone).minute == 0:
        return start, start + HALF_HOUR
    return start, start + HOUR


def days_from(first: date, last: date, zone: tzinfo) -> Period:
    """Give the period of those whole days, the last included."""
    return local_to_utc(first, MIDNIGHT, zone), local_to_utc(last + DAY, MIDNIGHT, zone)


def day_of(moment: datetime, zone: tzinfo) -> Period:
    day = moment.astimezone(zone).date()
    return days_from(day, day, zone)


def week_of(moment: datetime, zone: tzinfo) -> Period:
    """Give the week from Monday to Sunday."""
    day = moment.astimezone(zone).date()
    monday = day - day.weekday() * DAY
    return days_from(monday, monday + 6 * DAY, zone)


def shift_of(moment: datetime, zone: tzinfo, shifts: Sequence[Shift]) -> WorkedShift | None:
    """Find the shift that is running at that moment. It may have started the day before."""
    today = moment.astimezone(zone).date()
    for shift in shifts:
        passes_midnight = shift.ends <= shift.starts
        for first_day in (today, today - DAY):
            last_day = first_day + DAY if passes_midnight else first_day
            start = local_to_utc(first_day, shift.starts, zone)
            end = local_to_utc(last_day, shift.ends, zone)
            if start <= moment < end:
                return WorkedShift(shift, (start, end))
    return None
