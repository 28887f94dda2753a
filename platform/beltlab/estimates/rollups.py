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

from beltlab.estimates.belt_readings import REACH_OF_A_ROW, has_readings
from beltlab.estimates.models import Span, StaleMinute
from beltlab.estimates.rollup_builder import RollupBuilder
from beltlab.events import MinutesMarkedStale, RollupsUpdated, ScaleAwaitsLook, announce
from beltlab.jobs.kinds import Commit, TryAgain, nothing_to_commit
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_running
from beltlab.jobs.revisions import Topic, read_revisions, void_work_under_way
from beltlab.streams.models import Batch, Stream
from beltlab.streams.periods import MINUTE, start_of_minute

MINUTES_AT_A_TIME = 60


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


def roll_up(stream_ids: list[int]) -> Commit:
    """Build the newest stale minutes from their frames, and then all that contains them."""
    (stream_id,) = stream_ids
    _give_way_to_regrouping(stream_id)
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

    builders = [RollupBuilder(stream, quantity) for quantity in stream.quantities]
    for builder in builders:
        changed = builder.build_minutes(stale)
        builder.build_longer_spans(changed)

    def commit() -> None:
        stream.lock()
        _give_way_to_regrouping(stream_id)
        revisions.advance()
        for builder in builders:
            builder.save()
        marks.filter(starts_at__in=stale).delete()
        batch_ids = {pk for builder in builders for pk in builder.batch_ids}
        announce(RollupsUpdated(stream_id, len(stale) == MINUTES_AT_A_TIME, batch_ids))
        if any(builder.has_weighed_mass for builder in builders):
            announce(ScaleAwaitsLook(stream_id))

    return commit


def _give_way_to_regrouping(stream_id: int) -> None:
    if is_running(JobName.REGROUP, stream_id):
        raise TryAgain("Regrouping takes long, and this would void its work.")


def regroup(stream_ids: list[int]) -> Commit:
    """Build all but the minutes anew, after a change of the plant's time zone or shifts."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.ROLLUPS, stream_ids)
    prepared = _regrouped(stream_id)

    def commit() -> None:
        Stream(pk=stream_id).lock()
        builders = prepared
        # Starting again could be overtaken for ever by a plant's next batch. The lock cannot be.
        overtaken_ids = revisions.advance_unless_overtaken()
        if overtaken_ids:
            builders = _regrouped(stream_id)
            void_work_under_way(Topic.ROLLUPS, stream_id)
        for builder in builders:
            builder.save()

    return commit


def _regrouped(stream_id: int) -> list[RollupBuilder]:
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    builders = []
    for quantity in stream.quantities:
        builder = RollupBuilder(stream, quantity, keeps_only_minutes=True)
        minutes = stream.rollups.filter(quantity=quantity, span=Span.MINUTE)
        builder.build_longer_spans(list(minutes.values_list("starts_at", flat=True)))
        builders.append(builder)
    return builders


def roll_up_batch(batch: Batch) -> None:
    """Build it at once, after it has started or ended. The caller holds the stream's lock."""
    void_work_under_way(Topic.ROLLUPS, batch.stream_id)
    batch.rollups.all().delete()
    for quantity in batch.stream.quantities:
        builder = RollupBuilder(batch.stream, quantity)
        builder.build_batch(batch)
        builder.save()
    # Tonnes are sized by frames of their own batch, so the minutes at its edges change.
    edges = [edge for edge in (batch.starts_at, batch.ends_at) if edge]
    mark_stale(batch.stream, [edge for edge in edges if has_readings(batch.stream, (edge, edge))])


def follow_scale(stream_ids: list[int]) -> Commit:
    """Mark the minutes whose tonnes have moved, since the set-up puts the belt scale elsewhere."""
    (stream_id,) = stream_ids

    def commit() -> None:
        Stream(pk=stream_id).lock()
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
        mark_stale(stream, minutes)

    return commit
