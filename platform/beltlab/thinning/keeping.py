"""The times whose frames stay in a period that is about to be thinned.

Frames that another row names, such as a lump or a coded sample, are spared by `sweeping.py`.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Min, Q, QuerySet

from beltlab.estimates import totals
from beltlab.estimates.belt_readings import MICROSECOND
from beltlab.estimates.models import Estimate, Span, of_record
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.quality.distrust import TrustHistory
from beltlab.reports.melt_faces import MOST_FACES
from beltlab.streams.models import Stream
from beltlab.streams.periods import DAY, Period
from beltlab.streams.thinned import has_lost_frames
from beltlab.training.models import CheckedFrame

LISTED_SPANS = (Span.HOUR, Span.SHIFT, Span.BATCH)
"""Reports link each of these, and so each day and week, to the photo of its largest stone."""


def sample_windows(stream: Stream, period: Period) -> Iterator[Period]:
    """Give the windows in the period, widened by the doubt about their time."""
    start, end = period
    # The doubt reaches no further than a day.
    near = Sample.objects.filter(stream=stream, starts_at__lt=end + DAY, ends_at__gt=start - DAY)
    for sample in near:
        assert sample.starts_at and sample.ends_at
        doubt = timedelta(seconds=0 if sample.by_hand else sample.time_within_s)
        exact = (sample.starts_at, sample.ends_at)
        widened = (sample.starts_at - doubt, sample.ends_at + doubt)
        # One that came too late for a part of its window must not pass for whole.
        for window in (widened, exact):
            if window[0] < end and window[1] > start and not has_lost_frames(stream.pk, window):
                yield window
                break


def batch_edges(stream: Stream, period: Period) -> list[datetime]:
    """List the times in the period at which a batch starts or ends, in order."""
    start, end = period
    batches = stream.batches.filter(Q(starts_at__range=period) | Q(ends_at__range=period))
    edges = {edge for batch in batches.values_list("starts_at", "ends_at") for edge in batch}
    return sorted(edge for edge in edges if edge and start <= edge < end)


def landmarks(stream: Stream, period: Period) -> list[Period]:
    """List the times of the single frames that verdicts, reports and teachings read."""
    start, end = period
    times = [
        *_read_by_verdicts(stream, period),
        *_of_largest_stones(stream, period),
        *_checked_by_teachings(stream, period),
        *_first_of_archives(stream, period),
    ]
    moments = [(time, time + MICROSECOND) for time in times if time and start <= time < end]
    return [*moments, *_melts(stream, period)]


def _read_by_verdicts(stream: Stream, period: Period) -> Iterator[datetime | None]:
    """Give the frames by which `TrustHistory` tells a batch's stretches, and their models."""
    start, end = period
    live_frames = stream.frames.filter(archive=None).order_by("captured_at")
    edges = batch_edges(stream, period)
    for quantity in stream.quantities:
        usable = of_record(stream, quantity).filter(refused=False, captured_at__gte=start)
        changes = TrustHistory(stream, quantity).times_of_change
        # The period's own ends stand for the edges and changes beyond them.
        for moment in {start, end, *edges, *(time for time in changes if start <= time < end)}:
            yield _first_time(live_frames.filter(captured_at__gte=moment))
            last_at = _first_time(usable.filter(captured_at__lt=moment).order_by("-captured_at"))
            if last_at:
                yield last_at
                yield _first_time(live_frames.filter(captured_at__gt=last_at))


def _first_time(rows: QuerySet[Frame] | QuerySet[Estimate]) -> datetime | None:
    return rows.values_list("captured_at", flat=True).first()


def _of_largest_stones(stream: Stream, period: Period) -> list[datetime]:
    frame_ids = set()
    for quantity in stream.quantities:
        for span in LISTED_SPANS:
            for rollup in totals.during(span, period).filter(stream=stream, quantity=quantity):
                if rollup.summary.largest:
                    frame_ids.add(rollup.summary.largest.frame_id)
    return list(stream.frames.filter(pk__in=frame_ids).values_list("captured_at", flat=True))


def _checked_by_teachings(stream: Stream, period: Period) -> list[datetime]:
    checked = CheckedFrame.objects.filter(teaching__run__stream=stream, captured_at__range=period)
    return list(checked.values_list("captured_at", flat=True))


def _first_of_archives(stream: Stream, period: Period) -> list[datetime]:
    """By these an archive is known to reach into thinned time, so that it cannot be undone."""
    archived = stream.frames.filter(captured_at__range=period).exclude(archive=None)
    firsts = archived.values("archive").annotate(first_at=Min("captured_at"))
    return [row["first_at"] for row in firsts]


def _melts(stream: Stream, period: Period) -> Iterator[Period]:
    """Give the batches of a content that have so few frames that their reports show each."""
    start, end = period
    if stream.content is None:
        return
    for rollup in totals.series(stream, stream.content.name, Span.BATCH, period):
        if rollup.summary.frames <= MOST_FACES:
            yield max(rollup.starts_at, start), min(rollup.ends_at or end, end)
