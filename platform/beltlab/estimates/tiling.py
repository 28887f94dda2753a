"""Dividing a period into the longest roll-ups that fit in it, and the edges that are left."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from django.db.models import Q, QuerySet

from beltlab.estimates.models import Rollup, Span
from beltlab.streams import periods
from beltlab.streams.calendars import Calendar
from beltlab.streams.periods import Period

NESTED = (Span.WEEK, Span.DAY, Span.HOUR, Span.MINUTE)
"""Each is made of whole ones of the next."""


class SpanRun(NamedTuple):
    """Whole periods of one span, one after another."""

    span: str
    start: datetime
    end: datetime


class Tiling(NamedTuple):
    runs: list[SpanRun]
    edges: list[Period]
    """Shorter than any of the spans. Their frames must be tallied one by one."""


def bounds(span: str, moment: datetime, zone: tzinfo) -> Period:
    """Give the minute, hour, day or week in which the moment lies."""
    if span == Span.MINUTE:
        return periods.minute_of(moment)
    if span == Span.HOUR:
        return periods.hour_of(moment, zone)
    if span == Span.DAY:
        return periods.day_of(moment, zone)
    assert span == Span.WEEK
    return periods.week_of(moment, zone)


def tile(period: Period, spans: Sequence[str], calendars: Sequence[Calendar]) -> Tiling:
    """Divide each part of the period by the calendar that it is grouped by."""
    start, end = period
    whole = Tiling([], [])
    for calendar in calendars:
        part_start = max(start, calendar.starts_at)
        part_end = min(end, calendar.ends_at)
        if part_start >= part_end:
            continue
        if calendar.zone:
            part = _tile_in_zone((part_start, part_end), spans, calendar.zone)
        else:
            part = _tile_in_zone((part_start, part_end), [Span.MINUTE], UTC)
        whole.runs.extend(part.runs)
        whole.edges.extend(part.edges)
    return whole


def _tile_in_zone(period: Period, spans: Sequence[str], zone: tzinfo) -> Tiling:
    """Fill the period with the first of the spans, what is left with the next, and so on."""
    runs = []
    edges = [period]
    for span in spans:
        left_over = []
        for start, end in edges:
            first_start, first_end = bounds(span, start, zone)
            # From the first boundary at or after the start, to the last at or before the end.
            run_start = start if first_start == start else first_end
            run_end, _ = bounds(span, end, zone)
            if run_start < run_end:
                runs.append(SpanRun(span, run_start, run_end))
                left_over += [(start, run_start), (run_end, end)]
            else:
                left_over.append((start, end))
        edges = [(start, end) for start, end in left_over if start < end]
    return Tiling(runs, edges)


def rollups_in(
    runs: Sequence[SpanRun], stream_ids: Collection[int], quantities: Collection[str]
) -> QuerySet[Rollup]:
    """Find the stored roll-ups that make up the runs."""
    if not runs:
        return Rollup.objects.none()
    # Each run repeats the index's leading columns, so that only its own rows are read.
    leading = Q(stream__in=stream_ids, quantity__in=quantities)
    wanted = Q()
    for run in runs:
        wanted |= leading & Q(span=run.span, starts_at__gte=run.start, starts_at__lt=run.end)
    return Rollup.objects.filter(wanted)
