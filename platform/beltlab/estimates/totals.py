"""Any period's total: from the largest roll-ups that fit in it, and from frames at its edges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec.structs import replace

from beltlab.estimates import tallies
from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.lumps import largest_in
from beltlab.estimates.models import Estimate, FrameFeatures, Rollup, Span
from beltlab.estimates.stored import StoredFeatures
from beltlab.estimates.summaries import LargestStone, MassFlow, PeriodSummary, Total
from beltlab.estimates.summarising import summarise
from beltlab.estimates.tallies import Tally
from beltlab.frames.models import Frame
from beltlab.registry.models import ModelVersion
from beltlab.streams import periods
from beltlab.streams.models import QuantityName, Stream
from beltlab.streams.periods import Period
from estimators.answers import AmountAnswer, CurveAnswer
from estimators.errors import BadInput
from estimators.mass.flow import LONGEST_WAIT_S, NEIGHBOURS, stands_for
from estimators.psd.features import SurfaceFeatures

NESTED = (Span.WEEK, Span.DAY, Span.HOUR, Span.MINUTE)
REACH = timedelta(seconds=NEIGHBOURS * LONGEST_WAIT_S)


def bounds(span: str, moment: datetime, stream: Stream) -> Period:
    if span == Span.MINUTE:
        return periods.minute_of(moment)
    of = {Span.HOUR: periods.hour_of, Span.DAY: periods.day_of, Span.WEEK: periods.week_of}
    return of[Span(span)](moment, stream.plant.zone)


def of_record(stream: Stream, quantity: str) -> QuerySet[Estimate]:
    return Estimate.objects.filter(stream=stream, quantity=quantity, of_record=True)


def neighbours(
    stream: Stream, quantity: str, period: Period
) -> tuple[list[datetime], list[datetime]]:
    """The nearest instants with an estimate, before the period and after it."""
    times = of_record(stream, quantity).filter(refused=False).values_list("captured_at", flat=True)
    before = times.filter(captured_at__lt=period[0], captured_at__gte=period[0] - REACH)
    after = times.filter(captured_at__gte=period[1], captured_at__lte=period[1] + REACH)
    return (
        list(before.order_by("-captured_at").distinct()[:NEIGHBOURS])[::-1],
        list(after.order_by("captured_at").distinct()[:NEIGHBOURS]),
    )


def frame_tallies(
    stream: Stream, quantity: str, period: Period
) -> Iterator[tuple[datetime, Tally]]:
    inside = of_record(stream, quantity).filter(
        captured_at__gte=period[0], captured_at__lt=period[1]
    )
    if not (estimates := list(inside.select_related("frame").order_by("captured_at"))):
        return
    before, after = neighbours(stream, quantity, period)
    times = [*before, *(e.captured_at for e in estimates if not e.refused), *after]
    seconds = iter(
        stands_for(np.array([(t - period[0]).total_seconds() for t in times]))[len(before) :]
    )
    for estimate in estimates:
        estimate.frame.stream = stream
    has_stones = quantity == QuantityName.PSD
    stored = StoredFeatures(estimate.frame for estimate in estimates if has_stones)
    for estimate in estimates:
        row = stored.behind(estimate) if has_stones else None
        if estimate.refused:
            tally = tallies.REFUSED_FRAME
        else:
            tally = _tally_of_frame(estimate, float(next(seconds)), row)
        # A stone counts as seen even if the calibration refused its frame, or the belt stood.
        if size_mm := largest_in(row):
            largest = LargestStone(size_mm=size_mm, frame_id=estimate.frame_id)
            tally = replace(tally, largest=largest)
        yield estimate.captured_at, tally


def _tally_of_frame(estimate: Estimate, seconds: float, row: FrameFeatures | None) -> Tally:
    """Tally a frame that was not refused. `seconds` is the time that it stands for."""
    answer = estimate.answer
    speed_m_s = _belt_speed(estimate.frame)
    if isinstance(answer, AmountAnswer):
        return tallies.of_amount(answer, seconds, speed_m_s)
    assert isinstance(answer, CurveAnswer)
    # A belt that stands shows the same stones again and again.
    if speed_m_s == 0 or row is None or row.refusal or estimate.version_id is None:
        return Tally(frames=1, covered_s=seconds)
    return tallies.of_stones(answer, seconds, estimate.version_id, row.load_as(SurfaceFeatures))


def _belt_speed(frame: Frame) -> float | None:
    if not frame.stream.adds_up:
        return None
    if frame.belt_speed_m_s is not None:
        return frame.belt_speed_m_s
    return frame.stream.setup_at(frame.captured_at).belt_speed_m_s


def tally_of(
    stream: Stream, quantity: str, period: Period, spans: tuple[str, ...] = NESTED
) -> Tally:
    return _tallies([(stream, quantity)], period, spans)[0]


def _tallies(
    wanted: Sequence[tuple[Stream, str]], period: Period, spans: tuple[str, ...]
) -> list[Tally]:
    """The streams share a time zone."""
    # Each part with the index's leading columns, so that only its rows are read.
    leading = Q(stream__in={s.pk for s, _ in wanted}, quantity__in={q for _, q in wanted})
    parts, edges = [], [period]
    for span in spans:
        remaining = []
        for start, end in edges:
            first, next_start = bounds(span, start, wanted[0][0])
            inner = (start if first == start else next_start), bounds(span, end, wanted[0][0])[0]
            if inner[0] < inner[1]:
                parts.append(
                    leading & Q(span=span, starts_at__gte=inner[0], starts_at__lt=inner[1])
                )
                remaining += [(start, inner[0]), (inner[1], end)]
            else:
                remaining.append((start, end))
        edges = [edge for edge in remaining if edge[0] < edge[1]]
    found = defaultdict(list)
    rows = Rollup.objects.filter(Q(*parts, _connector=Q.OR)) if parts else Rollup.objects.none()
    for stream_id, quantity, stored in rows.values_list("stream", "quantity", "tally"):
        found[stream_id, quantity].append(unpack_tally(stored))
    for stream, quantity in wanted:
        found[stream.pk, quantity] += [
            t for edge in edges for _, t in frame_tallies(stream, quantity, edge)
        ]
    return [tallies.added(found[stream.pk, quantity]) for stream, quantity in wanted]


def plant_totals(wanted: Sequence[tuple[Stream, str]], days: Period) -> list[Total]:
    """Of streams of one plant, over whole days, in two queries."""
    found = _tallies(wanted, days, NESTED) if wanted else []
    versions = ModelVersion.objects.in_bulk(
        {surface.version_id for tally in found for surface in tally.surfaces}
    )
    return [
        shown(summarise(tally, versions), stream, *days)
        for tally, (stream, _) in zip(found, wanted, strict=True)
    ]


def total(stream: Stream, quantity: str, period: Period, spans: tuple[str, ...] = NESTED) -> Total:
    if period[1] <= period[0]:
        raise BadInput("The period must end after it starts.")
    return shown(summarise(tally_of(stream, quantity, period, spans), {}), stream, *period)


def shown(
    summary: PeriodSummary, stream: Stream, starts_at: datetime, ends_at: datetime | None
) -> Total:
    """Add the period, and how much of it the frames stand for. The rest is a gap, not a zero."""
    curve = summary.curve
    if curve and stream.plant.linear_sizes:
        curve = curve.with_linear_sizes()
    coverage_pct = None
    if stream.adds_up:
        coverage_pct = _coverage_pct(summary.covered_s, starts_at, ends_at)
    return Total(
        frames=summary.frames,
        refused=summary.refused,
        covered_s=summary.covered_s,
        amount=summary.amount,
        flow=summary.flow,
        curve=curve,
        largest=summary.largest,
        coarse_sieves=summary.coarse_sieves,
        starts_at=starts_at,
        ends_at=ends_at,
        coverage_pct=coverage_pct,
    )


def _coverage_pct(covered_s: float, starts_at: datetime, ends_at: datetime | None) -> float:
    now = timezone.now()
    elapsed_s = (min(ends_at or now, now) - starts_at).total_seconds()
    if elapsed_s <= 0:
        return 100
    return min(100 * covered_s / elapsed_s, 100)


def series(stream: Stream, quantity: str, span: str, period: Period) -> QuerySet[Rollup]:
    return during(span, period).filter(stream=stream, quantity=quantity)


def during(span: str, period: Period) -> QuerySet[Rollup]:
    """Those that start in the period, and those that are running when it starts."""
    rows = Rollup.objects.filter(span=span, starts_at__lt=period[1])
    if span != Span.BATCH:
        rows = rows.filter(starts_at__gt=period[0] - timedelta(days=8 if span == Span.WEEK else 2))
    return rows.exclude(ends_at__lte=period[0]).defer("tally").order_by("starts_at")


def mass_flow(stream: Stream, period: Period, spans: tuple[str, ...] = NESTED) -> MassFlow:
    """Raises `BadInput`, naming what is missing, where there is no flow to state."""
    if not stream.adds_up or QuantityName.MASS not in stream.quantities:
        raise BadInput("Only a belt that measures mass has a mass flow.")
    found = total(stream, QuantityName.MASS, period, spans)
    if not found.covered_s:
        raise BadInput("A mass flow needs a live model, and frames within minutes of each other.")
    if found.flow is None:
        raise BadInput("A mass flow needs the scale and the belt's speed in the stream's set-up.")
    starts_at, ends_at = period
    assert found.coverage_pct is not None
    return MassFlow(
        starts_at=starts_at,
        ends_at=ends_at,
        frames=found.frames,
        tonnes=found.flow.tonnes,
        tonnes_interval=found.flow.tonnes_interval,
        kg_per_h=found.flow.kg_per_h,
        seen_pct=found.flow.seen_pct * found.coverage_pct / 100,
        outage_pct=100 - found.coverage_pct,
    )
