"""By which time zone each part of a stream's past is grouped into hours, days and weeks.

Usually one calendar, the plant's, holds for all time. After a change, the past is grouped anew
from the newest day backwards, and what has not been reached keeps its old calendar. Each calendar
has roll-ups for exactly those of its periods that lie wholly in its part, so totals are right at
every step. Only the plant's present calendar has shifts.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from beltlab.jobs.revisions import Topic, void_work_under_way
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period

START_OF_TIME = datetime(1000, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)


class Calendar(NamedTuple):
    zone: ZoneInfo | None
    """None if it is not known. Only minutes can then be used."""
    starts_at: datetime = START_OF_TIME
    ends_at: datetime = END_OF_TIME

    def holds(self, period: Period) -> bool:
        start, end = period
        return self.starts_at <= start and end <= self.ends_at


def read_calendars(stream_ids: Collection[int]) -> dict[int, list[Calendar]]:
    """List each stream's calendars as they are now, in order of time. The last is its plant's."""
    streams = Stream.objects.filter(pk__in=stream_ids).order_by("old_calendars__ends_at")
    rows = streams.values_list(
        "pk", "plant__time_zone", "old_calendars__time_zone", "old_calendars__ends_at"
    )
    calendars: dict[int, list[Calendar]] = defaultdict(list)
    present: dict[int, Calendar] = {}
    for stream_id, plant_zone, old_zone, old_until in rows:
        rest = present.get(stream_id, Calendar(ZoneInfo(plant_zone)))
        if old_until:
            zone = ZoneInfo(old_zone) if old_zone else None
            calendars[stream_id].append(Calendar(zone, rest.starts_at, old_until))
            rest = rest._replace(starts_at=old_until)
        present[stream_id] = rest
    for stream_id, calendar in present.items():
        calendars[stream_id].append(calendar)
    return calendars


def still_regrouping(stream_ids: Collection[int], since: datetime) -> set[int]:
    """Find the streams that have an old calendar for any time from then on."""
    streams = Stream.objects.filter(pk__in=stream_ids, old_calendars__ends_at__gt=since)
    return set(streams.values_list("pk", flat=True))


def keep_old_calendar(stream: Stream, time_zone: str) -> None:
    """Let the zone that its plant is leaving hold for all that was grouped by it."""
    stream.lock()
    void_work_under_way(Topic.ROLLUPS, stream.pk)
    if not stream.rollups.exists():
        return
    # If one reaches that far already, nothing has been grouped by this zone.
    stream.old_calendars.get_or_create(ends_at=END_OF_TIME, defaults={"time_zone": time_zone})


def with_present_from(calendars: list[Calendar], start: datetime) -> list[Calendar]:
    """Give the calendars as they are once the plant's own reaches back to then."""
    *old, present = calendars
    reached = [each for each in old if each.starts_at < start]
    shortened = [each._replace(ends_at=min(each.ends_at, start)) for each in reached]
    return [*shortened, present._replace(starts_at=start)]


def store_calendars(stream: Stream, calendars: list[Calendar]) -> None:
    """The caller holds the stream's lock."""
    stream.old_calendars.all().delete()
    for old in calendars[:-1]:
        time_zone = old.zone.key if old.zone else ""
        stream.old_calendars.create(time_zone=time_zone, ends_at=old.ends_at)
