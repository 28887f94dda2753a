"""Hours, shifts, days and weeks by a plant's wall clock, through its clock changes."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from beltlab.streams.models import Shift

Period = tuple[datetime, datetime]
MINUTE = timedelta(minutes=1)
FIRST_DAY, LAST_DAY = date(1990, 1, 1), date(2200, 1, 1)


def minute_of(moment: datetime) -> Period:
    start = moment.astimezone(UTC).replace(second=0, microsecond=0)
    return start, start + MINUTE


def hour_of(moment: datetime, zone: tzinfo) -> Period:
    """The hour that the clocks repeat is two hours here."""
    start = minute_of(moment)[0] - moment.astimezone(zone).minute * MINUTE
    # On Lord Howe Island the clocks change by half an hour, which leaves a half.
    start += (-start.astimezone(zone).minute % 60) * MINUTE
    half = start + 30 * MINUTE
    if start > moment:
        return start - 30 * MINUTE, start
    return start, half if half.astimezone(zone).minute == 0 else start + 60 * MINUTE


def at(day: date, clock: time, zone: tzinfo) -> datetime:
    return datetime.combine(day, clock, zone).astimezone(UTC)


def day_of(moment: datetime, zone: tzinfo) -> Period:
    day = moment.astimezone(zone).date()
    return at(day, time(), zone), at(day + timedelta(1), time(), zone)


def week_of(moment: datetime, zone: tzinfo) -> Period:
    """From Monday."""
    day = moment.astimezone(zone).date()
    monday = day - timedelta(day.weekday())
    return at(monday, time(), zone), at(monday + timedelta(7), time(), zone)


def shift_of(
    moment: datetime, zone: tzinfo, shifts: Sequence[Shift]
) -> tuple[Shift, Period] | None:
    today = moment.astimezone(zone).date()
    for shift in shifts:
        for day in (today, today - timedelta(1)):
            last = day + timedelta(shift.ends <= shift.starts)
            period = at(day, shift.starts, zone), at(last, shift.ends, zone)
            if period[0] <= moment < period[1]:
                return shift, period
    return None


def days_from(first: date, last: date, zone: tzinfo) -> Period:
    return at(first, time(), zone), at(last + timedelta(1), time(), zone)
