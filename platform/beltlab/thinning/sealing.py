"""Moving a stream's `thinned_until` on, once the roll-ups up to there are final."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise

from django.db.models import Count, Max
from django.utils import timezone

from beltlab.estimates import tallies
from beltlab.estimates.columns import pack_tally
from beltlab.estimates.damaged_models import has_damaged_model
from beltlab.estimates.frame_tallies import frame_tallies
from beltlab.estimates.models import Span
from beltlab.frames.intake import NEW_FRAME_JOBS
from beltlab.jobs.kinds import Commit, TryAgain
from beltlab.jobs.models import Job
from beltlab.jobs.names import JobName
from beltlab.lab.making_way import unpublished_in
from beltlab.streams.models import KeptPeriod, MinutePart, Stream, Thinning
from beltlab.streams.periods import MINUTE, Period, day_of, start_of_minute
from beltlab.streams.thinned import SEAM
from beltlab.thinning.keeping import batch_edges, landmarks, sample_windows
from beltlab.thinning.rules import due_until, first_unthinned_at

BEFORE_ALL_FRAMES = datetime(1900, 1, 1, tzinfo=UTC)
EDGES_AT_A_TIME = 50
FRAME_JOBS = (*NEW_FRAME_JOBS, JobName.ESTIMATE_AGAIN, JobName.OUTLINE_AGAIN)
STREAM_JOBS = (
    JobName.CATCH_UP,
    JobName.CATCH_UP_ON_ALL,
    JobName.FOLLOW_SCALE,
    JobName.MATCH_AGAIN,
    JobName.REGROUP,
)
"""These follow a corrected set-up, or a new time zone, into the past."""


def seal_next_day(thinning: Thinning) -> Commit | None:
    """Work out what the next day must leave behind. None if it is too young, or still changing."""
    stream = thinning.stream
    period = _next_period(thinning)
    if period is None:
        return None
    before = _fingerprint(stream, period)
    if _is_changing(stream, period) or _has_new_arrivals(stream, period):
        return None
    parts = list(_minute_parts(stream, period))
    kept = landmarks(stream, period)

    def commit() -> None:
        if _is_changing(stream, period) or _fingerprint(stream, period) != before:
            raise TryAgain("The frames or batches of that time have changed meanwhile.")
        MinutePart.objects.bulk_create(parts)
        KeptPeriod.objects.bulk_create(
            KeptPeriod(stream=stream, starts_at=start, ends_at=end)
            for start, end in {*kept, *sample_windows(stream, period)}
        )
        Thinning.objects.filter(pk=thinning.pk).update(thinned_until=period[1])

    return commit


def _next_period(thinning: Thinning) -> Period | None:
    """Go from the line to the end of the next day that has frames."""
    assert thinning.after_days
    stream = thinning.stream
    first_at = first_unthinned_at(stream)
    due = due_until(stream, thinning.after_days)
    if first_at is None or due is None or due <= first_at:
        return None
    start = thinning.thinned_until or BEFORE_ALL_FRAMES
    _midnight, end = day_of(first_at, stream.plant.zone)
    edges = batch_edges(stream, (start, end))
    if len(edges) > EDGES_AT_A_TIME:
        end = start_of_minute(edges[EDGES_AT_A_TIME]) + MINUTE
    return start, end


def _is_changing(stream: Stream, period: Period) -> bool:
    """Tell whether any work is outstanding for the time that would be closed."""
    if has_damaged_model(stream):
        return True  # Its frames are promised their estimates.
    start, end = period
    closed = end + SEAM
    pending = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    in_lane = pending.filter(lane=stream.pk)
    waiting_ids = in_lane.filter(kind__in=FRAME_JOBS).values("subject_id")
    # In the order in which work is handed on, so that none slips between two queries.
    outstanding = (
        unpublished_in(stream.plant_id),  # Its samples' windows cannot be seen yet.
        pending.filter(lane=0, kind__in=STREAM_JOBS, subject_id=stream.pk),
        # Any other work in the stream's lane, such as reprocessing, may be about any time.
        in_lane.exclude(kind__in=[*FRAME_JOBS, JobName.JUDGE, JobName.JUDGE_LATER]),
        stream.frames.filter(pk__in=waiting_ids, captured_at__gte=start, captured_at__lt=closed),
        stream.stale_minutes.filter(starts_at__lt=closed),
    )
    return any(rows.exists() for rows in outstanding)


def _has_new_arrivals(stream: Stream, period: Period) -> bool:
    """Tell whether an archive or a backlog came so lately that more, or its samples, may follow."""
    start, end = period
    lately = timezone.now() - timedelta(days=max(stream.turnaround_days, 1))
    frames = stream.frames.filter(captured_at__gte=start, captured_at__lt=end + SEAM)
    return frames.filter(received_at__gt=lately).exists()


def _fingerprint(stream: Stream, period: Period) -> tuple[object, ...]:
    """Give what differs after any change of that time: a minute that is rebuilt gets a new row."""
    start, end = period
    minutes = stream.rollups.filter(
        quantity__in=stream.quantities,
        span=Span.MINUTE,
        starts_at__gte=start,
        starts_at__lt=end + SEAM,
    )
    quantities = Stream.objects.values_list("quantities", flat=True).get(pk=stream.pk)
    return minutes.aggregate(Count("pk"), Max("pk")), batch_edges(stream, period), quantities


def _minute_parts(stream: Stream, period: Period) -> Iterator[MinutePart]:
    """Tally each minute that batches cut in its parts, for which there will be no frames."""
    for minute, edges in groupby(batch_edges(stream, period), key=start_of_minute):
        cuts = sorted({minute, *edges, minute + MINUTE})
        if len(cuts) == 2:
            continue
        for quantity in stream.quantities:
            for start, end in pairwise(cuts):
                timed = frame_tallies(stream, quantity, (start, end))
                tally = tallies.added([tally for _time, tally in timed])
                yield MinutePart(
                    stream=stream,
                    quantity=quantity,
                    starts_at=start,
                    ends_at=end,
                    tally=pack_tally(tally),
                )
