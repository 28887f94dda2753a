"""Grouping a stream's past anew after a change of its plant's time zone or shifts, in short jobs.

`streams/calendars.py` says how totals stay right meanwhile. All is built from the minutes, so it
needs no frames. Minutes and batches are the same by every calendar, and stay as they are.
"""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from beltlab.estimates.models import Rollup, Span
from beltlab.estimates.rollup_builder import RollupBuilder
from beltlab.events import RegroupingAdvanced, announce
from beltlab.jobs.kinds import Commit, TryAgain, nothing_to_commit
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_running
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.streams.calendars import (
    END_OF_TIME,
    START_OF_TIME,
    Calendar,
    read_calendars,
    store_calendars,
    with_present_from,
)
from beltlab.streams.models import OldCalendar, Stream
from beltlab.streams.periods import Period, hour_of

CALENDAR_SPANS = (Span.HOUR, Span.SHIFT, Span.DAY, Span.WEEK)
LONGEST_WEEK = timedelta(days=8)
A_STEP = timedelta(hours=11)
"""With the hour that it reaches into, half a day. The worker estimates nothing meanwhile."""


def regroup(stream_ids: list[int]) -> Commit:
    """Build the newest hours that still have an old calendar, and ask for the next job."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.ROLLUPS, stream_ids)
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    before = read_calendars(stream_ids)[stream_id]
    if len(before) == 1:
        return nothing_to_commit
    start, end = _next_period(stream, before[-1])
    after = with_present_from(before, start)

    builders = []
    for quantity in stream.quantities:
        builder = RollupBuilder(stream, quantity, after, outdated_before=end)
        minutes = list(
            _minutes_of(stream, quantity).filter(starts_at__gte=start, starts_at__lt=end)
        )
        if end != END_OF_TIME:
            minutes.append(end)  # Its week and its shift may have become whole.
        builder.build_calendar_spans(minutes)
        builders.append(builder)

    def commit() -> None:
        stream.lock()
        if is_running(JobName.ROLL_UP, stream_id):
            raise TryAgain("This would void the work on the newest minutes.")
        revisions.advance()
        _reaching_into(stream, (start, end)).delete()
        for builder in builders:
            builder.save()
        store_calendars(stream, after)
        if len(after) > 1:
            announce(RegroupingAdvanced(stream_id))

    return commit


def streams_being_regrouped() -> QuerySet[Stream]:
    """Find them in all tenants."""
    return Stream.across_tenants.filter(pk__in=OldCalendar.across_tenants.values("stream"))


def _next_period(stream: Stream, present: Calendar) -> Period:
    """Reach back over the next hours that have minutes or, if they are the first, over all time."""
    assert present.zone
    end = present.starts_at
    newest = _last_minute_before(stream, end)
    if newest is None:
        return START_OF_TIME, end
    start, _ = hour_of(newest - A_STEP, present.zone)
    if _last_minute_before(stream, start) is None:
        return START_OF_TIME, end
    return start, end


def _last_minute_before(stream: Stream, time: datetime) -> datetime | None:
    found: list[datetime] = []
    for quantity in stream.quantities:
        earlier = _minutes_of(stream, quantity).filter(starts_at__lt=time)
        found += earlier.order_by("-starts_at")[:1]
    return max(found, default=None)


def _minutes_of(stream: Stream, quantity: str) -> QuerySet[Rollup, datetime]:
    minutes = stream.rollups.filter(quantity=quantity, span=Span.MINUTE)
    return minutes.values_list("starts_at", flat=True)


def _reaching_into(stream: Stream, period: Period) -> QuerySet[Rollup]:
    start, end = period
    # The quantities and the bound on the start spell out the index.
    rows = stream.rollups.filter(quantity__in=stream.quantities, span__in=CALENDAR_SPANS)
    return rows.filter(starts_at__gt=start - LONGEST_WEEK, starts_at__lt=end, ends_at__gt=start)
