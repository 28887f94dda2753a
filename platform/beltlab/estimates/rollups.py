"""The jobs that keep the roll-ups equal to the sum of their frames, however those arrive.

They work without the stream's lock. Three things make that safe:

- A job removes only the stale marks that were there before it read anything else. A later change
  keeps its mark, and has a job of its own.
- Of two jobs that overlap, only the first can commit (`jobs/revisions.py`). The other runs again.
- A batch that starts or ends is rolled up at once, and voids the work that is under way.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Max

from beltlab.databases.steps import in_chunks, short_step
from beltlab.estimates.belt_readings import REACH_OF_A_ROW, has_readings
from beltlab.estimates.models import StaleMinute
from beltlab.estimates.rollup_builder import RollupBuilder
from beltlab.events import MinutesMarkedStale, RollupsUpdated, ScaleAwaitsLook, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.jobs.revisions import Topic, read_revisions, void_work_under_way
from beltlab.streams.calendars import read_calendars
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import MINUTE, start_of_minute

MINUTES_AT_A_TIME = 60
MARKS_AT_A_TIME = 1000


def mark_stale(stream: Stream, times: Iterable[datetime]) -> None:
    """Note that the estimates of these times have changed. The caller holds the stream's lock."""
    minutes = {start_of_minute(time) for time in times}
    if not minutes:
        return
    # Also for a minute that is marked already: a job may have read that mark, and not this change.
    StaleMinute.objects.bulk_create(
        StaleMinute(stream=stream, starts_at=minute) for minute in minutes
    )
    announce(MinutesMarkedStale(stream.pk))


def mark_stale_in_steps(stream: Stream, times: Iterable[datetime]) -> None:
    """Mark any number of times, in short transactions of its own."""
    for some_times in in_chunks(times, MARKS_AT_A_TIME):
        with short_step():
            stream.lock()
            mark_stale(stream, some_times)


def roll_up(stream_ids: list[int]) -> Commit:
    """Build the newest stale minutes from their frames, and then all that contains them."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.ROLLUPS, stream_ids)

    # Marks are added under the stream's lock, so their ids rise in the order of their commits.
    all_marks = StaleMinute.objects.filter(stream=stream_id)
    last_mark = all_marks.aggregate(last=Max("pk"))["last"]
    if last_mark is None:
        return nothing_to_commit
    marks = all_marks.filter(pk__lte=last_mark)
    # Only after the marks, or one of them could be for a quantity that was added meanwhile.
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    newest_first = marks.order_by("-starts_at").values_list("starts_at", flat=True).distinct()
    stale = sorted(newest_first[:MINUTES_AT_A_TIME])

    calendars = read_calendars(stream_ids)[stream_id]
    builders = [RollupBuilder(stream, quantity, calendars) for quantity in stream.quantities]
    for builder in builders:
        changed = builder.build_minutes(stale)
        builder.build_longer_spans(changed)

    def commit() -> None:
        stream.lock()
        revisions.advance()
        for builder in builders:
            builder.save()
        marks.filter(starts_at__in=stale).delete()
        batch_ids = {pk for builder in builders for pk in builder.batch_ids}
        announce(RollupsUpdated(stream_id, len(stale) == MINUTES_AT_A_TIME, batch_ids))
        if any(builder.has_weighed_mass for builder in builders):
            announce(ScaleAwaitsLook(stream_id))

    return commit


def roll_up_batch(batch: Batch) -> None:
    """Build it at once, after it has started or ended. The caller holds the stream's lock."""
    void_work_under_way(Topic.ROLLUPS, batch.stream_id)
    batch.rollups.all().delete()
    calendars = read_calendars([batch.stream_id])[batch.stream_id]
    for quantity in batch.stream.quantities:
        builder = RollupBuilder(batch.stream, quantity, calendars)
        builder.build_batch(batch)
        builder.save()
    # Tonnes are sized by frames of their own batch, so the minutes at its edges change.
    edges = [edge for edge in (batch.starts_at, batch.ends_at) if edge]
    mark_stale(batch.stream, [edge for edge in edges if has_readings(batch.stream, (edge, edge))])


def follow_scale(stream_ids: list[int]) -> Commit:
    """Mark the minutes whose tonnes have moved, since the set-up puts the belt scale elsewhere."""
    (stream_id,) = stream_ids
    with short_step():
        Stream(pk=stream_id).lock()  # Waits for readings that are coming in by the old set-up.
    stream = Stream.objects.get(pk=stream_id)
    reach = timedelta(seconds=stream.longest_scale_travel_s) + REACH_OF_A_ROW
    rows = stream.belt_minutes.order_by("starts_at").values_list("starts_at", flat=True)
    minutes: list[datetime] = []
    for start in rows.iterator():
        minute = start_of_minute(start - reach)
        if minutes:
            minute = max(minute, minutes[-1] + MINUTE)
        while minute < start + reach:
            minutes.append(minute)
            minute += MINUTE

    mark_stale_in_steps(stream, reversed(minutes))
    return nothing_to_commit
